#include "store/in_place/edit_memory.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "base/checksum/digest.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

/// Others may be storing to the block's other words meanwhile, by design. No word is torn.
__attribute__((no_sanitize("thread"))) void copy_live_block(const std::byte* source,
                                                            std::byte* target) {
  const auto* const from = reinterpret_cast<const volatile std::uint64_t*>(source);
  auto* const to = reinterpret_cast<std::uint64_t*>(target);
  for (std::size_t i = 0; i < kBlockBytes / sizeof *to; ++i) to[i] = from[i];
}

/// It writes the blocks that have changed in its mapping to the copies of its array.
class CopyMemory final : public EditMemory {
 public:
  enum class Filled : bool { already, from_the_array };

  CopyMemory(std::shared_ptr<Store> owner, const ArrayRecord& array, Extent extent,
             std::shared_ptr<Mapping> copy, Filled filled)
      : EditMemory(std::move(owner), array, extent, std::move(copy)),
        written_(extent.bytes / kBlockBytes),
        in_flight_(written_.size()) {
    store().for_each_present_copy(array, [&](Medium& target, const ArrayRecord& own) {
      targets_.emplace_back(&target, own.data_offset);
    });
    parallel_for(extent.bytes, kShareBytes, [&](std::uint64_t begin, std::uint64_t end) {
      const Extent share{extent.offset + begin, end - begin};
      if (filled == Filled::from_the_array)
        medium().read_bulk(back_to_back(std::array{array.on_medium(share)}, at(share.offset)));
      for (std::uint64_t offset = share.offset; offset < share.end(); offset += kBlockBytes) {
        written_[index_of(offset)] = digest_block(key_, at(offset));
      }
    });
  }

  [[nodiscard]] bool writes_blocks() const override { return true; }
  [[nodiscard]] Backing backing() const override { return Backing::copy; }

 private:
  static constexpr std::uint64_t kShareBytes = 4_MiB;

  [[nodiscard]] std::uint64_t index_of(std::uint64_t offset) const {
    return (offset - blocks().offset) / kBlockBytes;
  }

  std::uint64_t hand_over(std::span<const Extent> parts) override {
    std::vector<std::uint64_t> wanted;
    for (const Extent part : parts) {
      for (auto at = round_down(part.offset, kBlockBytes); at < part.end(); at += kBlockBytes) {
        wanted.push_back(index_of(at));
      }
    }
    std::sort(wanted.begin(), wanted.end());
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    std::atomic<std::uint64_t> bytes{0};
    parallel_for(wanted.size(), kShareBytes / kBlockBytes,
                 [&](std::uint64_t from, std::uint64_t to) {
                   const auto share = std::span(wanted).subspan(from, to - from);
                   const std::shared_ptr<void> claimed = claim(share);
                   bytes += write_changed(share);
                 });
    return bytes;
  }

  /// With two writes of one block in flight, the older could land last.
  std::shared_ptr<void> claim(std::span<const std::uint64_t> indices) {
    std::unique_lock lock(mutex_);
    const auto all_landed = [&] {
      return std::none_of(indices.begin(), indices.end(),
                          [&](std::uint64_t index) { return in_flight_[index]; });
    };
    while (!landed_.wait_for(lock, kLookForFailure, all_landed)) store().require_sound();
    for (const std::uint64_t index : indices) in_flight_[index] = true;
    lock.unlock();
    return {this, [this, indices](void*) {
              const std::scoped_lock guard(mutex_);
              for (const std::uint64_t index : indices) in_flight_[index] = false;
              landed_.notify_all();
            }};
  }

