#!/usr/bin/env bash
# Runs a bundle on a machine that has a GPU and no Rust. `./dev bundle` copies this in as `run`.
# usage: run [test] [python] [sanitize] [counters] [soak] [examples]   The default is test and sanitize.
#        run measure [PATTERN...]                                      Updates figures.json, for the manual.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

# These cause errors on purpose, or are too long under any sanitizer.
NOT_SANITIZED=(a_failed_call_names mishaps memory_that_does_not_suit only_a_contiguous_array only_the_thread_that_ends
    million one_more_than_a_chunk in_large_batches stress wiping)

# These have too many launches or records for racecheck. They launch no kernel that the other tests do not.
TOO_LONG_FOR_RACECHECK=(awkward_sizes several_devices_give a_frodo_chunk_of_several records_keep_their_places
    a_table_gives_what the_rounds_are_repeated seeded_cases_agree every_keccak_serves
    frodo::a_flipped_bit frodo::all_ten ml_kem::all_ten by_the_papers_methods ntru::the_papers_methods
    short_polynomials long_polynomials matrices_of_polynomials plain_matrices the_longest_sums)

# A test fails if it runs longer than this under a sanitizer. On an H100, the longest take four minutes.
export SECONDS_TO_SANITIZE=600

# gpu_tests_but PART...: each GPU test whose name has none of those parts, after its program.
gpu_tests_but() {
    local program
    for program in unit-tests api-tests; do
        "./$program" --list --format terse --ignored ::cuda "${@/#/--skip=}" | sed "s/: test$//; s/^/$program /"
    done
}

# sanitize TOOL PROGRAM TEST. Only a failure prints more than a line.
sanitize() {
    local report command=(compute-sanitizer --tool "$1" --error-exitcode 1 "./$2" --ignored --exact "$3")
    if report=$(timeout --verbose --signal KILL "$SECONDS_TO_SANITIZE" "${command[@]}" 2>&1) &&
        [[ $report == *"ok. 1 passed"* && $report != *"Internal Sanitizer Error"* ]]; then
        echo "$1 $3 ... ok, in $SECONDS s"
    else
        printf '%s %s ... FAILED, after %s s\n%s\n' "$1" "$3" "$SECONDS" "$report"
        return 1
    fi
}
export -f sanitize

# sanitize_each TOOL PROCESSES: gives each test that it reads a process, so that one run has a verdict on each.
sanitize_each() { xargs --max-lines=1 --max-procs="$2" bash -c 'sanitize "$@"' - "$1"; }

[[ ${1:-} != measure ]] || exec python3 -m figures.measure figures.json "${@:2}"

(($#)) || set -- test sanitize
for step in "$@"; do
    echo "== $step"
    case $step in
        test)
            ./tensorkem selftest --backend cuda
            ./unit-tests --ignored ::cuda
            ./api-tests --ignored ::cuda
            ./unit-tests --ignored a_nearly_full_gpu
            LD_LIBRARY_PATH=c/lib c/host cuda
            LD_LIBRARY_PATH=c/lib c/signatures cuda
            LD_LIBRARY_PATH=c/lib c/device
            [[ -z ${TENSORKEM_VECTORS:-} ]] || ./unit-tests --ignored case_files::on_the_gpu
            ;;
        python) (cd python && PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} python3 -m pytest --quiet -m cuda) ;;
        sanitize)
            status=0
            gpu_tests_but "${NOT_SANITIZED[@]}" | sanitize_each memcheck "$(nproc)" || status=$?
            # One racecheck can fill every core, so more than a few only slow each other down. Rayon gets one thread,
            # because racecheck 2025.3 can hang or miss a launch when several threads load and launch kernels at once.
            # That hides no race, since racecheck looks only within a block.
            gpu_tests_but "${NOT_SANITIZED[@]}" "${TOO_LONG_FOR_RACECHECK[@]}" |
                RAYON_NUM_THREADS=1 sanitize_each racecheck 4 || status=$?
            ((status == 0))
            ;;
        counters) ./unit-tests --ignored counters:: --nocapture ;;
        soak) ./soak --backend cuda ;;
        examples) ./gateway && ./signed_log ;;
        *)
            echo "unknown step $step: choose test, python, sanitize, counters, soak, examples or measure" >&2
            exit 2
            ;;
    esac
done
