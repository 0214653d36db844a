#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

/// Seconds.
struct Medians {
  double work = 0;
  double baseline = 0;
  /// On the host's CPUs, by all threads together. A thread that spins for the GPU counts.
  double work_cpu = 0;
  double baseline_cpu = 0;
};

struct Rounds {
  int count = 7;
  /// Not for long rounds whose baseline has just been tuned: the median passes over a slow first
  /// one.
  bool warm_up = true;
  /// Outside the timed part.
  std::function<void()> before_work;
  std::function<void()> after_work;
};

/// The two take turns, so that both see the same machine.
Medians time_alternating(const std::function<void()>& work, const std::function<void()>& baseline,
                         const Rounds& rounds = {});
/// The same with several baselines, which all follow the work in each round.
std::vector<Medians> time_against_each(const std::function<void()>& work,
                                       const std::vector<std::function<void()>>& baselines,
                                       const Rounds& rounds);

Result bandwidth(std::uint64_t bytes, Medians seconds, std::string baseline);
/// `per_second` turns the medians into the unit.
Result duration(Medians seconds, double per_second, std::string unit, std::string baseline);

}  // namespace pmgpu::bench
