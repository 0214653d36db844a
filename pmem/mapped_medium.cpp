#include "pmem/mapped_medium.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "base/medium/file_backed_medium.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"
#include "pmem/pmem2_mapping.hpp"

namespace pmgpu::detail {
namespace {

class MappedMedium final : public FileBackedMedium {
 public:
  MappedMedium(File opened, Mode mode, MappedTarget target)
      : FileBackedMedium(std::move(opened), mode), mode_(mode), target_(std::move(target)) {}

  [[nodiscard]] MediumKind kind() const override { return target_.kind; }

  Durability durability() override {
    if (kind() == MediumKind::memory || !target_.suits_libpmem2) return Durability::none;
    if (std::getenv("PMEM2_FORCE_GRANULARITY") != nullptr) return Durability::unknown;
    return whole_through(1).durability;
  }

  [[nodiscard]] std::uint64_t size() const override {
    return resizable() ? file().size() : target_.device_size;
  }

  [[nodiscard]] std::uint64_t size_unit() const override {
    return std::max(FileBackedMedium::size_unit(), target_.alignment);
  }

  void resize(std::uint64_t size) override {
    const std::scoped_lock guard(mutex_);
    if (size < this->size()) whole_ = earlier_ = {};
    // Afterwards, or a sync in between would take the flag without covering the new size.
    const std::shared_ptr<void> mark(nullptr, [&](void*) { metadata_changed_ = true; });
    FileBackedMedium::resize(size);
  }

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    require_no_bad_block(*this, recent_bad_blocks(), {offset, out.size()});
    // A system call reports a newer bad block as an error, where a load would raise SIGBUS.
    if (resizable()) return file().read(offset, out);
    if (out.empty()) return;
    const PersistentMapping all = whole_through(offset + out.size());
    std::memcpy(out.data(), &all.memory->bytes()[offset], out.size());
  }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    replace_bad_blocks({offset, bytes.size()});
    const PersistentMapping all = whole_through(offset + bytes.size());
    std::byte* target = &all.memory->bytes()[offset];
    // One call is quicker than a fault for each page.
    if (bytes.size() >= 1_MiB) {
      const Interruptible paused(nullptr);  // this may be part of a commit
      populate_pages(pages_around({target, bytes.size()}), Mode::write);
    }
    if (all.copy_and_persist != nullptr) {
      all.copy_and_persist(target, bytes.data(), bytes.size(), 0);
    } else {
      std::memcpy(target, bytes.data(), bytes.size());
    }
  }

