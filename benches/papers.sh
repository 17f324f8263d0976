#!/usr/bin/env bash
# Measures what docs/methods.md reports. `./dev bundle` copies this in as `papers`, beside the program.
# usage: papers [speed] [tensorcrypto] [scabbard] [tmvp] [hermans] [breakdown] [plot]     (default: all)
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
    measure "n = 256" --ring negacyclic -n 256 -q 65536 --batch 1048576
    measure "n = 509, fixed" --ring cyclic -n 509 -q 65536 --fixed left --batch 1048576
    measure "n = 768" --ring trinomial -n 768 -q 65536 --batch $full
    measure "n = 1171, fixed" --ring cyclic -n 1171 -q 65536 --fixed left --batch $full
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

# Scabbard's Table III and TMVP's Table V: each launch of one call, in order.
breakdown() {
    launches() {
        echo "== $1"
        ncu --clock-control none --cache-control none --metrics gpu__time_duration.sum --launch-skip "$2" --launch-count "$2" \
            "$tensorkem" bench-ring --backend cuda --batch 128 --method "$1" "${@:3}" | grep -E 'Context|duration'
    }
    launches multiply-then-reduce 9 "${florete[@]}"
    launches restructured 8 "${sable[@]}"
    launches tmvp2 7 "${sable[@]}"
    launches tmvp2-integer 8 "${sable[@]}"
}

plot() {
    measure "methods.svg" "${ntru[@]}" -n 512 --fixed left --batch 1,4,16,64,256,1024,4096,16384,65536,262144,1048576 \
        --method fused,tensorcrypto-int8,tensorcrypto,tmvp2,dot-product,schoolbook --plot methods.svg --force
}

(($#)) || set -- speed tensorcrypto scabbard tmvp hermans breakdown plot
for step in "$@"; do
    declare -F "$step" >/dev/null || { echo "unknown step $step" >&2; exit 2; }
    "$step"
done
