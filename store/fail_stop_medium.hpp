#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/medium/medium.hpp"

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

/// A handle's medium, which it stops writing to once it cannot tell what is durable. Any thread may
/// call it.
class FailStopMedium : public FailStop {
 public:
  FailStopMedium(std::unique_ptr<Medium> medium, Mode mode)
      : medium_(std::move(medium)), mode_(mode) {}

  [[nodiscard]] const std::string& name() const { return medium_->name(); }
  [[nodiscard]] Mode mode() const { return mode_; }
  /// Throws in a forked child, where no lock protects what would be read or written.
  [[nodiscard]] Medium& medium() const;
  [[nodiscard]] bool is_inherited() const { return medium_->locks().lost(); }

  /// It is asked before each commit, for as long as it lives.
  void listen_to(std::weak_ptr<const FailureSource> source);
  /// Throws the cause of a failure, if there is one, and in a forked child.
  void require_sound() const;
  /// Throws Errc::read_only for a reader, and after a failure.
  void require_writable() const;
  /// It does not succeed after a failure.
  void sync();

 private:
  const std::unique_ptr<Medium> medium_;
  const Mode mode_;
  std::timed_mutex syncing_;
  mutable std::mutex listening_;  // guards the rest
  std::vector<std::weak_ptr<const FailureSource>> sources_;
};

}  // namespace pmgpu::detail
