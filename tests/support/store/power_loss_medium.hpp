#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/medium/medium.hpp"

namespace pmgpu::test {

using Image = std::vector<std::byte>;

/// What a power cut would leave of a medium. It outlives the process that the medium stands for.
struct DurableState {
  Image image;
  /// Called before each sync takes effect, with all that the medium shows by then, while no write
  /// or flush can complete. It may throw, as a failing sync does, or wait, as a stalled one does.
  std::function<void(const Image& live)> at_sync;
  /// Asked about each flush and sync that would make new bytes durable. False drops it.
  std::function<bool()> takes_effect;
  std::optional<Errc> fail_writes;
  /// False is a page cache, which takes the pages of a failed sync for clean.
  bool flushing_works = true;
  /// A reader has the cache's pages mapped, so that they cannot be dropped and are written again.
  bool cache_is_mapped = false;
  /// A file, which cannot be mapped for writing; otherwise PMem whose lines need flushing.
  bool is_disk = false;
  bool is_full = false;
  /// In place of that of the medium, which is usually memory.
  std::optional<Durability> durability;
  std::uint64_t syncs = 0;
  std::atomic<std::uint64_t> bytes_written{0};
  std::atomic<int> open_media{0};
};

/// Passes everything on, and keeps a durable image that only written or flushed bytes reach, as
/// they were then, and only through a completed sync. Like a CPU's flushes, those of an earlier
/// process are forgotten.
class PowerLossMedium final : public detail::Medium {
 public:
  PowerLossMedium(std::unique_ptr<Medium> inner, DurableState& durable)
      : inner_(std::move(inner)), durable_(durable) {
    ++durable_.open_media;
  }
  ~PowerLossMedium() override {
    inner_.reset();
    --durable_.open_media;
  }

  [[nodiscard]] const std::string& name() const override { return inner_->name(); }
  [[nodiscard]] MediumKind kind() const override {
    return durable_.is_disk ? MediumKind::file : inner_->kind();
  }
  Durability durability() override { return durable_.durability.value_or(inner_->durability()); }
  [[nodiscard]] const detail::RangeLocks& locks() const override { return inner_->locks(); }
  [[nodiscard]] std::unique_ptr<detail::RangeLocks> open_more_locks() const override {
    return inner_->open_more_locks();
  }
  void cut_off(const detail::Mapping& mapping, detail::Extent extent,
               detail::OnStore on_store) override {
    inner_->cut_off(mapping, extent, on_store);
  }
  [[nodiscard]] std::uint64_t size() const override { return inner_->size(); }
  [[nodiscard]] std::uint64_t size_unit() const override { return inner_->size_unit(); }
  void resize(std::uint64_t size) override {
    if (durable_.is_full && size > inner_->size()) throw Error(Errc::no_space, "the disk is full");
    inner_->resize(size);
  }
  void reserve(detail::Extent extent) override { inner_->reserve(extent); }
  void read(std::uint64_t offset, std::span<std::byte> out) override { inner_->read(offset, out); }
  std::shared_ptr<detail::Mapping> map(detail::Extent extent, Mode mode) override {
    return inner_->map(extent, mode);
  }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    durable_.bytes_written += bytes.size();
    const std::scoped_lock guard(mutex_);
    if (durable_.fail_writes) throw Error(*durable_.fail_writes, "injected write failure");
    inner_->write(offset, bytes);
    pending_.push_back({offset, {bytes.begin(), bytes.end()}});
  }

  void flush(detail::Extent extent) override {
    const std::scoped_lock guard(mutex_);
    if (!durable_.flushing_works) return;
    Pending flushed{extent.offset, Image(extent.bytes)};
    read(extent.offset, flushed.bytes);
    if (!is_news(flushed) || takes_effect()) pending_.push_back(std::move(flushed));
  }

  bool drop_cache(detail::Extent extent) override {
    if (!durable_.cache_is_mapped) return false;
    Image cached(extent.bytes);
    read(extent.offset, cached);
    write(extent.offset, cached);
    return true;
  }

  void sync() override {
    const std::scoped_lock guard(mutex_);
    ++durable_.syncs;
    if (durable_.at_sync) {
      Image live(size());
      read(0, live);
      durable_.at_sync(live);
    }
    const bool has_news = std::any_of(pending_.begin(), pending_.end(),
                                      [&](const Pending& each) { return is_news(each); });
    // Two syncs with no write between them are one barrier, and are dropped together.
    if (has_news && (pending_.size() == pending_at_drop_ || !takes_effect())) {
      pending_at_drop_ = pending_.size();
      return;
    }
    pending_at_drop_ = 0;
    const std::uint64_t new_size = size();
    for (const auto& [offset, bytes] : std::exchange(pending_, {})) {
      durable_.image.resize(std::max(durable_.image.size(), offset + bytes.size()));
      std::copy(bytes.begin(), bytes.end(), durable_.image.data() + offset);
    }
    durable_.image.resize(new_size);
  }

 private:
  struct Pending {
    std::uint64_t offset;
    Image bytes;
  };

  [[nodiscard]] bool is_news(const Pending& pending) const {
    return pending.offset + pending.bytes.size() > durable_.image.size() ||
           !std::equal(pending.bytes.begin(), pending.bytes.end(), &durable_.image[pending.offset]);
  }
  [[nodiscard]] bool takes_effect() const {
    return !durable_.takes_effect || durable_.takes_effect();
  }

  std::unique_ptr<Medium> inner_;
  DurableState& durable_;
  std::mutex mutex_;  // guards the durable state too
  std::vector<Pending> pending_;
  std::size_t pending_at_drop_ = 0;
};

}  // namespace pmgpu::test
