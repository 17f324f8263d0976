#!/usr/bin/env bash
# Measures what docs/methods.md and docs/performance.md set beside the papers.
# `./dev bundle` copies this in as `papers`, beside the program.
# usage: papers [speed] [tensorcrypto] [scabbard] [tmvp] [hermans] [ntru] [hafeez] [li] [breakdown] [plot]     (default: all)
set -euo pipefail
tensorkem=${TENSORKEM:-$(dirname "${BASH_SOURCE[0]}")/tensorkem}

# Enough products to fill the card.
full=262144

# measure TITLE FLAGS...
measure() {
    echo "== $1"
    "$tensorkem" bench-ring --backend cuda "${@:2}" | grep -E '^[a-z]'
}

sable=(--ring negacyclic -n 256 -q 2048 --right 1)
florete=(--ring trinomial -n 768 -q 1024 --right 1)
ntru=(--ring cyclic -q 2048 --right 1)

speed() {
    measure "n = 256" --ring negacyclic -n 256 -q 65536 --method fused --batch 4194304
    measure "n = 509, fixed" --ring cyclic -n 509 -q 65536 --fixed left --method fused --batch 1048576
    measure "n = 768" --ring trinomial -n 768 -q 65536 --method fused --batch $full
    measure "n = 1171, fixed" --ring cyclic -n 1171 -q 65536 --fixed left --method fused --batch $full
    measure "n = 512, fixed, ternary" "${ntru[@]}" -n 512 --fixed left --batch $full
    measure "n = 512, fixed, bytes" --ring cyclic -n 512 -q 8192 --fixed left --batch $full
    measure "n = 1024, fixed, bytes" --ring cyclic -n 1024 -q 8192 --fixed left --batch $full
    measure "n = 256, ternary" "${sable[@]}" --batch 16384
    local plain=(-n 1 --method "fused,tensorcrypto,tensorcrypto-int8")
    measure "8 × 640 × 8" "${plain[@]}" --shape 8,640,8
    measure "128 × 128, fixed" "${plain[@]}" -q 65536 --right 12 --shape 128,128,1 --fixed left --batch $full
    measure "570 × 570, fixed" "${plain[@]}" -q 2048 --right 4 --shape 570,570,1 --fixed left --batch $full
    measure "640 × 640, fixed" "${plain[@]}" -q 32768 --right 12 --shape 640,640,8 --fixed left --batch 32768
}

tensorcrypto() {
    local n size fixed=(--fixed left --method "schoolbook,tensorcrypto,fused")
    for n in 32 64 128 192 256 384 512 768 1024; do
        measure "Table 3, N = $n" "${ntru[@]}" -n $n "${fixed[@]}" --batch $n,$full
    done
    measure "Table 4" "${ntru[@]}" -n 512 "${fixed[@]}" --batch 16,32,64,128,256,384
    for n in 251 401; do
        measure "Table 6, N = $n" "${ntru[@]}" -n $n "${fixed[@]}" --method tensorcrypto-hybrid --batch $n,$full
    done
    for n in 512 1024; do
        measure "Table 8, N = $n" -n $n -q 251 --right 1 "${fixed[@]}" --method tensorcrypto-int8 --batch $n,$full
    done
    for size in 570,570 570,512 560,550 560,552; do
        measure "Table 9, $size" -n 1 -q 2048 --right 4 --shape "${size%,*},${size%,*},1" "${fixed[@]}" --batch "${size#*,},$full"
    done
}

scabbard() {
    local batches=1,16,32,64,128,256,512,$full
    measure "Table II, Florete" "${florete[@]}" --method schoolbook,multiply-then-reduce,fused --batch $batches
    measure "Table II, Sable" "${sable[@]}" --method schoolbook,restructured,fused --batch $batches
}

tmvp() {
    local rows
    measure "Table III" "${sable[@]}" --method tmvp2-integer,tmvp2 --batch 1,8,32,64,128,256,512,1024,16384
    for rows in 1 3; do
        measure "Table VIII, $rows × 3" "${sable[@]}" --shape $rows,3,1 --method tmvp2,restructured,dot-product,fused \
            --batch 64,128,256,512,1024,16384
    done
}

hermans() {
    local ring=(--ring cyclic -n 1171 -q 2048 --addend 1) keys
    for keys in "" "--fixed left"; do
        # shellcheck disable=SC2086
        {
            measure "Table 1 $keys" "${ring[@]}" $keys --right 1 --method variable-time-ternary,schoolbook,fused --batch 1,20000
            measure "Table 2 $keys" "${ring[@]}" $keys --right product-form:5,5,5 --method variable-time-product-form,fused \
                --batch 1,65536
        }
    done
}

# TensorCrypto's Table 5.
ntru() {
    local method
    for method in schoolbook tensorcrypto; do
        echo "== Table 5, $method"
        "$tensorkem" bench --backend cuda --scheme ntruhps2048509 --scheme ntruhps2048677 --method $method --batch 512,16384 |
            grep 'one *device'
    done
}

# Scabbard's Tables V and VI, and TMVP's Tables VI and VII.
hafeez() {
    local case
    for case in florete:{schoolbook,multiply-then-reduce,fused} sable:{schoolbook,restructured,tmvp2-integer,tmvp2,fused} \
        saber:{tmvp2-integer,tmvp2,fused}; do
        echo "== $case"
        "$tensorkem" bench --backend cuda --scheme "${case%:*}" --method "${case#*:}" --batch 512 | grep 'each *device'
    done
}

li() {
    local ring scheme method methods=(--method "ntt,fused,schoolbook" --batch $full)
    for ring in "negacyclic -n 256 -q 3329" "trinomial -n 768 -q "{3457,7681} "negacyclic -n 1024 -q 12289" "cyclic -n 509 -q 12289"; do
        # shellcheck disable=SC2086
        measure "$ring" --ring $ring --right wide "${methods[@]}"
    done
    for scheme in ctru-768 cntr-768 ml-kem-{512,768,1024}; do
        for method in ntt fused; do
            echo "== $scheme:$method"
            "$tensorkem" bench --backend cuda --scheme "$scheme" --method $method --batch 10000,$full | grep ' device '
        done
    done
}

# Scabbard's Table III and TMVP's Table V: the time that each kernel takes, over the calls of one measurement.
breakdown() {
    launches() {
        echo "== $1"
        ncu --clock-control none --cache-control none --metrics gpu__time_duration.sum --print-summary per-kernel \
            "$tensorkem" bench-ring --backend cuda --batch 128 --method "$@" | grep -E 'Invocations|duration|^[a-z]'
    }
    launches multiply-then-reduce "${florete[@]}"
    launches restructured "${sable[@]}"
    launches tmvp2 "${sable[@]}"
    launches tmvp2-integer "${sable[@]}"
}

plot() {
    measure "methods.svg" "${ntru[@]}" -n 512 --fixed left --batch 1,4,16,64,256,1024,4096,16384,65536,262144,1048576 \
        --method fused,tensorcrypto-int8,tensorcrypto,tmvp2,dot-product,schoolbook --plot methods.svg --force
}

steps="speed tensorcrypto scabbard tmvp hermans ntru hafeez li breakdown plot"
# shellcheck disable=SC2086
(($#)) || set -- $steps
for step in "$@"; do
    [[ " $steps " == *" $step "* ]] || { echo "unknown step $step: choose from $steps" >&2; exit 2; }
    "$step"
done
