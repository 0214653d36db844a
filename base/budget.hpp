#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace pmgpu::detail {

/// A limit on one kind of memory. Copies share the account; any thread may charge it.
class Budget {
 public:
  /// Gives the bytes back when its last copy is gone.
  using Charge = std::shared_ptr<const void>;

  /// `kind` is "host" or "GPU", for messages.
  Budget(std::string kind, std::uint64_t limit);
  /// For a limit that nobody has named: a part of the memory that was free.
  static Budget of_free_memory(std::string kind, std::uint64_t limit);

  /// Another account in the same budget. Each is held to its limit alone, so that none fails for
  /// what another holds; they feel each other only in spare().
  [[nodiscard]] Budget open_account(std::uint64_t limit) const;

  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  [[nodiscard]] std::uint64_t used() const { return *used_; }
  [[nodiscard]] std::uint64_t left() const { return limit_ - used(); }
  /// What a cache should take: left(), less what the other accounts hold, but at least half of it.
  [[nodiscard]] std::uint64_t spare() const {
    return std::max(limit_ - std::min(limit_, used_by_all_->load()), left() / 2);
  }

  /// For the end of an error: how to come by more.
  [[nodiscard]] std::string advice() const;

  /// Null if the bytes do not fit.
  [[nodiscard]] Charge try_charge(std::uint64_t bytes) const;
  /// Throws Errc::over_budget, naming `purpose` and the size needed.
  [[nodiscard]] Charge charge(std::uint64_t bytes, std::string_view purpose) const;
  /// The same test, with nothing taken.
  void require(std::uint64_t bytes, std::string_view purpose) const {
    static_cast<void>(charge(bytes, purpose));
  }

 private:
  std::string kind_;
  std::uint64_t limit_;
  bool is_named_ = true;
  std::shared_ptr<std::atomic<std::uint64_t>> used_;
  std::shared_ptr<std::atomic<std::uint64_t>> used_by_all_;
};

}  // namespace pmgpu::detail
