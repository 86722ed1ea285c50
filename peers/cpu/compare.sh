#!/usr/bin/env bash
# Runs a peer and Cyclotome alternately on each case of the standard input, such as `classic bootstrap 16`.
#
# Usage: compare.sh PEER_PROGRAMS CYCLOTOME_PROGRAMS < CASES
#
# Prints the peer's best time over each of Cyclotome's: the median of ROUNDS rounds, and their range.
# Then come the times of the round in which the peer was fastest.
set -euo pipefail

# Freed memory stays with the process, so that no page faults are timed.
export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=1000000000000

# Reads a number from each line.
spread() {
  sort -g | awk '{ v[NR] = $1 } END { printf "%.2f (%.2f-%.2f)", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

while read -r subject operation size; do
  case $subject/$operation in
    */bootstrap | */keyswitch) peer=tfhe own=fhe ;;
    */keccak | */blake3 | */poseidon2 | */fibonacci) peer=stark own=prover ;;
    stark252/forward) peer=lambdaworks own=zk ;;
    */forward | */inverse | */lde) peer=plonky3 own=zk ;;
    *) peer=memory own=zk ;;
  esac
  # A line for each round: NAME TIME of the peer, and then one or two of Cyclotome.
  rounds=$(for _ in $(seq "${ROUNDS:-5}"); do
    { "$1/$peer" "$subject" "$operation" "$size" | sort -gk2 | sed -n 1p &&
      "$2/$own" "$subject" "$operation" "$size"; } | xargs
  done)
  read -ra fastest < <(sort -gk2 <<<"$rounds")
  printf '%s %s %s' "$subject" "$operation" "$size"
  for ((field = 4; field <= ${#fastest[@]}; field += 2)); do
    printf ' %s %s' "${fastest[field - 2]}" "$(awk -v own=$field '{ print $2 / $own }' <<<"$rounds" | spread)"
  done
  echo " | us: $peer ${fastest[*]}"
done
