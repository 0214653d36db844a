#include "store/devices/device_set.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/shifted_medium.hpp"

namespace pmgpu::detail {

void DeviceSet::add(unsigned device, FoundDevice found, bool is_volatile) {
  const std::scoped_lock guard(mutex_);
  const DeviceMask own = DeviceMask::of(device);
  statuses_[device] = std::move(found.status);
  known_ = known() | own;
  if (is_volatile) volatile_ = volatiles() | own;
  if (!found.medium) return;
  auto shifted = device == 0 ? nullptr : shifted_to_device(*found.medium, device);
  open_[device] = std::make_unique<Open>(std::move(found.medium), std::move(shifted));
  locks_.set(device, &open_[device]->own->locks());
  present_ = present() | own;
}

void DeviceSet::leave_out(unsigned device, DeviceStatus status) {
  const std::scoped_lock guard(mutex_);
  statuses_[device] = std::move(status);
  present_ = present() - DeviceMask::of(device);
  if (present()) locks_.set(device, nullptr);
}

void DeviceSet::follow(const Catalog& catalog) {
  if (!catalog.devices) return;
  const DeviceTable& table = *catalog.devices;
  for (const auto& [number, record] : table) {
    if (known().has(number)) {
      if (status(number).joined == record.joined) continue;
      leave_out(number, {record.path, DeviceState::missing,
                         "has been attached since; open the namespace anew", record.joined});
      continue;
    }
    FoundDevice found = finder_.find(record);
    if (found.medium &&
        (found.superblock.device != number || found.superblock.generation + 1 < catalog.generation))
      found.leave_out(DeviceState::stale, "is stale");
    add(number, std::move(found), record.is_volatile);
  }
  mark_volatile(volatiles() | volatile_devices(table));
}

DeviceStatus DeviceSet::status(unsigned device) const {
  const std::scoped_lock guard(mutex_);
  const auto found = statuses_.find(device);
  if (found != statuses_.end()) return found->second;
  return {fmt::format("#{}", device), DeviceState::missing, "is none of the namespace's"};
}

Medium& DeviceSet::medium(unsigned device) const {
  return device == 0 ? own(0) : *open(device).shifted;
}

Medium& DeviceSet::medium_at(std::uint64_t offset) const {
  const unsigned device = offset == 0 ? home() : device_of(offset);
  if (offset == 0 || present().has(device)) return medium(device);
  throw Error(Errc::device_missing, explain_need("it", DeviceMask::of(device)));
}

std::pair<Speed, bool> DeviceSet::rank_of(unsigned device) const {
  return {own(device).speed(), own(device).kind() == MediumKind::block};
}

std::vector<unsigned> DeviceSet::fastest_first(DeviceMask devices) const {
  std::vector<unsigned> all;
  for (const unsigned device : devices) all.push_back(device);
  std::ranges::stable_sort(all, {}, [this](unsigned device) { return rank_of(device); });
  return all;
}

unsigned DeviceSet::fastest(DeviceMask devices) const {
  unsigned best = devices.first();
  for (const unsigned other : devices - DeviceMask::of(best)) {
    if (rank_of(other) < rank_of(best)) best = other;
  }
  return best;
}

std::string DeviceSet::explain_need(std::string_view subject, DeviceMask devices) const {
  std::string text = fmt::format("{} needs", subject);
  for (const unsigned device : devices) {
    const DeviceStatus lost = status(device);
    text += fmt::format("{} the device {}, which {}", device == devices.first() ? "" : ", or",
                        quote(lost.path), lost.fault);
  }
  return text;
}

std::unique_ptr<RangeLocks> DeviceSet::open_more_locks() const {
  const DeviceMask devices = present();
  if (devices.count() <= 1) return own(devices ? devices.first() : home()).open_more_locks();
  auto group = std::make_unique<LockGroup>();
  for (const unsigned device : devices) group->adopt(device, own(device).open_more_locks());
  return group;
}

}  // namespace pmgpu::detail
