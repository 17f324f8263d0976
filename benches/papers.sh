#!/usr/bin/env bash
# Measures our side of docs/papers.md, and the rates of docs/ntt.md and docs/methods.md. Each measurement prints a line
# `== NAME` and then a line of JSON. One that fails does not stop the others.
# `./dev bundle` copies this in as `papers`, beside the programs. Elsewhere, set TENSORKEM and PEERS to their paths.
# usage: papers [compile] [hermans] [ntru] [hafeez] [li] [scabbard] [tmvp] [tensorcrypto] [prepared] [speed] [ntt]
#               [plot] [profile] [shares] [breakdown] [decryptions]
# The default is every step but the last four, which need `ncu`.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
tensorkem=${TENSORKEM:-$here/tensorkem}
peers=${PEERS:-$here/peers}

# Enough products to fill the card.
full=262144

sable=(--ring negacyclic -n 256 -q 2048 --right 1)
florete=(--ring trinomial -n 768 -q 1024 --right 1)
ntru=(--ring cyclic -q 2048 --right 1 --fixed left)
frodo=(-n 1 -q 2048 --right 4 --fixed left)
ntru_sets=(--scheme ntruhps2048509 --scheme ntruhps2048677)

declare -A methods_of=(
    [florete]=schoolbook,multiply-then-reduce,fused
    [sable]=schoolbook,restructured,tmvp2-integer,tmvp2,fused
    [saber]=tmvp2-integer,tmvp2,fused
)
ntru_methods=schoolbook,tensorcrypto,fused

declare -A measured=()
failed=()

# record NAME COMMAND...: two steps may need the same measurement, which is taken once.
record() {
    [[ -z ${measured[$1]:-} ]] || return 0
    measured[$1]=yes
    echo "== $1"
    "${@:2}" || failed+=("$1")
}

json() { "$tensorkem" "$@" --backend cuda --json | awk '{ $1 = $1; printf "%s", $0 } END { print "" }'; }

# products NAME METHODS BATCHES FLAGS...: `auto` runs too, so that every row shows how well it chooses.
products() { record "$1" json bench-ring --method "$2,auto" --batch "$3" "${@:4}"; }

# schemes NAME METHODS BATCHES OPERATIONS KEYS MEMORIES FLAGS...
schemes() { record "$1" json bench --method "$2" --batch "$3" --operation "$4" --keys "$5" --memory "$6" "${@:7}"; }

# kernel_times COMMAND FLAGS...
kernel_times() {
    ncu --clock-control none --cache-control none --metrics gpu__time_duration.sum --print-summary per-kernel \
        --kernel-name 'regex:^(?!CopyBytes)' "$tensorkem" "$@" --backend cuda | grep -E 'Invocations|duration'
}

# Has the driver compile and cache all the modules side by side, instead of one in each later process.
compile() {
    local set method first_use=(bench --batch 1 --keys one --memory device)
    for set in "${!methods_of[@]}"; do
        json "${first_use[@]}" --scheme "$set" --method "${methods_of[$set]}" &
    done
    for set in ntruhps2048{509,677}; do
        json "${first_use[@]}" --scheme "$set" --method $ntru_methods &
    done
    for set in ctru-768 cntr-768 ml-kem-{512,768,1024} ees1171ep1; do
        json "${first_use[@]}" --scheme "$set" &
    done
    for method in fused schoolbook tensorcrypto ntt variable-time-ternary; do
        json bench-ring -q 3329 --right 1 --batch 1 --method $method &
    done
    wait
} >/dev/null

hermans() {
    local ring=(--ring cyclic -n 1171 -q 2048 --addend 1) one=(--fixed left)
    local ordinary=("${ring[@]}" --right ternary:106) dense=variable-time-ternary,schoolbook,fused
    local product_form=("${ring[@]}" --right "product-form:5,5,5") sparse=variable-time-product-form,fused
    products hermans-1-one $dense 1,4,16,64,256,1024,2048,4096,20000,65536 "${ordinary[@]}" "${one[@]}" --memory host
    products hermans-1-each $dense 20000 "${ordinary[@]}" --memory host
    schemes hermans-1-decrypt $dense 1,20000 decrypt one host,device --scheme ees1171ep1
    products hermans-2-one $sparse 1,65536 "${product_form[@]}" "${one[@]}" --memory host
    products hermans-2-each $sparse 65536 "${product_form[@]}" --memory host
    products hermans-1-device $dense 20000 "${ordinary[@]}" "${one[@]}"
    products hermans-2-device $sparse 65536 "${product_form[@]}" "${one[@]}"
}

