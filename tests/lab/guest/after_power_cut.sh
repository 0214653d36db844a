# shellcheck shell=bash source-path=SCRIPTDIR
# Goes on from provision.sh, on a machine with eADR.
source ./checks.sh
raw=$(drive nvme0)
dax=$(device_path devdax)
fsdax=$(device_path fsdax)
mount_all

holds '.regions[0].persistence_domain == "cpu_cache"' pmgpu device list
holds '.durability == "fence"' pmgpu info "$dax"
holds '.durability == "fence"' pmgpu info /mnt/pmem/data.pm

# The graph is whole on every medium, and a copy of it goes round them all.
from=$raw
name=survivor
for ns in "$dax" /mnt/pmem/data.pm /mnt/nvme/data.pm "$raw"; do
  has_the_tree "$ns" survivor
  [ "$ns" != "$dax" ] || expect 0 renamed pmgpu mv "$from" "$name" traveller
  name=traveller
  holds '.copied == ["traveller"]' pmgpu copy "$from" "$ns" traveller --replace
  has_the_tree "$ns" traveller
  from=$ns
  [ "$ns" != "$dax" ] || expect 0 'copied 1' pmgpu copy "$dax" "$raw" survivor
done

for ns in "$dax" /mnt/pmem/data.pm /mnt/nvme/data.pm "$raw"; do
  expect 0 removed pmgpu rm "$ns" survivor
  holds '.bytes_moved > 0' pmgpu compact "$ns"
  holds '.size == 4194304' pmgpu resize "$ns" 4M
  has_the_tree "$ns" traveller
  expect 0 'is ok' pmgpu check "$ns"
done
holds '.size == 262144000' pmgpu resize "$dax" max
expect 1 'too small' pmgpu resize "$raw" 1G

# usage: poison FILE BLOCK
poison() {
  local physical
  physical=$(filefrag -v "$1" | tr -d '.:' |
    awk -v block="$2" '$1 ~ /^[0-9]+$/ && $2 <= block && block <= $3 {print $4 + block - $2}')
  echo "$((physical * 8 + 3)) 1" >"/sys/block/${fsdax#/dev/}/badblocks"
}

# QEMU clears no bad block, so no file may grow into one that has been freed.
expect 0 stored pmgpu generate /mnt/pmem/mended.pm web urand --scale 13

# Without parity, a bad block is named by its array, and stops nothing else.
ns=/mnt/pmem/hit.pm
expect 0 'objects     0' pmgpu create "$ns" --no-parity
expect 0 'copied 1' pmgpu copy "$dax" "$ns"
expect 0 stored pmgpu generate "$ns" web urand --scale 13
poison "$ns" $(($(stat -c %s "$ns") * 3 / 4 / 4096))
holds '.bad_bytes == 4096' pmgpu info "$ns"
holds '.damaged == ["web"]' pmgpu check "$ns"
for path in mapped staged; do
  expect 3 "array 'web/out.lists', from byte *: the hardware reports a bad block" \
    pmgpu bfs "$ns" web --source 1 --path "$path" --no-verify
done
has_the_tree "$ns" traveller
expect 3 "'web' was not copied*copied 1 of 2" pmgpu copy "$ns" /mnt/nvme/rescued.pm
has_the_tree /mnt/nvme/rescued.pm traveller
holds '[.devices[].badblock_count] | max == 1' pmgpu device list
expect 0 stored pmgpu generate "$ns" web urand --scale 13 --replace
expect 0 stored pmgpu generate "$ns" over_the_hole urand --scale 13
expect 0 'is ok' pmgpu check "$ns"

poison "$ns" 0
expect 3 'superblock 0' pmgpu check "$ns"
expect 0 'repaired: superblock 0' pmgpu check "$ns" --repair
expect 0 'is ok' pmgpu check "$ns"

# With parity it is read around, and then mended.
ns=/mnt/pmem/mended.pm
reached=$(pmgpu bfs "$ns" web --source 1 --json | jq .reached)
poison "$ns" $(($(stat -c %s "$ns") * 3 / 4 / 4096))
holds '.bad_bytes == 4096' pmgpu info "$ns"
for path in mapped staged; do
  holds ".reached == $reached" pmgpu bfs "$ns" web --source 1 --path "$path" --no-verify
done
expect 3 'web/out.lists*can be rebuilt' pmgpu check "$ns"
expect 0 'could be rebuilt' pmgpu check "$ns" --repair
holds '.bad_bytes == 0 and .repaired_blocks == 1' pmgpu info "$ns"
expect 0 'is ok' pmgpu check "$ns"

# QEMU's module keeps no shutdown count, so a folder with one is mounted over its own.
mkdir /tmp/nfit
cp /sys/bus/nd/devices/nmem0/nfit/id /tmp/nfit/
count=5
echo "$count" >/tmp/nfit/dirty_shutdown
mount -o bind /tmp/nfit /sys/bus/nd/devices/nmem0/nfit
mkfifo /tmp/never
for ns in "$dax" /mnt/pmem/data.pm; do
  expect 0 renamed pmgpu mv "$ns" traveller closed_cleanly
  echo $((++count)) >/tmp/nfit/dirty_shutdown
  holds '.unsafe_shutdown == false' pmgpu info "$ns"
  # Its input opens only after the namespace has.
  pmgpu import "$ns" never /tmp/never &
  exec 3>/tmp/never
  kill -KILL $!
  wait $! || true
  exec 3>&-
  echo $((++count)) >/tmp/nfit/dirty_shutdown
  expect 0 'had an unsafe shutdown*check --repair' pmgpu ls "$ns"
  expect 0 'every checksum holds' pmgpu check "$ns" --repair
  holds '.unsafe_shutdown == false' pmgpu info "$ns"
done
umount /sys/bus/nd/devices/nmem0/nfit

expect 1 'pass --force' pmgpu destroy "$dax"
holding "$dax" expect 1 'in use by process' pmgpu destroy "$dax" --force
for ns in "$dax" "$raw"; do
  expect 0 destroyed pmgpu destroy "$ns" --force
  expect 1 'not a pmgpu namespace' pmgpu ls "$ns"
  expect 0 'objects     0' pmgpu create "$ns"
done

expect 1 'pass --force' pmgpu device destroy "$dax"
holding "$dax" expect 1 'in use by process' pmgpu device destroy "$dax" --force
expect 1 'takes root' as_nobody pmgpu device destroy "$dax" --force
umount /mnt/pmem
expect 0 destroyed pmgpu device destroy "$dax" --force
expect 0 destroyed pmgpu device destroy "${fsdax#/dev/}" --force
holds '.devices == [] and (.regions[0] | .available_size == 1008 * 1048576)' pmgpu device list
[ -z "$(ndctl list)" ]

# The same space again shows nothing of before.
expect 0 devdax pmgpu device create
expect 0 'objects     0' pmgpu create "$(device_path devdax)"
expect 1 'no space left' pmgpu device create
