#include "pmem/mapped_medium.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "base/file_backed_medium.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "pmem/pmem2_mapping.hpp"

namespace pmgpu::detail {
namespace {

class MappedMedium final : public FileBackedMedium {
 public:
  MappedMedium(File opened, Mode mode, const MappedTarget& target)
      : FileBackedMedium(std::move(opened), mode), mode_(mode), target_(target) {}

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
    whole_ = {};
    // Afterwards, or a sync in between would take the flag without covering the new size.
    const std::shared_ptr<void> mark(nullptr, [&](void*) { metadata_changed_ = true; });
    FileBackedMedium::resize(size);
  }

  void read(std::uint64_t offset, std::span<std::byte> out) override {
    // A system call reports a bad block as an error, where a load would raise SIGBUS.
    if (resizable()) return file().read(offset, out);
    if (out.empty()) return;
    const PersistentMapping all = whole_through(offset + out.size());
    std::memcpy(out.data(), &all.memory->bytes()[offset], out.size());
  }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    const PersistentMapping all = whole_through(offset + bytes.size());
    std::byte* target = &all.memory->bytes()[offset];
    if (all.copy_and_persist != nullptr) {
      all.copy_and_persist(target, bytes.data(), bytes.size(), 0);
    } else {
      std::memcpy(target, bytes.data(), bytes.size());
    }
  }

  void flush(Extent extent) override {
    const PersistentMapping all = whole_through(extent.end());
    if (all.persist == nullptr) return;
    parallel_for(extent.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      all.persist(&all.memory->bytes()[extent.offset + begin], end - begin);
    });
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
    return map_extent(extent, mode).memory;
  }

  std::shared_ptr<Mapping> view(Extent extent) override {
    auto all = whole_through(extent.end()).memory;
    return std::make_shared<Mapping>(all->bytes().subspan(extent.offset, extent.bytes), mode_,
                                     [all] {});
  }

 private:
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

  /// The whole medium, at least `end` bytes of it. The copy keeps it mapped across a resize.
  PersistentMapping whole_through(std::uint64_t end) {
    const std::scoped_lock guard(mutex_);
    if (!whole_.memory || whole_.memory->bytes().size() < end) {
      const std::uint64_t mappable = round_down(size(), target_.alignment);
      if (mappable < end) fail(Errc::damaged, "{} is cut short before byte {}", quote(name()), end);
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
  PersistentMapping whole_;  // guarded by mutex_
};

}  // namespace

std::unique_ptr<Medium> make_mapped_medium(File file, Mode mode, const MappedTarget& target) {
  return std::make_unique<MappedMedium>(std::move(file), mode, target);
}

}  // namespace pmgpu::detail
