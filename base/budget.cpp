#include "base/budget.hpp"

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

Budget::Budget(std::string kind, std::uint64_t limit)
    : kind_(std::move(kind)),
      limit_(limit),
      used_(std::make_shared<std::atomic<std::uint64_t>>(0)),
      used_by_all_(std::make_shared<std::atomic<std::uint64_t>>(0)) {}

Budget Budget::of_free_memory(std::string kind, std::uint64_t limit) {
  Budget budget(std::move(kind), limit);
  budget.is_named_ = false;
  return budget;
}

std::string Budget::advice() const {
  if (is_named_) return "raise it";
  return fmt::format("it follows the free {} memory, so free some, or else raise it", kind_);
}

Budget Budget::open_account(std::uint64_t limit) const {
  Budget account(kind_, limit);
  account.used_by_all_ = used_by_all_;
  return account;
}

Budget::Charge Budget::try_charge(std::uint64_t bytes) const {
  std::uint64_t before = *used_;
  do {
    if (bytes > limit_ - before) return nullptr;
  } while (!used_->compare_exchange_weak(before, before + bytes));
  *used_by_all_ += bytes;
  return {used_.get(), [account = used_, all = used_by_all_, bytes](const void*) {
            *all -= bytes;
            *account -= bytes;
          }};
}

Budget::Charge Budget::charge(std::uint64_t bytes, std::string_view purpose) const {
  if (Charge taken = try_charge(bytes)) return taken;
  fail(Errc::over_budget, "{} needs {} of {} memory, and {} of the {} budget is left; {}", purpose,
       format_size(bytes), kind_, format_size(left()), format_size(limit_), advice());
}

}  // namespace pmgpu::detail
