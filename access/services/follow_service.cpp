#include "access/services/follow_service.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/atomics.hpp"

namespace pmgpu::detail {

FollowService::FollowService(const Processor& processor, Log log, std::uint64_t first,
                             std::shared_ptr<Mapping> memory)
    : RingService(processor, {"follow log " + quote(log.name()), "pmgpu-follow"},
                  std::make_shared<FailStop>()),
      log_(std::move(log)),
      first_(first),
      memory_(std::move(memory)),
      state_(*reinterpret_cast<follows::HostState*>(memory_->bytes().data())),
      buffer_(memory_->bytes().subspan(sizeof state_)) {}

Error FollowService::explain(ring::KernelFault /*fault*/, std::uint64_t /*subject*/) const {
  return {Errc::timed_out,
          fmt::format("a kernel gave up waiting for a record of log {}: the medium has stalled, a "
                      "thread has held on to an earlier one, or the kernel did not run on the "
                      "stream that launch() was given",
                      quote(log_.name()))};
}

void FollowService::look_for_end() {
  relaxed::raise(state_.end, std::max(log_.end(), first_) - first_);
}

bool FollowService::feed(std::uint64_t count, RecordView record) {
  if (record.size() > buffer_.size()) {
    fail(Errc::invalid_argument, "record {} of log {} has {} bytes, and its follower's buffer {}",
         first_ + count, quote(log_.name()), record.size(), buffer_.size());
  }
  std::uint64_t start = round_up(position_, 16);
  if ((start % buffer_.size()) + record.size() > buffer_.size())
    start = round_up(start, buffer_.size());
  if (!in_use_.empty() && (in_use_.size() == follows::kRows ||
                           start + record.size() > in_use_.front() + buffer_.size())) {
    return false;
  }
  follows::HostState::Row& row = state_.rows[count % follows::kRows];
  row.offset = start % buffer_.size();
  std::ranges::copy(record, buffer_.subspan(row.offset).begin());
  std::atomic_ref(row.length).store(record.size() + 1, std::memory_order_release);
  in_use_.push_back(start);
  position_ = start + record.size();
  return true;
}

std::uint64_t FollowService::answer(ring::HostQueue& /*queue*/, std::uint64_t fed) {
  for (; !in_use_.empty(); in_use_.pop_front()) {
    std::uint64_t& length = state_.rows[(fed - in_use_.size()) % follows::kRows].length;
    if (std::atomic_ref(length).load(std::memory_order_acquire) != 0) break;
  }
  if (fed_of_read_ == read_.size()) {
    look_for_end();
    read_ = log_.read(first_ + fed);
    fed_of_read_ = 0;
    // Each look at a log is some calls to the system.
    if (read_.empty()) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  std::uint64_t count = 0;
  // One that is too long fails only after those before it have been announced.
  while (fed_of_read_ < read_.size() &&
         (count == 0 || read_[fed_of_read_].size() <= buffer_.size()) &&
         feed(fed + count, read_[fed_of_read_])) {
    ++count;
    ++fed_of_read_;
  }
  return count;
}

}  // namespace pmgpu::detail