  // Each block is frozen first, so that its digest is that of the very bytes that are written.
  std::uint64_t write_changed(std::span<const std::uint64_t> indices) {
    const auto frozen = Mapping::scratch(indices.size() * kBlockBytes);
    std::byte* const start = frozen->bytes().data();
    std::vector<Extent> runs;
    std::vector<std::pair<std::uint64_t, Digest>> changed;
    for (const std::uint64_t index : indices) {
      const std::uint64_t offset = blocks().offset + (index * kBlockBytes);
      std::byte* const block = start + (changed.size() * kBlockBytes);
      copy_live_block(at(offset), block);
      const Digest digest = digest_block(key_, block);
      if (digest == written_[index]) continue;
      written_[index] = {};  // a write that fails leaves the block unknown
      changed.emplace_back(index, digest);
      add_run(runs, {offset, kBlockBytes});
    }
    for (const auto& [target, first] : targets_) {
      std::vector<IoPiece> pieces = back_to_back(runs, start);
      for (IoPiece& piece : pieces) piece.offset += first;
      if (!pieces.empty()) target->write_bulk(pieces);
    }
    for (const auto& [index, digest] : changed) written_[index] = digest;
    return changed.size() * kBlockBytes;
  }

  const lanes::LaneKey key_ = lanes::make_key(draw_digest_seed());
  std::vector<std::pair<Medium*, std::uint64_t>> targets_;  // with the offset of the data there
  std::vector<Digest> written_;  // of what the medium has; each is guarded by its block's claim
  std::mutex mutex_;             // guards the rest
  std::condition_variable landed_;
  std::vector<bool> in_flight_;
};

class MediumMemory final : public EditMemory {
 public:
  MediumMemory(const std::shared_ptr<Store>& owner, const ArrayRecord& array, Extent extent,
               const std::shared_ptr<Mapping>& own)
      : EditMemory(owner, array, extent, own) {
    const DeviceMask others =
        (array.devices() & owner->devices().present()) - DeviceMask::of(array.device());
    if (others)
      replicas_.emplace(owner, array.only_on(others), extent, own, CopyMemory::Filled::already);
  }

  [[nodiscard]] Backing backing() const override { return Backing::medium; }
  [[nodiscard]] bool writes_blocks() const override { return replicas_.has_value(); }

 private:
  std::uint64_t hand_over(std::span<const Extent> parts) override {
    thread_local std::vector<Extent> in_mapping;
    in_mapping.assign(parts.begin(), parts.end());
    for (Extent& part : in_mapping) part.offset -= blocks().offset;
    medium().flush_mapped(*mapping(), data_offset() + blocks().offset, in_mapping);
    if (replicas_) replicas_->write_back(parts);
    return total_bytes(in_mapping);
  }

  std::optional<CopyMemory> replicas_;
};

}  // namespace

std::shared_ptr<EditMemory> EditMemory::on_medium(const std::shared_ptr<Store>& store,
                                                  const ArrayRecord& array, Extent blocks,
                                                  const std::shared_ptr<Mapping>& mapping) {
  return std::make_shared<MediumMemory>(store, array, blocks, mapping);
}

std::shared_ptr<EditMemory> EditMemory::as_copy(std::shared_ptr<Store> store,
                                                const ArrayRecord& array, Extent blocks,
                                                std::shared_ptr<Mapping> mapping) {
  return std::make_shared<CopyMemory>(std::move(store), array, blocks, std::move(mapping),
                                      CopyMemory::Filled::from_the_array);
}

std::uint64_t EditMemory::write_back(std::span<const Extent> parts) {
  store_->require_sound();
  // The caller holds the edit's lock, which a signal's handler could need.
  const Interruptible paused(nullptr);
  std::uint64_t bytes = 0;
  store_->or_fail_for_good([&] { bytes = hand_over(parts); });
  return bytes;
}

void EditMemory::apply(const Patches& patches) {
  const std::vector<Extent> shares = patches.shares_of(blocks_);
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    std::vector<Extent> parts;
    // Asking for all lines first lets their misses overlap.
    patches.for_each_in(shares[index], [&](std::uint64_t offset, std::span<const std::byte> bytes) {
      __builtin_prefetch(at(offset), 1);
      add_run(parts, {offset, bytes.size()});
    });
    patches.for_each_in(shares[index], [&](std::uint64_t offset, std::span<const std::byte> bytes) {
      std::memcpy(at(offset), bytes.data(), bytes.size());
    });
    write_back(parts);
  });
}

}  // namespace pmgpu::detail
