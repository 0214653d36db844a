#pragma once

// Whether a job is large enough for a GPU. docs/performance.md says where the costs come from.

#include <atomic>
#include <string>

namespace pmgpu::detail {

/// Weighs jobs against what a GPU costs before it does any work. Any thread may call it.
class JobScale {
 public:
  static constexpr double kStartSeconds = 0.3;
  /// For allocating, registering and launching, however small the job.
  static constexpr double kCallSeconds = 0.01;

  void note_cuda_start() { has_started_ = true; }

  /// Why the CPU should take a job of so many seconds; empty if a GPU should. CUDA is started once
  /// the jobs that it would have shortened have cost as much as the start. So any series of jobs
  /// loses about one start at most, against the best choice in hindsight.
  [[nodiscard]] std::string reason_for_cpu(double cpu_seconds);

 private:
  std::atomic<bool> has_started_{false};
  std::atomic<double> seconds_lost_{0};
};

}  // namespace pmgpu::detail
