#include "store/parity/repairs.hpp"

#include <cstring>
#include <utility>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

/// As it is stored, at the start of its block.
struct StoredRepairs {
  std::uint64_t checksum = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t checksum_with(const Uuid& uuid) const {
    return crc32c(std::as_bytes(std::span(&count, 1)), crc32c(uuid));
  }
};

std::uint64_t load_repairs(Medium& medium, const Uuid& uuid) {
  std::uint64_t count = 0;
  for (const std::uint64_t offset : kRepairRecordOffsets) {
    StoredRepairs stored;
    if (try_read(medium, offset, std::as_writable_bytes(std::span(&stored, 1))) &&
        stored.checksum == stored.checksum_with(uuid)) {
      count = std::max(count, stored.count);
    }
  }
  return count;
}

struct Notices {
  std::atomic<bool> has_any{false};
  std::mutex mutex;  ///< guards the rest
  /// Counts of blocks, by the array's description and whether it was only read.
  std::map<std::pair<std::string, Mode>, std::uint64_t> blocks;
};

// Threads may still read while the process ends.
Notices& notices() {
  static auto* const kAll = new Notices;
  return *kAll;
}

void add_notice(std::string array, Mode mode) {
  constexpr std::size_t kMostNamed = 16;
  Notices& all = notices();
  const std::scoped_lock guard(all.mutex);
  if (all.blocks.size() >= kMostNamed && !all.blocks.contains({array, mode}))
    array = "further arrays";
  ++all.blocks[{std::move(array), mode}];
  all.has_any = true;
}

}  // namespace

void Repairs::note_rebuilt(const std::string& name, const ArrayRecord& array,
                           std::uint64_t offset) {
  const std::scoped_lock guard(mutex_);
  if (mode_ == Mode::write) {
    waiting_[array.id].insert(offset);
    has_waiting_ = true;
  }
  if (!unhealed_.insert(array.data_offset + offset).second) return;
  add_notice(fmt::format("array {} in {}", quote(name), quote(devices_.own(array.device()).name())),
             mode_);
}

void Repairs::note_healed(std::uint64_t offset) {
  const std::scoped_lock guard(mutex_);
  unhealed_.erase(offset);
  Medium& medium = devices_.own(device_of(offset));
  StoredRepairs stored{.count = load_repairs(medium, uuid_) + 1};
  stored.checksum = stored.checksum_with(uuid_);
  alignas(kBlockBytes) Page page{};
  std::memcpy(page.data(), &stored, sizeof stored);
  // In turns, so that a torn write loses only this one.
  const Extent place{kRepairRecordOffsets[stored.count % 2], kBlockBytes};
  try {
    medium.reserve(place);
    medium.write_bulk(std::array{IoPiece{place.offset, page}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the repair matters more than its count
  }
}

Repairs::Waiting Repairs::take_waiting() {
  const std::scoped_lock guard(mutex_);
  has_waiting_ = false;
  return std::exchange(waiting_, {});
}

std::uint64_t Repairs::count_on(unsigned device) const {
  const std::scoped_lock guard(mutex_);
  return load_repairs(devices_.own(device), uuid_) +
         std::distance(unhealed_.lower_bound(start_of_device(device)),
                       unhealed_.lower_bound(start_of_device(device + 1)));
}

std::vector<std::string> take_repair_notices() {
  Notices& all = notices();
  if (!all.has_any) return {};
  const std::scoped_lock guard(all.mutex);
  all.has_any = false;
  std::vector<std::string> texts;
  for (const auto& [array, count] : std::exchange(all.blocks, {})) {
    texts.push_back(fmt::format(
        "rebuilt {} damaged block{} of {}; the device may be failing{}", count,
        count == 1 ? "" : "s", array.first,
        array.second == Mode::read ? ", and `pmgpu check --repair` makes the repair durable" : ""));
  }
  return texts;
}

}  // namespace pmgpu::detail
