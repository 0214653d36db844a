#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <pmgpu/medium.hpp>

#include "base/os/file.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Advisory locks on byte ranges, held until this object or its process ends.
class RangeLocks {
 public:
  RangeLocks() = default;
  RangeLocks(const RangeLocks&) = delete;
  RangeLocks& operator=(const RangeLocks&) = delete;
  virtual ~RangeLocks() = default;

  /// Shared for Mode::read, exclusive for Mode::write. Never waits.
  [[nodiscard]] virtual bool try_lock(Extent range, Mode mode) const = 0;
  /// A lock that cannot be released just lasts as long as this object.
  virtual void unlock(Extent range) const noexcept = 0;
  /// One range that someone else has locked, and that would refuse this lock on `range`.
  [[nodiscard]] std::optional<Extent> held_by_others(Extent range, Mode mode = Mode::write) const {
    return find_obstacle(range, mode);
  }
  /// A child that is forked while the result lives gets shared locks of its own on `ranges`, until
  /// it ends or runs another program. The result must not outlive this object.
  [[nodiscard]] virtual std::shared_ptr<const void> pass_to_children(
      std::vector<Extent> ranges) const = 0;
  /// True in a forked child.
  [[nodiscard]] virtual bool lost() const = 0;

 private:
  [[nodiscard]] virtual std::optional<Extent> find_obstacle(Extent range, Mode mode) const = 0;
};

/// Those of one file. They sit on a descriptor of their own that is never mapped and that a forked
/// child closes: a mapping or a child would otherwise keep them alive past their owner. For the
/// same reason it holds a writer's exclusive claim on a block device.
class FileLocks final : public RangeLocks {
 public:
  /// A writer of a block device that is claimed waits a second, and then throws Errc::busy.
  FileLocks(const File& file, Mode mode);
  ~FileLocks() override;

  [[nodiscard]] bool try_lock(Extent range, Mode mode) const override;
  void unlock(Extent range) const noexcept override;
  [[nodiscard]] std::shared_ptr<const void> pass_to_children(
      std::vector<Extent> ranges) const override;
  [[nodiscard]] bool lost() const override { return descriptor_ < 0; }

 private:
  [[nodiscard]] std::optional<Extent> find_obstacle(Extent range, Mode mode) const override;
  static void close_all_in_child();

  std::string name_;
  int descriptor_ = -1;
};

}  // namespace pmgpu::detail
