#include "access/paths/staging_buffer.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

class PinnedBuffer final : public StagingBuffer {
 public:
  PinnedBuffer(std::byte* host, Address buffer, std::unique_ptr<Copier> copier)
      : StagingBuffer(std::move(buffer), std::move(copier)), host_(host) {}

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

PoolShape shape_pool(const Budget& budget, std::uint64_t unit) {
  constexpr std::uint64_t kMostBuffers = 16;
  static_assert(kLargestStagingBuffer <= Copier::kMostSums * kBlockBytes);
  constexpr std::uint64_t kUsefulBuffer = 256_KiB;
  const std::uint64_t share = std::min(budget.limit() / 8, budget.left() / 2);
  const std::uint64_t count = std::clamp<std::uint64_t>(share / kUsefulBuffer, 1, kMostBuffers);
  return {static_cast<unsigned>(count),
          std::clamp(round_down(share / count, unit), unit, kLargestStagingBuffer)};
}

std::uint64_t step_bytes(std::uint64_t total, std::uint64_t buffer_bytes) {
  return std::min(buffer_bytes, std::max(round_up(total / 8, kBlockBytes), 1_MiB));
}

StagingBuffers make_staged_buffers(Processor& processor) {
  const auto [count, bytes] = shape_pool(processor.host_budget(), kBlockBytes);
  const PinnedMemory memory = processor.allocate_pinned(count * bytes, "staging it");
  StagingBuffers buffers{.bytes_each = bytes};
  for (std::uint64_t at = 0; at < count * bytes; at += bytes) {
    buffers.all.push_back(std::make_unique<PinnedBuffer>(
        memory.host + at, Address(memory.address, memory.address.get() + at),
        processor.make_copier()));
  }
  return buffers;
}

}  // namespace pmgpu::detail