  void flush(Extent extent) override {
    const PersistentMapping all = whole_through(extent.end());
    if (all.persist == nullptr) return;
    const auto persist = [&](Extent part) {
      parallel_for(part.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
        all.persist(&all.memory->bytes()[part.offset + begin], end - begin);
      });
    };
    for (const Extent bad : recent_bad_blocks().runs) {
      if (bad.overlap(extent).bytes == 0) continue;
      persist(extent.without(bad)[0]);
      extent = extent.without(bad)[1];
    }
    persist(extent);
  }

  void flush_mapped(const Mapping& mapping, std::uint64_t /*offset*/,
                    std::span<const Extent> parts) override {
    const auto flush_lines = flush_lines_.load();
    if (flush_lines == nullptr) return;
    for (const Extent part : parts) flush_lines(&mapping.bytes()[part.offset], part.bytes);
    drain_.load()();
  }

  bool stores_need_flush() override {
    const Durability found = whole_through(1).durability;
    return found == Durability::cache_flush ||
           (found == Durability::sync && kind() == MediumKind::fsdax);
  }

  void sync() override {
    if (kind() != MediumKind::fsdax) return;
    // write() and flush() have drained. That leaves the file's size, and everything if the file
    // system refused MAP_SYNC.
    if (metadata_changed_.exchange(false) || whole_through(1).persist == nullptr) file().sync();
  }

  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    require_no_bad_block(*this, bad_blocks(), extent);
    auto mapping = map_extent(extent, mode).memory;
    if (mode == Mode::read) {
      // A mapping can outlive its medium, but is attached only while that is open.
      mapping->allow_writable_twin([this, extent] {
        return Mapping::of_file(file().reopen(O_RDWR), extent, Mode::write, target_.alignment);
      });
    }
    return mapping;
  }

  std::shared_ptr<Mapping> view(Extent extent) override {
    require_no_bad_block(*this, recent_bad_blocks(), extent);
    auto all = whole_through(extent.end()).memory;
    return std::make_shared<Mapping>(all->bytes().subspan(extent.offset, extent.bytes), mode_,
                                     [all] {});
  }

  BadBlocks bad_blocks() override { return bad_blocks_within(0); }

  std::optional<ShutdownCount> shutdown_count() override {
    return target_.health ? target_.health->shutdown_count() : std::nullopt;
  }

  void deep_flush(Extent extent) override { whole_through(extent.end()).deep_flush(extent); }

 private:
  [[nodiscard]] std::uint64_t map_alignment() const override { return target_.alignment; }

  /// For calls that are too frequent to ask the kernel each time.
  BadBlocks recent_bad_blocks() { return bad_blocks_within(1); }

  BadBlocks bad_blocks_within(double seconds) {
    if (!target_.health)
      return {.unlisted = kind() == MediumKind::devdax && !target_.suits_libpmem2};
    const std::scoped_lock guard(health_mutex_);
    if (!since_lookup_ || since_lookup_->seconds() >= seconds) {
      bad_blocks_ = target_.health->bad_blocks(file());
      since_lookup_.emplace();
    }
    return bad_blocks_;
  }

  void replace_bad_blocks(Extent written) {
    if (!recent_bad_blocks().first_in(written)) return;
    for (const Extent bad : bad_blocks().runs) {
      const Extent blocks = bad.overlap(written);
      if (blocks.bytes > 0 && blocks == blocks.widened(kBlockBytes)) {
        target_.health->replace(file(), blocks);
        metadata_changed_ = true;
      }
    }
    require_no_bad_block(*this, bad_blocks(), written);
  }

  PersistentMapping map_extent(Extent extent, Mode mode) {
    if (!target_.suits_libpmem2) {
      return {.memory = Mapping::of_file(file(), extent, mode, target_.alignment)};
    }
    PersistentMapping mapped = map_with_libpmem2(file(), extent, mode, target_.alignment);
    if (mapped.flush != nullptr) {
      drain_ = mapped.drain;
      flush_lines_ = mapped.flush;
    }
    return mapped;
  }

  /// The medium from its start, at least `end` bytes of it. The copy keeps it mapped across a
  /// resize.
  PersistentMapping whole_through(std::uint64_t end) {
    const auto bytes_of = [](const PersistentMapping& each) {
      return each.memory ? each.memory->bytes().size() : 0;
    };
    const std::scoped_lock guard(mutex_);
    if (bytes_of(earlier_) >= end && earlier_.memory) return earlier_;
    if (!whole_.memory || bytes_of(whole_) < end) {
      const std::uint64_t mappable = round_down(size(), target_.alignment);
      if (mappable < end) fail(Errc::damaged, "{} is cut short before byte {}", quote(name()), end);
      if (bytes_of(whole_) / 2 >= bytes_of(earlier_)) earlier_ = whole_;
      whole_ = map_extent({0, mappable}, mode_);
    }
    return whole_;
  }

  Mode mode_;
  MappedTarget target_;
  // True at first, since an earlier writer may have been killed between resizing and syncing.
  std::atomic<bool> metadata_changed_{true};
  // The same for every mapping. Threads that a kernel waits for take no lock to get them.
  std::atomic<decltype(PersistentMapping::flush)> flush_lines_{nullptr};
  std::atomic<decltype(PersistentMapping::drain)> drain_{nullptr};
  std::mutex mutex_;
  PersistentMapping whole_;  // guarded by mutex_, as is the next
  // From before the medium grew, since a new mapping would fault in all its pages again.
  PersistentMapping earlier_;
  std::mutex health_mutex_;  // guards these two
  BadBlocks bad_blocks_;
  std::optional<Stopwatch> since_lookup_;
};

}  // namespace

std::unique_ptr<Medium> make_mapped_medium(File file, Mode mode, const MappedTarget& target) {
  return std::make_unique<MappedMedium>(std::move(file), mode, target);
}

}  // namespace pmgpu::detail
