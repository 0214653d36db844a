#include "gpu/processor/job_scale.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace pmgpu::detail {

std::string JobScale::reason_for_cpu(double cpu_seconds) {
  if (cpu_seconds >= kCallSeconds) {
    const double lost = seconds_lost_ += cpu_seconds - kCallSeconds;
    if (has_started_ || lost >= kStartSeconds) return {};
  }
  return fmt::format("the CPU should take about {} ms, and {} takes {}",
                     std::max(1.0, std::round(cpu_seconds * 1000)),
                     has_started_ ? "a call to the GPU" : "starting CUDA",
                     std::round((has_started_ ? kCallSeconds : kStartSeconds) * 1000));
}

}  // namespace pmgpu::detail
