#include "base/budget.hpp"

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

Budget::Budget(std::string kind, std::uint64_t limit)
    : kind_(std::move(kind)),
      limit_(limit),
      used_(std::make_shared<std::atomic<std::uint64_t>>(0)),
      used_by_all_(std::make_shared<std::atomic<std::uint64_t>>(0)) {}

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
  fail(Errc::over_budget, "{} needs {} of {} memory, and {} of the {} budget is left; raise it",
       purpose, format_size(bytes), kind_, format_size(left()), format_size(limit_));
}

}  // namespace pmgpu::detail
