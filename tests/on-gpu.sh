#!/usr/bin/env bash
# Runs a bundle on a machine that has a GPU and no Rust. `./dev bundle` copies this in as `run`.
# usage: run [test] [sanitize] [bench] [profile]     (default: the first three)
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

# gpu_tests WRAPPER [HARNESS ARGUMENTS]
gpu_tests() {
    local wrapper=$1 program
    shift
    for program in unit-tests api-tests; do
        $wrapper "./$program" --ignored ::cuda "$@"
    done
}

(($#)) || set -- test sanitize bench
for step in "$@"; do
    echo "== $step"
    case $step in
        test)
            ./tensorkem selftest --backend cuda
            gpu_tests env
            [[ -z ${TENSORKEM_VECTORS:-} ]] || ./unit-tests --ignored case_files::on_the_gpu
            ;;
        sanitize)
            # Left out: the tests that are too long under a sanitizer, and the one that asks for impossible allocations.
            for tool in memcheck racecheck; do
                gpu_tests "compute-sanitizer --tool $tool --error-exitcode 1" --quiet --test-threads 1 \
                    --skip million --skip one_more_than_a_chunk --skip a_failed_call_names --skip in_large_batches
            done
            ;;
        bench)
            ./tensorkem bench --backend cuda --batch 1048576
            ./peers
            ;;
        profile)
            metrics=gpu__time_duration.sum
            for unit in sm__inst_executed_pipe_alu sm__pipe_tensor_cycles_active l1tex__data_pipe_lsu_wavefronts dram__throughput; do
                metrics+=,$unit.avg.pct_of_peak_sustained_elapsed
            done
            # Under the profiler each operation runs six times, and these launches are those in device memory.
            ncu --clock-control none --metrics $metrics --launch-count 185 --print-summary per-kernel \
                ./tensorkem bench --backend cuda --scheme saber --batch 65536 --json | grep -E 'Invocations|__'
            for scheme in florete espada; do
                ncu --clock-control none --metrics $metrics --launch-count 42 --print-summary per-kernel \
                    --kernel-name 'regex:^(KeygenProduct|EncryptEach|EncryptFixed|Decrypt)$' \
                    ./tensorkem bench --backend cuda --scheme $scheme --batch 16384 --json | grep -E 'Invocations|__'
            done
            ;;
        *)
            echo "unknown step $step: choose test, sanitize, bench or profile" >&2
            exit 2
            ;;
    esac
done
