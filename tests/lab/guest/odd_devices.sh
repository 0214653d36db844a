# shellcheck shell=bash source-path=SCRIPTDIR
# Regions that cannot have labels, and memory that is not persistent.
source ./checks.sh
tree_edges >/tmp/edges
region() { pmgpu device list --json | jq -r ".regions[] | select($1).dev"; }
pmgpu device list

module=$(region '.dimms != []')
expect 1 'no area for labels' pmgpu device create --region "$module" --size 64M --init-labels
before=$(pmgpu device list --json)
rmmod device_dax
expect 1 'needs the module device_dax' pmgpu device create --region "$module"
insmod /modules/device_dax.ko
[ "$(pmgpu device list --json)" = "$before" ]
expect 0 'takes all of it' pmgpu device create --region "$module"
dax=$(pmgpu device list --json | jq -r ".devices[] | select(.region == \"$module\").path")
expect 0 'objects     0' pmgpu create "$dax"
expect 1 'no space left' pmgpu device create --region "$module" --force
expect 0 destroyed pmgpu device destroy "$dax" --force
expect 0 fsdax pmgpu device create --region "$module" --mode fsdax

posing=$(region '.persistent and .dimms == []')
expect 1 'no modules that could hold labels' pmgpu device create --region "$posing" --size 64M
expect 0 'does not promise that flushed writes survive' pmgpu doctor

# Without its driver a device cannot be enabled, and the region stays as it was.
rmmod dax_pmem
before=$(pmgpu device list --json)
expect 1 'needs the modules dax_pmem' pmgpu device create --region "$posing"
[ "$(pmgpu device list --json)" = "$before" ]
insmod /modules/dax_pmem.ko

dax=$(pmgpu device create --region "$posing" --json | jq -r '.devices[0].path')
expect 0 'objects     0' pmgpu create "$dax"
expect 0 stored pmgpu import "$dax" tree /tmp/edges
holds '.ok and (.unsafe_shutdown | not)' pmgpu check "$dax"

volatile=$(region '.persistent | not')
first=$(pmgpu device list --json | jq -r '.devices[] | select(.persistent | not).dev')
expect 1 'in use as system RAM' pmgpu device destroy "$first" --force
echo "$first" >/sys/bus/dax/drivers/kmem/unbind
rmmod kmem
expect 0 destroyed pmgpu device destroy "$first" --force
expect 1 'has no fsdax mode' pmgpu device create --region "$volatile" --mode fsdax
expect 1 'nearest valid sizes are 32M and 34M' pmgpu device create --region "$volatile" --size 33M
for _ in 1 2; do expect 0 'is volatile memory' pmgpu device create --region "$volatile" --size 32M; done
holds '[.devices[] | select(.persistent | not).size] == [33554432, 33554432]' pmgpu device list
for dax in $(pmgpu device list --json | jq -r '.devices[] | select(.persistent | not).path'); do
  holds '.medium == "devdax" and .durability == "none"' pmgpu create "$dax"
  expect 0 'will not survive a reboot' pmgpu import "$dax" tree /tmp/edges
  has_the_tree "$dax" tree
  expect 0 destroyed pmgpu device destroy "$dax" --force
done
holds '.regions[] | select(.persistent | not) | .available_size == .size' pmgpu device list
