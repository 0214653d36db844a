#include "access/paths/staging_buffer.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

class PinnedBuffer final : public StagingBuffer {
 public:
  PinnedBuffer(std::byte* host, Address buffer, std::unique_ptr<Copier> copier)
      : StagingBuffer(std::move(buffer), std::move(copier)), host_(host) {}

  [[nodiscard]] std::byte* on_host() const override { return host_; }

  IoTally load(Medium& medium, std::span<const Extent> extents,
               std::span<std::uint32_t> sums) override {
    if (!medium.is_on_disk() && !sums.empty()) return load_from_memory(medium, extents, sums);
    const IoTally tally = medium.read_bulk(back_to_back(extents, host_));
    checksum_blocks({host_, sums.size() * kBlockBytes}, sums);
    return tally;
  }

  IoTally store(Medium& medium, Extent extent, std::span<std::uint32_t> sums) override {
    checksum_blocks({host_, extent.bytes}, sums);
    return medium.write_bulk(back_to_back({&extent, 1}, host_));
  }

 private:
  /// Each piece is summed while it is in the core's cache.
  IoTally load_from_memory(Medium& medium, std::span<const Extent> extents,
                           std::span<std::uint32_t> sums) const {
    constexpr std::uint64_t kPieceBytes = 256_KiB;
    for (const auto& [offset, memory] : back_to_back(extents, host_)) {
      for (std::uint64_t at = 0; at < memory.size(); at += kPieceBytes) {
        const IoPiece piece{offset + at,
                            memory.subspan(at, std::min(kPieceBytes, memory.size() - at))};
        medium.read_bulk({&piece, 1});
        checksum_blocks(piece.memory, sums.subspan((piece.memory.data() - host_) / kBlockBytes));
      }
    }
    return {.requests = extents.size()};
  }

  std::byte* host_;
};

}  // namespace

void keep_for_good(const Address& buffer) {
  static std::mutex mutex;
  static auto* const kKept = new std::vector<Address>;
  const std::scoped_lock guard(mutex);
  kKept->push_back(buffer);
}

PoolShape shape_pool(const Budget& budget, std::uint64_t unit, Feed feed) {
  // Those that are filled from memory must all stay in the CPU's shared cache.
  const PoolShape most =
      feed == Feed::disk ? PoolShape{16, kLargestStagingBuffer} : PoolShape{32, 2_MiB};
  static_assert(kLargestStagingBuffer <= Copier::kMostSums * kBlockBytes);
  constexpr std::uint64_t kUsefulBuffer = 256_KiB;
  const std::uint64_t share = std::min(budget.limit() / 8, budget.left() / 2);
  const std::uint64_t count = std::clamp<std::uint64_t>(share / kUsefulBuffer, 1, most.count);
  return {static_cast<unsigned>(count),
          std::clamp(round_down(share / count, unit), unit, most.bytes_each)};
}

std::uint64_t step_bytes(std::uint64_t total, std::uint64_t buffer_bytes) {
  // Each step costs the link as much as a quarter of a MiB, so small buffers are filled.
  if (buffer_bytes <= kLargestStagingBuffer / 2 && total >= 4_MiB) return buffer_bytes;
  return std::min(buffer_bytes, std::max(round_up(total / 8, kBlockBytes), 1_MiB));
}

StagingBuffers make_staged_buffers(Processor& processor, Feed feed) {
  const auto [count, bytes] = shape_pool(processor.host_budget(), kBlockBytes, feed);
  const PinnedMemory memory = processor.allocate_pinned(count * bytes, "staging it");
  // A copy engine pauses between streams, which shows only at the speed of memory.
  const unsigned on_one_stream = feed == Feed::memory ? count : 1;
  StagingBuffers buffers{.bytes_each = bytes, .are_paired = on_one_stream > 1};
  for (std::uint64_t at = 0; at < count * bytes;) {
    for (std::unique_ptr<Copier>& copier : processor.make_copiers(on_one_stream)) {
      buffers.all.push_back(std::make_unique<PinnedBuffer>(
          memory.host + at, Address(memory.address, memory.address.get() + at), std::move(copier)));
      at += bytes;
    }
  }
  return buffers;
}

}  // namespace pmgpu::detail
