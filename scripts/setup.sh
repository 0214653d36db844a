# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and configures and builds the presets.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# usage: exclusively FILE COMMAND...    (stages run side by side)
exclusively() {
  (
    flock 9
    "${@:2}"
  ) 9<"$1"
}

install_packages() { exclusively "$root/scripts/setup.sh" install_missing "$@"; }

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that the like of these is installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    # shellcheck disable=SC2016 # the variable is dpkg's
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing missing packages, as root: ${missing[*]}" >&2
  # One broken third-party source should not stop an install from the others.
  as_root apt-get update -qq </dev/null || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

install_build_tools() {
  install_packages g++ ccache cmake ninja-build pkg-config libpmem2-dev liburing-dev libisal-dev \
    libzstd-dev libndctl-dev libdaxctl-dev uuid-dev libblkid-dev libfmt-dev libcli11-dev \
    nlohmann-json3-dev libhwy-dev libgtest-dev libsqlite3-dev
  command -v ccache >/dev/null || return 0
  # With relative paths and one name for the compiler, the wheel reuses the objects of build/.
  export CMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CXX=${CXX:-c++}
}

has_nvidia_gpu() {
  nvidia-smi -L 2>/dev/null | grep -q '^GPU' && return
  # With no driver yet, it shows only as a display controller from NVIDIA on the PCI bus.
  local device
  for device in /sys/bus/pci/devices/*; do
    grep -qs 0x10de "$device/vendor" && grep -qs '^0x03' "$device/class" && return
  done
  return 1
}

built_with_cuda() { grep -qx 'PMGPU_HAS_CUDA:INTERNAL=ON' "$build/CMakeCache.txt"; }

cuda_toolkit() { sed -n 's/^PMGPU_CUDA_TOOLKIT:INTERNAL=//p' "$build/CMakeCache.txt"; }

warn_if_gpu_is_unused() {
  if built_with_cuda || ! has_nvidia_gpu; then return; fi
  local distribution
  # shellcheck disable=SC1091
  distribution=$(. /etc/os-release && echo "$ID${VERSION_ID//./}")
  cat >&2 <<WARNING

********************************************************************************
THIS BUILD IS FOR THE CPU ONLY. This machine has an NVIDIA GPU, but no nvcc 12.0
or later that works with its C++ compiler. To get one, and then run this again:

  wget https://developer.download.nvidia.com/compute/cuda/repos/$distribution/x86_64/cuda-keyring_1.1-1_all.deb &&
    sudo dpkg -i cuda-keyring_1.1-1_all.deb && sudo apt-get update &&
    sudo apt-get install cuda-toolkit

For a driver that is not the newest, install the toolkit that nvidia-smi names,
such as cuda-toolkit-12-8.
********************************************************************************

WARNING
}

built_with_cufile() { grep -qx 'PMGPU_HAS_CUFILE:INTERNAL=ON' "$build/CMakeCache.txt"; }

# NVIDIA's own package, for a toolkit that has no cufile.h or too old a one.
fetch_cufile() {
  local package=nvidia-cufile==1.15.1.6
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  echo "The CUDA toolkit has no recent cufile.h; unpacking $package into build/cufile." >&2
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-deps --only-binary :all: \
    --upgrade --target "$build/cufile" "$package" </dev/null
}

run_cmake() { (cd "$root" && cmake --preset dev --log-level=NOTICE "$@" >/dev/null); }

# Arguments go to CMake.
configure() {
  if ! printf '3.25\n%s\n' "$(cmake --version | awk 'NR == 1 {print $3}')" | sort -CV; then
    echo "CMake 3.25 or later is needed; 'pip install --user cmake' gets one." >&2
    exit 1
  fi
  run_cmake "$@"
  if built_with_cuda && ! built_with_cufile; then
    if fetch_cufile; then
      run_cmake -DPMGPU_CUFILE_DIR="$build/cufile/nvidia/cu13"
    else
      echo "That failed, so this build has no p2p path." >&2
    fi
  fi
  warn_if_gpu_is_unused
}

# usage: build_preset PRESET [TARGET...]
build_preset() {
  local folder=$root/build-$1
  [ "$1" != dev ] || folder=$build
  mkdir -p "$folder"
  exclusively "$folder" configure_and_build "$folder" "$@"
}

configure_and_build() {
  if [ "$2" = dev ]; then
    configure -DPMGPU_WERROR=ON
    if built_with_cuda && ! built_with_cufile; then
      echo "The tests need cufile.h wherever there is nvcc." >&2
      exit 1
    fi
  else
    (cd "$root" && cmake --preset "$2" --log-level=WARNING >/dev/null)
  fi
  ninja -C "$1" -j "$(nproc)" "${@:3}"
}
