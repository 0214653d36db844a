# shellcheck shell=bash disable=SC2154 # root and build are those of scripts/setup.sh
# The guest: an NVDIMM of 1 GiB, two NVMe drives, and an initramfs with the programs under test.

PATH=$PATH:/usr/sbin:/sbin
lab=$build/lab
kernel=${PMGPU_LAB_KERNEL:-$lab/kernel}

# The newest that Debian has; it is unpacked, not installed.
fetch_kernel() {
  if [ ! -d "$kernel/boot" ]; then
    local package
    apt-cache show linux-image-amd64 >/dev/null 2>&1 || as_root apt-get update -qq </dev/null
    package=$(apt-cache depends linux-image-6.12-amd64 linux-image-amd64 2>/dev/null |
      sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p' | sort -V | tail -n 1)
    echo "Unpacking $package into build/lab, for the guest." >&2
    rm -rf "$lab/download" && mkdir -p "$lab/download"
    (cd "$lab/download" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package" && dpkg -x ./*.deb unpacked)
    mv "$lab/download/unpacked" "$kernel" && rm -rf "$lab/download"
  fi
  [ -d "$kernel/lib" ] || ln -s usr/lib "$kernel/lib"
  release=$(basename "$kernel"/lib/modules/*)
  [ -f "$kernel/lib/modules/$release/modules.dep" ] || depmod -b "$kernel" "$release"
}

add_program() {
  local library
  cp "$1" "$tree/bin/"
  for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    [ -e "$tree$library" ] || cp --dereference --parents "$library" "$tree"
  done
}

# Prints their files, and those that they need, in the order of loading.
add_modules() {
  local module
  modprobe -C /dev/null -d "$kernel" -S "$release" -a --show-depends "$@" |
    awk '$1 == "insmod" && !seen[$2]++ && $2 !~ /crc32c-intel|crc32-pclmul/ {print $2}' |
    while read -r module; do
      xz --decompress --force --stdout "$module" >"$tree/modules/$(basename "$module" .xz)"
      basename "$module" .xz
    done
}

make_initramfs() {
  local tree=$lab/tree program
  rm -rf "$tree" && mkdir -p "$tree"/{bin,dev,etc,mnt/pmem,mnt/nvme,modules,proc,sys,tmp,var/tmp}
  for program in "$build"/bin/{pmgpu,pmgpu-tests}; do add_program "$program"; done
  for program in bash busybox filefrag jq mdadm mkfs.ext4 ndctl rdma setpriv sfdisk; do
    add_program "$(command -v "$program")"
  done
  cp /etc/mke2fs.conf "$tree/etc/"
  cp "$root"/tests/lab/guest/* "$tree/"
  add_modules crc32c_generic ext4 loop nvme nfit nd_pmem nd_e820 dax_pmem device_dax dax_hmem kmem >"$tree/modules/order"
  add_modules raid0 configfs nvmet-tcp nvme-tcp >"$tree/modules/layers"
  add_modules dummy crc32_generic rdma_rxe nvmet-rdma nvme-rdma >"$tree/modules/roce" || rm "$tree/modules/roce"
  (cd "$tree" && find . | cpio --quiet --create --format newc --owner 0:0) >"$lab/initramfs"
  rm -rf "$tree"
}

fresh_media() {
  rm -f "$lab"/*.img
  truncate -s 1G "$lab/nvdimm.img" "$lab/nvme1.img"
  truncate -s 256M "$lab/nvme0.img"
}

emulator_failed=75

# usage: boot SCRIPT MACHINE_OPTION NVDIMM_OPTION [KERNEL_OPTIONS]
# The guest is killed, as by a power cut, as soon as it has given its verdict. The host's cache
# outlives that, so the guest's flushes need not wait for the host's disk.
boot() {
  local log=$lab/$1.log guest started=$SECONDS drive drives=()
  for drive in nvme0 nvme1; do
    drives+=(-drive "file=$lab/$drive.img,if=none,format=raw,cache=unsafe,id=$drive" -device "nvme,drive=$drive,serial=$drive")
  done
  : >"$log"
  qemu-system-x86_64 -nodefaults -display none -nic none -no-reboot -serial "file:$log" \
    -accel tcg -cpu max -smp 2 -m 2G,slots=2,maxmem=16G -machine "q35,nvdimm=on${2:+,$2}" \
    -object "memory-backend-file,id=nvdimm,share=on,mem-path=$lab/nvdimm.img,size=1G,align=2M" \
    -device "nvdimm,memdev=nvdimm${3:+,$3}" "${drives[@]}" \
    -kernel "$kernel/boot/vmlinuz-$release" -initrd "$lab/initramfs" \
    -append "console=ttyS0 quiet panic=-1 nokaslr story=$1 ${4:-}" &
  guest=$!
  trap 'kill -KILL "$guest" 2>/dev/null' EXIT
  until grep -q '^verdict: .*\.' "$log" || ! kill -0 "$guest" 2>/dev/null || ((SECONDS - started > 1500)); do
    sleep 0.1
  done
  kill -KILL "$guest" 2>/dev/null || true
  wait "$guest" 2>/dev/null || true
  trap - EXIT
  # QEMU's CPUs can go on running code that the kernel has just patched, and trap in it.
  if grep -qE 'Oops: (int3|double fault)' "$log"; then exit "$emulator_failed"; fi
  if ! grep -q '^verdict: passed' "$log"; then
    { tail -n 60 "$log" && grep -a -m 20 -A 4 ': Failure' "$log"; } | tr -d '\r' >&2 || true
    echo "The guest failed in $1; its whole output is in $log." >&2
    exit 1
  fi
  echo "$1: $(grep -c -e '^ok ' -e '^\[       OK \]' "$log") checks passed in $((SECONDS - started)) s"
}
