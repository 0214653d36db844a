# shellcheck shell=bash source-path=SCRIPTDIR
# One namespace over devdax, two NVMe drives and tmpfs. The power is cut while objects move.
source ./checks.sh
raw=$(drive nvme0)
file=/mnt/nvme/data.pm
dax=/dev/dax0.0
cache=/dev/shm/cache.pm
expect 0 devdax pmgpu device create --size 32M --init-labels --force
make_ext4 "$(drive nvme1)"
mount -t ext4 -o noinit_itable "$(drive nvme1)" /mnt/nvme

expect 0 'medium      file' pmgpu create "$file"
expect 1 'it is mounted' pmgpu attach "$file" "$(drive nvme1)" --force
holding "$dax" expect 1 'in use by process' pmgpu attach "$file" "$dax"
for device in "$raw" "$dax" "$cache"; do expect 0 "device      $device" pmgpu attach "$file" "$device"; done
holds '[.devices[].medium] == ["file", "block", "devdax", "memory"]' pmgpu info "$raw"
holds '[.checks[] | select(.name == "device").status] == ["ok", "ok", "ok", "ok"]' pmgpu doctor "$dax"

# New objects take PMem, and overflow to a drive.
store_both "$raw"
holds "[.objects[].devices] == [[\"$dax\"], [\"$dax\"]]" pmgpu ls "$file"
expect 0 stored pmgpu generate "$dax" large lineitem --rows 2000000
holds ".objects[0].devices | index(\"$file\") != null" pmgpu ls "$file"
holds '.rows == [[2000000]]' pmgpu query "$dax" large --select 'count(l_tax)'
expect 0 removed pmgpu rm "$file" large

for place in "$dax mapped" "$file page-cache" "$raw staged"; do
  expect 0 moved pmgpu place "$file" tree numbers --on "${place% *}"
  holds ".path == \"${place#* }\" and .devices == [\"${place% *}\"]" pmgpu bfs "$dax" tree --source 1
  has_both "$raw"
done
expect 1 'is volatile' pmgpu place "$file" tree --on "$cache"
expect 0 moved pmgpu place "$file" tree --on "$file" --on "$raw" --on "$cache"
holds ".path == \"mapped\" and .devices == [\"$cache\"]" pmgpu bfs "$dax" tree --source 1
has_both "$cache"

while :; do
  for second in "$file" "$dax"; do pmgpu place "$file" numbers --on "$raw" --on "$second"; done
  touch /tmp/has_moved
done >/dev/null 2>&1 &
until [ -e /tmp/has_moved ]; do sleep 0.1; done
