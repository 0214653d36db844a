#include "access/paths/staging_buffer.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

class StagedLane final : public Lane {
 public:
  StagedLane(std::byte* host, Address buffer, std::unique_ptr<Copier> copier)
      : Lane(std::move(buffer), std::move(copier)), host_(host) {}

  IoTally load(Medium& medium, std::span<const Extent> extents,
               std::span<std::uint32_t> sums) override {
    const IoTally tally = medium.read_bulk(back_to_back(extents, host_));
    checksum_blocks({host_, sums.size() * kBlockBytes}, sums);
    return tally;
  }

  IoTally store(Medium& medium, Extent extent, std::span<std::uint32_t> sums) override {
    checksum_blocks({host_, extent.bytes}, sums);
    return medium.write_bulk(back_to_back({&extent, 1}, host_));
  }

 private:
  std::byte* host_;
};

}  // namespace

void keep_for_good(const Address& buffer) {
  static std::mutex mutex;
  static auto* const kKept = new std::vector<Address>;
  const std::scoped_lock guard(mutex);
  kKept->push_back(buffer);
}

LaneShape shape_lanes(const Budget& budget, std::uint64_t unit) {
  constexpr std::uint64_t kMostLanes = 16;
  static_assert(kLargestLane <= Copier::kMostSums * kBlockBytes);
  constexpr std::uint64_t kUsefulLane = 256_KiB;
  const std::uint64_t share = std::min(budget.limit() / 8, budget.left() / 2);
  const std::uint64_t count = std::clamp<std::uint64_t>(share / kUsefulLane, 1, kMostLanes);
  return {static_cast<unsigned>(count),
          std::clamp(round_down(share / count, unit), unit, kLargestLane)};
}

std::uint64_t step_bytes(std::uint64_t total, std::uint64_t lane_bytes) {
  return std::min(lane_bytes, std::max(round_up(total / 8, kBlockBytes), 1_MiB));
}

Lanes make_staged_lanes(Processor& processor) {
  const auto [count, bytes] = shape_lanes(processor.host_budget(), kBlockBytes);
  const PinnedMemory memory = processor.allocate_pinned(count * bytes, "staging it");
  Lanes lanes{.bytes_each = bytes};
  for (std::uint64_t at = 0; at < count * bytes; at += bytes) {
    lanes.all.push_back(std::make_unique<StagedLane>(
        memory.host + at, Address(memory.address, memory.address.get() + at),
        processor.make_copier()));
  }
  return lanes;
}

}  // namespace pmgpu::detail
