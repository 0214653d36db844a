# shellcheck shell=bash source-path=SCRIPTDIR
# From a region as it is delivered to a graph on every medium. The power is cut right after.
source ./checks.sh
raw=$(drive nvme0)

# A new module has no labels.
holds '.regions[0] | .labels == false and .persistence_domain == "memory_controller"' pmgpu device list
expect 1 'has no labels*--init-labels' pmgpu device create --size 256M
make_ext4 /dev/pmem0
expect 1 'holds a file system (ext4); --force' pmgpu device create --size 256M --init-labels
mount -t ext4 /dev/pmem0 /mnt/pmem
expect 1 'in use: it is mounted' pmgpu device create --size 256M --init-labels --force
umount /mnt/pmem
expect 1 'nearest valid sizes are 96M and 112M' pmgpu device create --size 100M --init-labels --force
expect 1 'takes root' as_nobody pmgpu device create --size 256M --init-labels --force

# A create that fails leaves no device behind.
for module in dax_pmem device_dax; do
  rmmod "$module"
  expect 1 "needs the module*$module" pmgpu device create --size 256M --init-labels --force
  holds '.devices == [] and (.regions[0] | .labels and .available_size == 1008 * 1048576)' pmgpu device list
  insmod "/modules/$module.ko"
done

expect 0 'namespace0.0: /dev/dax0.0, devdax, 250.00 MiB' pmgpu device create --size 256M
expect 0 'never ?mapped?' pmgpu device create --size 256M --mode fsdax --region region0
expect 1 'largest valid size is 496M' pmgpu device create --size 1G

# ndctl sees the same.
keys='map({dev, mode, map, size, uuid, align, blockdev, chardev}) | sort_by(.dev)'
holds "(.devices | $keys) == $(ndctl list | jq -c "$keys")" as_nobody pmgpu device list
keys='map({dev, size, align, available_size, max_available_extent, persistence_domain})'
holds "(.regions | $keys) == $(ndctl list -R | jq -c "$keys")" pmgpu device list
holds "(.dimms | map({dev, id})) == $(ndctl list -D | jq -c 'map({dev, id})')" pmgpu device list

# Nothing is overwritten by accident.
make_ext4 "$(device_path fsdax)"
make_ext4 "$(drive nvme1)"
expect 1 'holds a file system (ext4)' pmgpu create "$(drive nvme1)"
expect 1 'left alone: it holds a file system' pmgpu destroy "$(drive nvme1)" --force
mount_all
expect 1 'it is mounted' pmgpu create "$(drive nvme1)" --force
expect 1 'it is mounted' pmgpu destroy "$(drive nvme1)" --force
expect 1 'it is mounted' pmgpu device destroy "$(device_path fsdax)" --force
printf 'label: gpt\n,64M\n' | sfdisk --quiet "$raw"
expect 1 'holds a partition table (gpt)' pmgpu create "$raw"
holding "${raw}p1" expect 1 'in use by process * (sleep)' pmgpu create "$raw" --force
expect 0 'medium      block' pmgpu create "$raw" --force
expect 1 'does not contain a recognized partition table' sfdisk --dump "$raw"
truncate -s 8M /mnt/nvme/image
losetup /dev/loop0 /mnt/nvme/image
expect 1 'in use by the loop device /dev/loop0' pmgpu create /mnt/nvme/image --force
losetup -d /dev/loop0
holding /dev/dax0.0 expect 1 'in use by process' pmgpu create /dev/dax0.0
expect 0 'medium      devdax' pmgpu create /dev/dax0.0
expect 1 'already holds a namespace' pmgpu create /dev/dax0.0

tree_edges >/tmp/edges
for ns in /dev/dax0.0 /mnt/pmem/data.pm /mnt/nvme/data.pm "$raw"; do
  expect 0 '4095 vertices' pmgpu import "$ns" tree /tmp/edges
done
holds '.medium == "devdax" and .durability == "cache-flush"' pmgpu info /dev/dax0.0
holds '.medium == "fsdax" and .durability == "cache-flush"' pmgpu info /mnt/pmem/data.pm

usable='[.paths[] | select(.usable and .tried).path]'
holds "$usable == [\"mapped\", \"staged\"]" pmgpu doctor /dev/dax0.0
holds "$usable == [\"page-cache\", \"staged\"]" pmgpu doctor /mnt/nvme/data.pm
holds '.medium == "fsdax"' pmgpu doctor /mnt/pmem/new.pm
mkdir /boot
echo '# CONFIG_PCI_P2PDMA is not set' >"/boot/config-$(uname -r)"
expect 0 'drive_link*lacks CONFIG_PCI_P2PDMA*with ADR' pmgpu doctor /mnt/nvme
expect 0 'cannot open /dev/dax0.0*udev rule*unusable mapped*Permission denied' as_nobody pmgpu doctor /dev/dax0.0

# These commits are the last thing before the cut.
for ns in /dev/dax0.0 /mnt/pmem/data.pm /mnt/nvme/data.pm "$raw"; do
  expect 0 renamed pmgpu mv "$ns" tree survivor
done
