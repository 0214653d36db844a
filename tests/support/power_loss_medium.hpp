#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <vector>

#include "base/medium.hpp"

namespace pmgpu::test {

using Image = std::vector<std::byte>;

/// What a power cut would leave of a medium. It outlives the process that the medium stands for.
struct DurableState {
  Image image;
  /// Called before each sync takes effect, with all that the medium shows by then. It may throw, as
  /// a failing sync does. Returning false makes the sync do nothing.
  std::function<bool(const Image& live)> at_sync;
  bool fail_writes = false;
  /// False is a page cache, which takes the pages of a failed sync for clean.
  bool flushing_works = true;
};

/// Passes everything on, and keeps a durable image that only written or flushed bytes reach, and
/// only through a completed sync. Like a CPU's flushes, those of an earlier process are forgotten.
class PowerLossMedium final : public detail::Medium {
 public:
  PowerLossMedium(std::unique_ptr<Medium> inner, DurableState& durable)
      : inner_(std::move(inner)), durable_(durable) {}

  [[nodiscard]] const std::string& name() const override { return inner_->name(); }
  [[nodiscard]] MediumKind kind() const override { return inner_->kind(); }
  Durability durability() override { return inner_->durability(); }
  [[nodiscard]] const detail::RangeLocks& locks() const override { return inner_->locks(); }
  [[nodiscard]] std::uint64_t size() const override { return inner_->size(); }
  [[nodiscard]] std::uint64_t size_unit() const override { return inner_->size_unit(); }
  void resize(std::uint64_t size) override { inner_->resize(size); }
  void reserve(detail::Extent extent) override { inner_->reserve(extent); }
  void read(std::uint64_t offset, std::span<std::byte> out) override { inner_->read(offset, out); }
  std::shared_ptr<detail::Mapping> map(detail::Extent extent, Mode mode) override {
    return inner_->map(extent, mode);
  }

  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    if (durable_.fail_writes) throw Error(Errc::io, "injected write failure");
    inner_->write(offset, bytes);
    add_pending({offset, bytes.size()});
  }

  void flush(detail::Extent extent) override {
    if (durable_.flushing_works) add_pending(extent);
  }

  void sync() override {
    Image live(size());
    read(0, live);
    if (durable_.at_sync && !durable_.at_sync(live)) return;
    durable_.image.resize(live.size());
    for (const detail::Extent extent : std::exchange(pending_, {})) {
      for (auto at = extent.offset; at < std::min<std::uint64_t>(extent.end(), live.size()); ++at) {
        durable_.image[at] = live[at];
      }
    }
  }

 private:
  void add_pending(detail::Extent extent) {
    const std::scoped_lock guard(mutex_);
    pending_.push_back(extent);
  }

  std::unique_ptr<Medium> inner_;
  DurableState& durable_;
  std::mutex mutex_;
  std::vector<detail::Extent> pending_;
};

}  // namespace pmgpu::test
