# shellcheck shell=bash source-path=SCRIPTDIR
# The tests that run on every medium, on devdax, ext4 with DAX, a raw NVMe drive, and ext4 on one.
source ./checks.sh

expect 0 devdax pmgpu device create --size 128M --init-labels
expect 0 fsdax pmgpu device create --mode fsdax
make_ext4 "$(device_path fsdax)"
make_ext4 "$(drive nvme1)"
mount_all

PMGPU_TEST_DEVDAX=$(device_path devdax) PMGPU_TEST_FSDAX=/mnt/pmem PMGPU_TEST_BLOCK=$(drive nvme0) \
  TMPDIR=/mnt/nvme pmgpu-tests --gtest_filter='BlockDeviceTest.*:*/devdax*:*/fsdax*:*/block*:*/file*:-*Gpu*:*p2p'
