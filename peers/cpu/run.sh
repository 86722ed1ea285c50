#!/usr/bin/env bash
# Builds Cyclotome as it is by default and its peers for this processor, and compares them.
#
# Usage: run.sh native|avx2 [PATTERN]
#
# PATTERN is an extended regular expression that picks from the cases below.
set -euo pipefail
cd "$(dirname "$0")"

cases() {
  local field log
  printf '%s\n' {classic,multibit}" "{bootstrap,keyswitch}" "{1,$((16 * ${RAYON_NUM_THREADS:-$(nproc)}))}
  printf '%s\n' {goldilocks,babybear,koalabear}" "{forward,inverse,lde}" "{14x64,18x64,20x1}
  printf '%s\n' "stark252 forward "{12x16,16x16,20x1}
  # An operand of 1 GiB is far larger than any cache.
  for field in goldilocks:27 babybear:28 babybear4:26; do
    log=${field#*:}
    printf '%s\n' "${field%:*} "{{sum,product}" "{"${log}x1","$((log - 6))x64"},{sums,products,add,mul,invert}" ${log}x1"}
  done
  printf '%s\n' {babybear,koalabear,goldilocks}" "{"keccak 16x1","blake3 14x1","poseidon2 18x1","fibonacci 20x1"}
}

features=lambdaworks,memory,plonky3,stark,tfhe
case ${1-} in
  native) flags="-C target-cpu=native" features+=,avx512 ;;
  avx2) flags="-C target-cpu=native -C target-feature=-avx512f" && export CYCLOTOME_SIMD=avx2 ;;
  *) echo "usage: run.sh native|avx2 [PATTERN]" >&2 && exit 2 ;;
esac
target=../../target/cpu-peers
RUSTFLAGS=$flags cargo build -q --release --features "$features" --target-dir "$target/$1"
cargo build -q --release --features cyclotome,prover --target-dir "$target/default"
cases | grep -E "${2-}" | ./compare.sh "$target/$1/release" "$target/default/release"
