#pragma once

#include <deque>
#include <mutex>

#include "access/processor/cpu_processor.hpp"

namespace pmgpu::test {

/// Passes for a GPU, with a budget of its own, and does its work as late as one might: only when
/// someone asks whether it is done.
class PretendGpu final : public detail::CpuProcessor {
 public:
  explicit PretendGpu(const AccessOptions& options = {}) : CpuProcessor(options) {}
  explicit PretendGpu(const Context& context) : CpuProcessor(context, 0) {}

  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] const detail::Budget& own_budget() const override { return budget_; }
  void wait() override { fence()(); }

  detail::Fence fence() override {
    const std::scoped_lock guard(mutex_);
    return [this, mark = finished_ + queue_.size()] {
      const std::scoped_lock running(mutex_);
      for (; finished_ < mark; ++finished_, queue_.pop_front()) queue_.front()();
      return true;
    };
  }

  void give(std::function<void()> work) {
    const std::scoped_lock guard(mutex_);
    queue_.push_back(std::move(work));
  }

 private:
  detail::Budget budget_{"GPU", options().gpu_memory != 0 ? options().gpu_memory : 1_GiB};
  std::mutex mutex_;  // guards the rest
  std::deque<std::function<void()>> queue_;
  std::size_t finished_ = 0;
};

}  // namespace pmgpu::test