# TensorCrypto's Tables 5 and 7, and its Figures 7 and 8.
ntru() {
    local n
    schemes lee-5 $ntru_methods 512 encaps,decaps one host "${ntru_sets[@]}"
    for n in 509 677; do
        products lee-5-encrypt-$n $ntru_methods 512 "${ntru[@]}" -n $n --addend 1 --memory host
    done
    schemes lee-5-device schoolbook,tensorcrypto 16384 encaps,decaps one device "${ntru_sets[@]}"
    schemes lee-figures tensorcrypto,fused 2,8,32,64,128,256,512 encaps,decaps one host "${ntru_sets[@]}"
    record lee-avx2 env RAYON_NUM_THREADS=1 "$peers" ntruhps2048509 ntruhps2048677
    schemes lee-7 ntt 512 encaps,decaps one host --scheme ml-kem-768
}

# Scabbard's Tables V and VI, and TMVP's Tables VI and VII.
hafeez() {
    local set
    for set in florete sable saber; do
        schemes hafeez-$set "${methods_of[$set]}" 16,32,64,128,256,512 respond,finish,encaps,decaps each device \
            --scheme $set
    done
    # The copies' share, for Scabbard's Table IV.
    schemes copies-florete multiply-then-reduce 512 respond,finish each host,device --scheme florete
    schemes copies-sable restructured 512 respond,finish each host,device --scheme sable
}

li() { schemes li-4 ntt,fused 1000,10000 keygen,encaps,decaps each device,host --scheme ctru-768 --scheme cntr-768; }

# Both papers of Hafeez et al. count an inner product of length 3 in Sable's ring as one multiplication.
sable_products() {
    local batches=1,8,16,32,64,128,256,512,1024,65536
    products sable-inner schoolbook,dot-product,restructured,tmvp2-integer,tmvp2,fused $batches "${sable[@]}" \
        --shape 1,3,1
    products sable-single restructured,tmvp2,fused $batches "${sable[@]}"
}

scabbard() {
    products florete "${methods_of[florete]}" 1,16,32,64,128,256,512,65536 "${florete[@]}"
    sable_products
}

tmvp() {
    sable_products
    products sable-matrix dot-product,restructured,tmvp2,fused 64,128,256,512,1024,65536 "${sable[@]}" --shape 3,3,1
}

# TensorCrypto's Tables 3 and 4 at N = 512.
cyclic_512() { products lee-3-512 $ntru_methods 16,32,64,128,256,384,512,$full "${ntru[@]}" -n 512; }

matrix_570() { products lee-9-570 $ntru_methods,tensorcrypto-int8 512,570,$full "${frodo[@]}" --shape 570,570,1; }

tensorcrypto() {
    local n
    cyclic_512
    for n in 32 64 128 192 256 384 768 1024; do
        products lee-3-$n $ntru_methods $n,$full "${ntru[@]}" -n $n
    done
    for n in 251 401; do
        products lee-6-$n $ntru_methods,tensorcrypto-hybrid $n,$full "${ntru[@]}" -n $n
    done
    for n in 512 1024; do
        products lee-8-$n $ntru_methods,tensorcrypto-int8 $n,$full -n $n -q 251 --right 1 --fixed left
    done
    matrix_570
    products lee-9-560 $ntru_methods 550,552 "${frodo[@]}" --shape 560,560,1
}

prepared() {
    cyclic_512
    products prepared-512 tensorcrypto,fused 16,128,512,$full "${ntru[@]}" -n 512 --prepared
    matrix_570
    products prepared-570 tensorcrypto,fused 570,$full "${frodo[@]}" --shape 570,570,1 --prepared
}

