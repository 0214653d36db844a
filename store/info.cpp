// What a handle tells of its namespace and devices.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {
namespace {

void add_health(const DeviceSet& devices, unsigned device, NamespaceInfo& info) {
  const BadBlocks bad = devices.own(device).bad_blocks();
  info.bad_bytes += total_bytes(bad.runs);
  info.bad_bytes_unknown = info.bad_bytes_unknown || bad.unlisted || bad.some_are_hidden;
  if (!bad.some_are_hidden) return;
  info.warnings.push_back(fmt::format(
      "the hardware under {} has bad blocks that cannot be located, which takes root on devdax "
      "and is not possible through the device mapper; a map that touches one raises SIGBUS",
      quote(devices.own(device).name())));
}

NamespaceDevice describe_device(const DeviceSet& devices, unsigned device,
                                const DeviceRecord& record, const DeviceSizes& sizes) {
  const DeviceStatus status = devices.status(device);
  const bool is_present = status.state == DeviceState::present;
  NamespaceDevice described{
      .path = status.path,
      .id = record.id != 0 ? id_text(record) : "",
      .state = status.state,
      .medium = is_present ? devices.own(device).kind() : record.kind,
      .durability = record.is_volatile ? Durability::none : Durability::unknown,
      .is_volatile = record.is_volatile,
      .size = is_present ? sizes.size : record.size,
      .max_size = is_present ? sizes.max_size : record.max_size,
      .used = sizes.metadata_bytes};
  if (is_present) described.durability = devices.own(device).durability();
  return described;
}

}  // namespace

std::string id_text(const DeviceRecord& device) { return fmt::format("{:016x}", device.id); }

std::string Store::describe_fault(unsigned device) const {
  const DeviceStatus status = devices().status(device);
  const bool is_volatile = devices().volatiles().has(device);
  return fmt::format(
      "the {}device {} of {} {}{}", is_volatile ? "volatile " : "", quote(status.path),
      quote(name()), status.fault,
      is_volatile && !devices().finder().is_copy() ? "; `pmgpu place` fills it again" : "");
}

NamespaceInfo Store::info() const {
  const DeviceSet& all = devices();
  const CommitState::Seen seen = commit_state_.seen();
  const Catalog& catalog = *seen.catalog;
  NamespaceInfo info{.medium = all.own(all.home()).kind(),
                     .durability = all.own(all.home()).durability(),
                     .format_version = seen.sizes[all.home()].format_version,
                     .uuid = uuid_text(),
                     .generation = catalog.generation,
                     .warnings = warnings_,
                     .unsafe_shutdown = shutdowns_.data_is_in_doubt(),
                     .parity = gives_parity_};
  if (info.unsafe_shutdown) {
    info.warnings.push_back(
        fmt::format("the modules under {} had an unsafe shutdown while it was open for writing, so "
                    "acknowledged writes may be lost; run `pmgpu check --repair`",
                    quote(name())));
  }
  const BytesByDevice stored = catalog.stored_bytes();
  // A handle that shows a snapshot tells the sizes of its own objects.
  const BytesByDevice kept =
      catalog.generation == seen.generation ? catalog.snapshot_bytes() : BytesByDevice();
  bool is_bounded = true;
  for (const auto& [number, record] : catalog.devices ? *catalog.devices : DeviceTable{{0, {}}}) {
    NamespaceDevice& device =
        info.devices.emplace_back(describe_device(all, number, record, seen.sizes[number]));
    const bool is_present = device.state == DeviceState::present;
    if (is_present || !record.is_volatile) device.used += stored[number] + kept[number];
    is_present ? add_health(all, number, info) : info.warnings.push_back(describe_fault(number));
    if (is_present) device.repaired_blocks = repairs_.count_on(number);
    info.repaired_blocks += device.repaired_blocks;
    if (record.is_volatile) continue;
    if (seen.sizes[number].lacks_objects) {
      info.warnings.push_back(
          fmt::format("the device {} has no room for the catalog, so what it holds needs another "
                      "device too; move an object off it",
                      quote(device.path)));
    }
    info.size += device.size;
    info.used += device.used;
    info.snapshot_bytes += kept[number];
    info.max_size += device.max_size;
    is_bounded = is_bounded && device.max_size != 0;
  }
  if (!is_bounded) info.max_size = 0;
  return info;
}

std::vector<std::string> Store::paths_of(DeviceMask numbers) const {
  std::vector<std::string> paths;
  for (const unsigned device : numbers) paths.push_back(known_devices().status(device).path);
  return paths;
}

ObjectInfo Store::describe(const std::string& name, const ObjectRecord& object) const {
  const DeviceSet& all = known_devices();
  ObjectInfo info{name, object.kind};
  DeviceMask holding;
  DeviceMask needed;
  for (const auto& [member, array] : object.arrays) {
    info.bytes += array.bytes;
    holding |= array.devices();
    if (!(array.devices() & all.present())) needed |= array.devices() - all.volatiles();
  }
  info.devices = paths_of(holding - (all.volatiles() - all.present()));
  info.needs = paths_of(needed);
  return info;
}

}  // namespace pmgpu::detail
