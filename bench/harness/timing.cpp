#include "bench/harness/timing.hpp"

#include <algorithm>
#include <ctime>
#include <vector>

#include "base/stopwatch.hpp"

namespace pmgpu::bench {
namespace {

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

struct Timings {
  std::vector<double> seconds;
  std::vector<double> cpu_seconds;

  void add(const std::function<void()>& call) {
    const std::clock_t cpu_before = std::clock();
    const detail::Stopwatch watch;
    call();
    seconds.push_back(watch.seconds());
    cpu_seconds.push_back(static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC);
  }
};

}  // namespace

Medians time_alternating(const std::function<void()>& work, const std::function<void()>& baseline,
                         const Rounds& rounds) {
  return time_against_each(work, {baseline}, rounds).front();
}

std::vector<Medians> time_against_each(const std::function<void()>& work,
                                       const std::vector<std::function<void()>>& baselines,
                                       const Rounds& rounds) {
  Timings own;
  std::vector<Timings> others(baselines.size());
  for (int round = rounds.warm_up ? -1 : 0; round < rounds.count; ++round) {
    if (round == 0) std::ranges::fill(others, own = {});
    if (rounds.before_work) rounds.before_work();
    own.add(work);
    if (rounds.after_work) rounds.after_work();
    for (std::size_t i = 0; i < others.size(); ++i) others[i].add(baselines[i]);
  }
  std::vector<Medians> medians;
  medians.reserve(others.size());
  for (const Timings& other : others) {
    medians.push_back({median_of(own.seconds), median_of(other.seconds), median_of(own.cpu_seconds),
                       median_of(other.cpu_seconds)});
  }
  return medians;
}

Result bandwidth(std::uint64_t bytes, Medians seconds, std::string baseline) {
  const double gigabytes = static_cast<double>(bytes) / 1e9;
  return {.value = gigabytes / seconds.work,
          .unit = "GB/s",
          .baseline = std::move(baseline),
          .baseline_value = gigabytes / seconds.baseline,
          .ratio = seconds.baseline / seconds.work,
          .details = {{"bytes", bytes},
                      {"cpu_seconds_per_gb", seconds.work_cpu / gigabytes},
                      {"baseline_cpu_seconds_per_gb", seconds.baseline_cpu / gigabytes}}};
}

Result duration(Medians seconds, double per_second, std::string unit, std::string baseline) {
  return {.value = seconds.work * per_second,
          .unit = std::move(unit),
          .baseline = std::move(baseline),
          .baseline_value = seconds.baseline * per_second,
          .ratio = seconds.baseline / seconds.work};
}

}  // namespace pmgpu::bench
