#include "store/commit/log_entries.hpp"

#include "store/format/catalog_log.hpp"

namespace pmgpu::detail {

std::span<const std::byte> LogEntries::changes() {
  if (changes_.empty()) changes_ = encode_delta(last_, delta_);
  return changes_;
}

std::span<const std::byte> LogEntries::whole() {
  if (has_whole()) return whole_;
  // Who reads what this commit retires is known only after it.
  std::vector<RetiredArray> retired = retired_.all();
  retired.insert(retired.end(), delta_.retired.begin(), delta_.retired.end());
  return whole_ = encode_catalog(delta_.catalog, retired);
}

std::uint64_t LogEntries::room_for_absence() const {
  constexpr std::uint64_t kMostFieldBytes =
      128;  // of a device's record, or of a stamp and a commit
  if (!catalog().devices) return 0;
  const DeviceMask members = members_of(*catalog().devices);
  if (members.count() == 1 || (last_.devices && members_of(*last_.devices) - members)) return 0;
  std::uint64_t bytes = kMostFieldBytes;
  for (const auto& [number, device] : *catalog().devices)
    bytes += kMostFieldBytes + device.path.size();
  return bytes;
}

}  // namespace pmgpu::detail
