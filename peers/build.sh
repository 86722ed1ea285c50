#!/bin/bash
# Builds the peer benchmarks for an H100 (sm_90). Needs cargo, g++ and micromamba, but no GPU.
#
# Usage: build.sh OUT_DIR [peer...]
# Peers: boojum sppark proofman openvm lambdaworks copy tfhe (default: all)
#
#   PEERS_CACHE   work folder (default: ${XDG_CACHE_HOME:-~/.cache}/cyclotome/peers)
#   CUDA_HOME     CUDA toolkit to use (default: 13.0 is installed into the cache)
#   TFHE_LIB_DIR  folder holding libtfhe_cuda_{backend,common}.a built elsewhere
set -euo pipefail
shopt -s inherit_errexit

PEERS=(boojum sppark proofman openvm lambdaworks copy tfhe)
KIT=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

die() {
  echo "build.sh: $*" >&2
  exit 1
}

need_packages() {
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

need_cuda() {
  need_packages libgmp-dev
  if [[ -z ${CUDA_HOME:-} ]]; then
    CUDA_HOME=$PWD/cuda-13.0
    if [[ ! -e $CUDA_HOME/.complete ]]; then
      rm -rf "$CUDA_HOME"
      micromamba create -q -y -p "$CUDA_HOME" -c conda-forge cuda-nvcc-impl=13.0 cuda-nvcc-tools=13.0 \
        cuda-cudart-dev=13.0 cuda-cudart-static=13.0 cuda-cuobjdump cuda-nvdisasm cuda-nvtx-dev=13.0 \
        cuda-driver-dev=13.0 cuda-profiler-api=13.0 cmake ninja
      touch "$CUDA_HOME/.complete"
    fi
  fi
  [[ -x $CUDA_HOME/bin/nvcc ]] || die "no bin/nvcc in $CUDA_HOME"
  PATH=$CUDA_HOME/bin:$PATH
  CUDA_LIB=$CUDA_HOME/targets/x86_64-linux/lib
  [[ -d $CUDA_LIB ]] || CUDA_LIB=$CUDA_HOME/lib64
  NVCC=("$CUDA_HOME/bin/nvcc" -arch=sm_90 -O3 -std=c++17 -w -cudart shared -L"$CUDA_LIB" -Xlinker "-s,--gc-sections")
  # Linked statically, so that the GPU host needs neither.
  GMP=("$(g++ -print-file-name=libgmpxx.a)" "$(g++ -print-file-name=libgmp.a)")
  GOMP=$(g++ -print-file-name=libgomp.a)
  install -m 755 "$CUDA_LIB"/libcudart.so.?? "$OUT"
}

# crate NAME VERSION: prints the folder of a published crate. `cargo info` downloads and unpacks it.
crate() {
  local registry=${CARGO_HOME:-$HOME/.cargo}/registry/src found
  compgen -G "$registry/*/$1-$2/.cargo-ok" >/dev/null || cargo info -q "$1@$2" >/dev/null
  found=("$registry"/*/"$1-$2")
  [[ -d ${found[0]} ]] || die "cargo did not unpack $1 $2 under $registry"
  echo "${found[0]}"
}

# cached OUTPUT COMMAND...: runs `COMMAND... -o OUTPUT`, unless OUTPUT came from the same command
# line and the files named on it (and bench.cuh, for our CUDA sources) are unchanged.
cached() {
  local output=$1 arg inputs=() key
  shift
  for arg; do
    [[ ! -f $arg || -x $arg ]] || inputs+=("$arg")
    [[ $arg != src/*.cu ]] || inputs+=(src/bench.cuh)
  done
  key=$(cat - "${inputs[@]}" <<<"$*" | cksum)
  [[ -f $output && $(cat "$output.key" 2>/dev/null) == "$key" ]] && return
  echo "   $output"
  rm -f "$output.key"
  "$@" -o "$output"
  echo "$key" >"$output.key"
}

require_sm90() {
  local listing
  listing=$(cuobjdump --list-elf "$1") || true
  [[ $listing == *.sm_90.cubin* ]] || die "$1 holds no sm_90 code"
}

build_boojum() {
  need_cuda
  local native source objects=()
  native=$(crate boojum-cuda 0.156.2)/native
  local nvcc=("${NVCC[@]}" -rdc=true --expt-relaxed-constexpr -I"$native")
  for source in context ntt ops_cub/device_reduce ops_cub/device_scan; do
    objects+=("obj/boojum_${source##*/}.o")
    cached "${objects[-1]}" "${nvcc[@]}" -c "$native/$source.cu"
  done
  cached bin/boojum "${nvcc[@]}" src/boojum.cu "${objects[@]}"
  install bin/boojum "$OUT"
}

build_sppark() {
  need_cuda
  local sppark blst
  sppark=$(crate sppark 0.1.16)/sppark
  blst=$(crate blst 0.3.17)/blst/src
  local nvcc=("${NVCC[@]}" -I"$sppark" -I"$blst" -DTAKE_RESPONSIBILITY_FOR_ERROR_MESSAGE
    src/sppark.cu "$sppark/util/all_gpus.cpp" "${GMP[@]}")
  cached bin/sppark_gl "${nvcc[@]}" -DFEATURE_GOLDILOCKS
  cached bin/sppark_gl_partial "${nvcc[@]}" -DFEATURE_GOLDILOCKS -DGL64_PARTIALLY_REDUCED
  cached bin/sppark_bb "${nvcc[@]}" -DFEATURE_BABY_BEAR
  cached bin/sppark_bn254 "${nvcc[@]}" -DFEATURE_BN254
  install bin/sppark_{gl,gl_partial,bb,bn254} "$OUT"
}

build_proofman() {
  need_cuda
  local root
  root=$(crate proofman-starks-src 1.4.0-alpha)
  local gl=$root/src/goldilocks
  local common=(-D__GOLDILOCKS_ENV__ -I"$gl/src" -I"$root/src/utils" -I"$gl/utils"
    -I"$root/src/starkpil" -I"$root/external/sppark/ff")
  local cxx=(g++ -std=c++17 -O1 -w -mavx2 -fopenmp -ffunction-sections -fdata-sections "${common[@]}")
  local nvcc=("${NVCC[@]}" --expt-relaxed-constexpr -D__USE_CUDA__ -DGL64_PARTIALLY_REDUCED "${common[@]}"
    -Xcompiler "-fopenmp,-mavx2,-ffunction-sections,-fdata-sections")
  cached obj/proofman_field.o "${cxx[@]}" -c "$gl/src/goldilocks_base_field.cpp"
  cached obj/proofman_hash_cpu.o "${cxx[@]}" -c "$gl/src/poseidon2_goldilocks.cpp"
  cached obj/proofman_hash_gpu.o "${nvcc[@]}" -c "$gl/src/poseidon2_goldilocks.cu"
  cached obj/proofman_reference.o "${cxx[@]}" -x c++ -c src/proofman.cu
  cached bin/proofman "${nvcc[@]}" src/proofman.cu obj/proofman_{hash_gpu,reference,hash_cpu,field}.o \
    "${GMP[@]}" "$GOMP"
  install bin/proofman "$OUT"
}

build_openvm() {
  need_cuda
  local cuda include source objects=()
  cuda=$(crate openvm-cuda-backend 2.0.1)/cuda
  include=$(crate openvm-cuda-common 2.0.1)/include
  for source in supra/ntt supra/ntt_bitrev supra/ntt_params src/merkle_tree src/matrix; do
    objects+=("obj/openvm_${source##*/}.o")
    cached "${objects[-1]}" "${NVCC[@]}" -rdc=true --expt-relaxed-constexpr \
      -I"$include" -I"$cuda/include" -I"$cuda/supra/include" -c "$cuda/$source.cu"
  done
  # A host copy of the Poseidon2 tables, for the reference permutation.
  sed -n '/^static __device__ __constant__ Fp /,/^};/{s/__device__ __constant__ Fp/const u64/;p}' \
    "$include/poseidon2.cuh" >obj/openvm_constants.h
  cached bin/openvm "${NVCC[@]}" -rdc=true -Iobj src/openvm.cu "${objects[@]}"
  install bin/openvm "$OUT"
}

build_lambdaworks() {
  need_cuda
  local ptx
  ptx=$(crate lambdaworks-math 0.10.0)/src/gpu/cuda/shaders/field/stark256.ptx
  { echo 'static const char STARK256_PTX[] = R"PTX('; cat "$ptx"; echo ')PTX";'; } >obj/lambdaworks_ptx.h
  cached bin/lambdaworks "${NVCC[@]}" -include obj/lambdaworks_ptx.h src/lambdaworks.cu \
    -L"$CUDA_LIB/stubs" -lcuda "${GMP[@]}"
  install bin/lambdaworks "$OUT"
}

build_copy() {
  need_cuda
  cached bin/copy "${NVCC[@]}" src/copy.cu "${GMP[@]}"
  install bin/copy "$OUT"
}

# Upstream's CMake file probes the local GPU and falls back to sm_70: override it in a private copy.
configure_tfhe_backend() {
  local backend common
  backend=$(crate tfhe-cuda-backend 0.16.0)/cuda
  common=$(crate tfhe-cuda-common 0.1.1)/cuda
  rm -rf "$1"
  mkdir -p "$1"
  cp -R "$backend" "$1/source"
  sed -i '/^add_compile_definitions(CUDA_ARCH=/i set(CMAKE_CUDA_ARCHITECTURES 90-real)\nset(CUDA_ARCH 900)' \
    "$1/source/CMakeLists.txt"
  cmake -S "$1/source" -B "$1/build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CUDA_COMPILER="$CUDA_HOME/bin/nvcc" -DCMAKE_ARCHIVE_OUTPUT_DIRECTORY="$1/lib" \
    -DTFHE_CUDA_COMMON_INCLUDE_DIR="$common/include" -DTFHE_CUDA_COMMON_CHECK_CUDA_DIR="$common"
  grep -q -- -DCUDA_ARCH=900 "$1/build/build.ninja" || die "could not force tfhe's CUDA_ARCH"
  touch "$1/.configured"
}

build_tfhe() {
  need_cuda
  local lib_dir=${TFHE_LIB_DIR:-} backend=$PWD/tfhe-backend lib link=()
  if [[ -z $lib_dir ]]; then
    command -v cmake >/dev/null || need_packages cmake
    command -v ninja >/dev/null || need_packages ninja-build
    [[ -e $backend/.configured ]] || configure_tfhe_backend "$backend"
    ninja -C "$backend/build" -j "$(nproc)" tfhe_cuda_backend tfhe_cuda_common
    lib_dir=$backend/lib
  fi
  local libs=("$lib_dir"/libtfhe_cuda_{backend,common}.a)
  for lib in "${libs[@]}"; do require_sm90 "$lib"; done
  for lib in "${libs[@]}" -L"$CUDA_LIB" -lcudart "$GOMP" -lstdc++ -lm; do link+=(-C "link-arg=$lib"); done
  # DOCS_RS=1 turns off the build scripts of the two CUDA crates; their libraries are linked here
  # instead. The unused cfg makes cargo relink when those change.
  DOCS_RS=1 cargo rustc -q --release --manifest-path src/tfhe/Cargo.toml --target-dir target/tfhe \
    -- "${link[@]}" --cfg "libs=\"$(cat "${libs[@]}" | cksum)\""
  require_sm90 target/tfhe/release/tfhe-bench
  install target/tfhe/release/tfhe-bench "$OUT/tfhe"
}

main() {
  [[ $# -gt 0 && $1 != -* ]] || die "usage: build.sh OUT_DIR [peer...], with peers among: ${PEERS[*]}"
  OUT=$(realpath -m "$1")
  shift
  (($#)) || set -- "${PEERS[@]}"
  local peer file started cache=${PEERS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cyclotome/peers}
  for peer; do
    [[ " ${PEERS[*]} " == *" $peer "* ]] || die "unknown peer '$peer', expected one of: ${PEERS[*]}"
  done
  [[ -z ${CUDA_HOME:-} ]] || CUDA_HOME=$(realpath -e "$CUDA_HOME")
  [[ -z ${TFHE_LIB_DIR:-} ]] || TFHE_LIB_DIR=$(realpath -e "$TFHE_LIB_DIR")

  # Everything is built from a copy in the cache, so the kit may be read-only.
  mkdir -p "$OUT" "$cache"/{obj,bin}
  cd "$cache"
  for file in "$KIT"/*.cu* "$KIT"/tfhe/{Cargo.toml,*.rs}; do
    install -C -D -m 644 "$file" "src/${file#"$KIT"/}"
  done
  install "$KIT/run.sh" "$OUT"
  for peer; do
    started=$SECONDS
    echo "== $peer"
    "build_$peer"
    echo "   $((SECONDS - started)) s"
  done
}

main "$@"
