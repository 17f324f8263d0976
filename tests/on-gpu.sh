#!/usr/bin/env bash
# Runs a bundle on a machine that has a GPU and no Rust. `./dev bundle` copies this in as `run`.
# usage: run [test] [python] [sanitize] [counters] [soak] [examples]   The default is test and sanitize.
#        run measure [PATTERN...]                                      Updates figures.json, for the manual.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

# The tests for the sanitizers, each after its program. Left out are those that are too long under a sanitizer, and those
# that cause errors on purpose.
tests_to_sanitize() {
    local program
    for program in unit-tests api-tests; do
        "./$program" --list --format terse --ignored ::cuda --skip million --skip one_more_than_a_chunk \
            --skip a_failed_call_names --skip in_large_batches --skip stress --skip mishaps --skip wiping \
            --skip memory_that_does_not_suit --skip only_a_contiguous_array | sed "s/: test$//; s/^/$program /"
    done
}

# sanitize TOOL PROGRAM TEST. Only a failure prints more than a line.
sanitize() {
    local report
    if report=$(compute-sanitizer --tool "$1" --error-exitcode 1 "./$2" --ignored --exact "$3" 2>&1) &&
        [[ $report == *"ok. 1 passed"* && $report != *"Internal Sanitizer Error"* ]]; then
        echo "$1 $3 ... ok, in $SECONDS s"
    else
        printf '%s %s ... FAILED\n%s\n' "$1" "$3" "$report"
        return 1
    fi
}
export -f sanitize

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
            # Each test gets a process, so that one run gives a verdict on each. racecheck is far the slower.
            for tool in memcheck racecheck; do tests_to_sanitize | sed "s/^/$tool /"; done |
                xargs --max-lines=1 --max-procs="$(nproc)" bash -c 'sanitize "$@"' -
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
