# shellcheck shell=bash source-path=SCRIPTDIR
# Goes on from spanning.sh: drives come and go, and then hold namespaces under md and NVMe-oF.
source ./checks.sh
file=/mnt/nvme/data.pm
dax=/dev/dax0.0
cache=/dev/shm/cache.pm

address_of() { cat "/sys/class/nvme/$(basename "$(drive "$1")" n1)/address"; }
unplug() { echo "$1" >/sys/bus/pci/drivers/nvme/unbind; }
# usage: plug ADDRESS SERIAL
plug() {
  echo "$1" >/sys/bus/pci/drivers/nvme/bind
  until grep -qs "^$2" /sys/class/nvme/*/serial && [ -b "$(drive "$2")" ]; do sleep 0.1; done
}
mount_drive() { mount -t ext4 -o noinit_itable "$(drive nvme1)" /mnt/nvme; }
load() {
  local module
  while read -r module; do insmod "/modules/$module" 2>/dev/null || true; done <"/modules/$1"
}
first=$(address_of nvme0)
second=$(address_of nvme1)
mount_drive

has_both "$dax"
expect 0 'is missing*fills it again*is ok' pmgpu check "$file"
holds '.placed == ["tree"]' pmgpu place "$dax"
holds ".devices == [\"$cache\"]" pmgpu bfs "$dax" tree --source 1
expect 0 moved pmgpu place "$dax" numbers --on "$(drive nvme0)" --on "$dax"
tree_edges | expect 0 stored pmgpu import "$dax" lone - --format edgelist
expect 0 moved pmgpu place "$dax" lone --on "$(drive nvme0)"

# A drive is taken away, and comes back under the other's name.
before=$(drive nvme0)
unplug "$first"
has_both "$file"
expect 1 "needs the device '$before', which is missing" pmgpu bfs "$dax" lone --source 1
holds '.unavailable == ["lone"] and .damaged == []' pmgpu check "$dax"
numbers_csv | expect 0 '1000 rows' pmgpu import "$dax" numbers - --format csv --replace
umount /mnt/nvme
unplug "$second"
if [ "$before" = /dev/nvme0n1 ]; then plug "$second" nvme1 && plug "$first" nvme0; else plug "$first" nvme0 && plug "$second" nvme1; fi
raw=$(drive nvme0)
[ "$raw" != "$before" ]
mount_drive
has_the_tree "$dax" lone
expect 3 'has 1 of its 2 durable copies' pmgpu check "$dax"
expect 0 'is ok' pmgpu check "$dax" --repair

# It has all that it needs by itself.
expect 0 moved pmgpu detach "$raw" "$dax"
expect 1 'not a pmgpu namespace' pmgpu ls "$dax"
rm "$cache"
umount /mnt/nvme
has_both "$raw"
mount_drive
expect 0 destroyed pmgpu destroy "$raw" --force
[ ! -e "$file" ]
umount /mnt/nvme

# usage: serves DEVICE CHECK WORDS    Alone, attached, and under a file system.
serves() {
  expect 0 'medium      block' pmgpu create "$1" --force
  store_both "$1"
  has_both "$1"
  expect 0 "device      $dax" pmgpu attach "$1" "$dax"
  has_both "$dax"
  expect 0 destroyed pmgpu destroy "$dax" --force
  make_ext4 "$1"
  mount -t ext4 -o noinit_itable "$1" /mnt/nvme
  store_both "$file"
  has_both "$file"
  expect 0 'is ok' pmgpu check "$file"
  expect 0 "$2*$3, with which cuFile uses no P2PDMA" pmgpu doctor "$file"
  umount /mnt/nvme
}

load layers
mdadm --create /dev/md0 --level 0 --raid-devices 2 --chunk 64 --run "$raw" "$(drive nvme1)"
expect 1 'part of a RAID set' pmgpu create "$raw" --force
serves /dev/md0 raid 'an md raid0 set'
mdadm --stop /dev/md0

mount -t configfs configfs /sys/kernel/config
target=/sys/kernel/config/nvmet
mkdir -p "$target/subsystems/lab/namespaces/1"
echo 1 >"$target/subsystems/lab/attr_allow_any_host"
echo "$raw" >"$target/subsystems/lab/namespaces/1/device_path"
echo 1 >"$target/subsystems/lab/namespaces/1/enable"

# usage: serves_over TRANSPORT ADDRESS PORT_NUMBER    The guest is its own target.
serves_over() {
  local port=$target/ports/$3 controller
  mkdir "$port"
  echo "$1" >"$port/addr_trtype"
  echo ipv4 >"$port/addr_adrfam"
  echo "$2" >"$port/addr_traddr"
  echo 4420 >"$port/addr_trsvcid"
  ln -s "$target/subsystems/lab" "$port/subsystems/lab"
  echo "transport=$1,traddr=$2,trsvcid=4420,nqn=lab,keep_alive_tmo=120" >/dev/nvme-fabrics
  until [ -b /dev/nvme2n1 ]; do sleep 0.1; done
  expect 1 'attached by NVMe-oF*--single-host' pmgpu create /dev/nvme2n1 --force
  PMGPU_SINGLE_HOST=1 serves /dev/nvme2n1 fabric "NVMe-oF over $1"
  controller=$(dirname "$(grep -l "^$1" /sys/class/nvme/*/transport)")
  echo 1 >"$controller/delete_controller"
  while [ -e "$controller" ] || [ -b /dev/nvme2n1 ]; do sleep 0.1; done
}

ip link set lo up
serves_over tcp 127.0.0.1 1
if [ -e /modules/roce ]; then
  load roce
  ip address add 192.0.2.1/24 dev dummy0
  ip link set dummy0 up
  rdma link add rxe0 type rxe netdev dummy0
  serves_over rdma 192.0.2.1 2
else
  echo "This kernel has no Soft-RoCE."
fi
