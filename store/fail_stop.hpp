#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "store/devices/device_set.hpp"

namespace pmgpu::detail {

/// How often a thread that waits for another's I/O looks whether the store has failed.
inline constexpr std::chrono::milliseconds kLookForFailure{100};

/// A failure that lasts. Any thread may call it.
class FailStop {
 public:
  /// The first cause is kept.
  void fail_for_good(const Error& error) noexcept;
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// Null until then.
  [[nodiscard]] const Error* cause() const { return failed_ && cause_ ? &*cause_ : nullptr; }
  /// Runs `call`, whose failure is such a cause.
  template <class Call>
  void or_fail_for_good(const Call& call) {
    try {
      call();
    } catch (const Error& error) {
      fail_for_good(error);
      throw;
    } catch (const std::exception& error) {
      fail_for_good(Error(Errc::io, error.what()));
      throw;
    }
  }

 private:
  std::once_flag failing_;
  std::optional<Error> cause_;  // set before failed_
  std::atomic<bool> failed_{false};
};

/// Something that fails where no host thread sees it, such as a kernel.
class FailureSource {
 public:
  FailureSource() = default;
  FailureSource(const FailureSource&) = delete;
  FailureSource& operator=(const FailureSource&) = delete;
  virtual ~FailureSource() = default;

  /// Passes a failure on to FailStop::fail_for_good.
  virtual void report_failure() const noexcept = 0;
};

/// A handle's devices, which it stops writing to once it cannot tell what is durable. Any thread
/// may call it.
class FailStopDevices : public FailStop {
 public:
  FailStopDevices(std::unique_ptr<DeviceSet> devices, Mode mode)
      : devices_(std::move(devices)), mode_(mode) {}

  [[nodiscard]] const std::string& name() const { return devices_->name(); }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool is_inherited() const { return devices_->locks().lost(); }
  /// Throws in a forked child, where no lock protects what would be read or written.
  void require_own_process() const;
  // These require that too.
  [[nodiscard]] DeviceSet& devices() const;
  [[nodiscard]] const RangeLocks& locks() const { return devices().locks(); }
  /// As DeviceSet::medium_at().
  [[nodiscard]] Medium& medium_at(std::uint64_t offset) const {
    return devices().medium_at(offset);
  }
  /// That of its leading copy.
  [[nodiscard]] Medium& medium_of(const ArrayRecord& array) const {
    return medium_at(array.data_offset);
  }

  /// Calls `visit(medium, record)` for each copy that is present, with a record that has no other.
  void for_each_present_copy(const ArrayRecord& array, const auto& visit) const {
    for_each_copy(array, devices().present(),
                  [&](const ArrayRecord& copy) { visit(devices_->medium(copy.device()), copy); });
  }
  /// For choosing a copy, which a forked child may do.
  [[nodiscard]] const DeviceSet& known_devices() const { return *devices_; }

  /// It is asked before each commit, for as long as it lives.
  void listen_to(std::weak_ptr<const FailureSource> source);
  /// Throws the cause of a failure, if there is one, and in a forked child.
  void require_sound() const;
  /// Throws Errc::read_only for a reader, and after a failure.
  void require_writable() const;
  /// Those of `devices` that are present, side by side. It does not succeed after a failure.
  void sync(DeviceMask devices = DeviceMask::all());

 private:
  void sync_one(unsigned device);

  const std::unique_ptr<DeviceSet> devices_;
  const Mode mode_;
  mutable std::mutex listening_;  // guards the rest
  std::vector<std::weak_ptr<const FailureSource>> sources_;
};

}  // namespace pmgpu::detail
