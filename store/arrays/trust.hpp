#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

namespace pmgpu::detail {

/// What an open namespace has written or verified so lately that it needs no new check, by array
/// id. Any thread may call it.
class Trust {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::chrono::seconds kLifetime{60};
  /// A batch into a plain array of fewer bytes always verifies, which costs it little.
  static constexpr std::uint64_t kLeastForBatches = std::uint64_t{16} << 20U;

  [[nodiscard]] Time now() const {
    const std::scoped_lock guard(mutex_);
    return clock_();
  }

  /// No byte was last written or verified before `time`.
  void grant(std::uint64_t id, Time time) {
    const std::scoped_lock guard(mutex_);
    std::erase_if(grants_, [&](const auto& entry) { return !lasts(entry.second); });
    grants_[id] = time;
  }

  /// That time, while the trust lasts.
  [[nodiscard]] std::optional<Time> since(std::uint64_t id) const {
    const std::scoped_lock guard(mutex_);
    const auto found = grants_.find(id);
    if (found == grants_.end() || !lasts(found->second)) return std::nullopt;
    return found->second;
  }

  /// Whether what was verified at `time` is still trusted.
  [[nodiscard]] bool covers(Time time) const {
    const std::scoped_lock guard(mutex_);
    return lasts(time);
  }

  /// For when damage is found, which seldom comes alone. It also voids later grants of earlier
  /// times.
  void revoke_all() {
    const std::scoped_lock guard(mutex_);
    revoked_ = clock_();
  }

  void use_clock(std::function<Time()> clock) {
    const std::scoped_lock guard(mutex_);
    clock_ = std::move(clock);
  }

 private:
  [[nodiscard]] bool lasts(Time time) const {
    return time > revoked_ && clock_() - time < kLifetime;
  }

  mutable std::mutex mutex_;  // guards the rest
  std::function<Time()> clock_ = std::chrono::steady_clock::now;
  Time revoked_ = Time::min();
  std::map<std::uint64_t, Time> grants_;
};

}  // namespace pmgpu::detail