speed() {
    local plain=fused,tensorcrypto,tensorcrypto-int8 wide=(--ring cyclic --fixed left)
    local all=$plain,schoolbook,dot-product,tensorcrypto-hybrid,restructured,multiply-then-reduce
    all+=,tmvp2,tmvp2-integer,tmvp3,tmvp4
    products speed-512-ternary $all,variable-time-ternary $full "${ntru[@]}" -n 512
    products speed-512-bytes $all $full "${wide[@]}" -n 512 -q 8192
    products speed-1024-bytes $all $full "${wide[@]}" -n 1024 -q 8192
    products speed-256-ternary $all,variable-time-ternary 16384 "${sable[@]}"
    matrix_570
    products matrix-640 $plain 32768 -n 1 -q 32768 --right 12 --shape 640,640,8 --fixed left
    products matrix-8 $plain 32768 -n 1 --shape 8,640,8
    products matrix-128 $plain $full -n 1 -q 65536 --right 12 --shape 128,128,1 --fixed left
    products peak-1171 fused $full "${wide[@]}" -n 1171 -q 65536
    products peak-768 fused $full --ring trinomial -n 768 -q 65536
    products peak-509 fused 1048576 "${wide[@]}" -n 509 -q 65536
    products peak-256 fused 4194304 --ring negacyclic -n 256 -q 65536
}

ntt() {
    local ring name n q
    schemes ntt-ml-kem ntt,fused $full encaps,decaps one device --scheme=ml-kem-{512,768,1024}
    schemes ntt-ctru ntt,fused $full decaps each device --scheme ctru-768 --scheme cntr-768
    for ring in "negacyclic 256 3329" "trinomial 768 "{3457,7681} "negacyclic 1024 12289" "cyclic 509 12289"; do
        read -r name n q <<<"$ring"
        products "ntt-$n-$q" ntt,fused,schoolbook $full --ring "$name" -n "$n" -q "$q" --right wide
    done
}

plot() {
    record plot json bench-ring "${ntru[@]}" -n 512 --method fused,tensorcrypto-int8,tensorcrypto,tmvp2,dot-product,schoolbook \
        --batch 1,4,16,64,256,1024,4096,16384,65536,262144,1048576 --plot "${OUT:-.}/methods.svg" --force
}

# Every launch of NTRU's decryption in order, for TensorCrypto's Table 5: by set, and then by method.
decryptions() {
    echo "== lee-5-decrypt"
    ncu --clock-control none --cache-control none --metrics gpu__time_duration.sum --kernel-name 'regex:^Decrypt' \
        "$tensorkem" bench --backend cuda "${ntru_sets[@]}" --method $ntru_methods --batch 512 --operation decaps \
        --keys one --memory device | grep duration
}

# What binds the FP16 methods, for docs/methods.md.
profile() {
    local unit metrics=smsp__inst_executed.sum
    for unit in sm__issue_active l1tex__data_pipe_lsu_wavefronts sm__pipe_tensor_cycles_active; do
        metrics+=,$unit.avg.pct_of_peak_sustained_elapsed
    done
    units() {
        ncu --clock-control none --metrics $metrics --kernel-name 'regex:^(Negacyclic|TensorCrypto)' --launch-count 1 \
            "$tensorkem" bench-ring --backend cuda --batch 131072 --method "$@" | grep __
    }
    record profile-restructured units restructured "${sable[@]}"
    record profile-tmvp2 units tmvp2 "${sable[@]}"
    record profile-fixed-tensorcrypto units tensorcrypto "${ntru[@]}" -n 512
    record profile-fixed-tmvp2 units tmvp2 "${ntru[@]}" -n 512
}

# The kernels' shares, for Scabbard's Table IV.
shares() {
    local exchange=(bench --batch 512 --operation "respond,finish" --memory device)
    record shares-florete kernel_times "${exchange[@]}" --scheme florete --method multiply-then-reduce
    record shares-sable kernel_times "${exchange[@]}" --scheme sable --method restructured
}

# Scabbard's Table III and TMVP's Table V.
breakdown() {
    local method call=(bench-ring --batch 128 --method)
    record kernels-multiply-then-reduce kernel_times "${call[@]}" multiply-then-reduce "${florete[@]}"
    for method in restructured tmvp2 tmvp2-integer; do
        record kernels-$method kernel_times "${call[@]}" $method "${sable[@]}" --shape 1,3,1
    done
}

usual=(compile hermans ntru hafeez li scabbard tmvp tensorcrypto prepared speed ntt plot)
steps="${usual[*]} profile shares breakdown decryptions"
(($#)) || set -- "${usual[@]}"
for step in "$@"; do
    [[ " $steps " == *" $step "* ]] || { echo "unknown step $step: choose from $steps" >&2; exit 2; }
done
for step in "$@"; do
    "$step"
    echo "-- $step ended after $SECONDS s"
done
((${#failed[@]} == 0)) || { echo "these measurements failed: ${failed[*]}" >&2; exit 1; }
