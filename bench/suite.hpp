#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "tools/commands.hpp"

namespace pmgpu::bench {

using detail::Json;

struct Settings {
  std::vector<std::string> prefixes;
  bool quick = false;
  bool json = false;
  std::string pmem = "/dev/shm";
  std::string disk;
};

struct Result {
  double value = 0;
  std::string unit;
  std::string baseline;
  double baseline_value = 0;
  /// Above 1 is better than the baseline.
  double ratio = 0;
  bool verified = false;
  /// Sizes, and the figures that are reported beside the row.
  Json details = Json::object();
};

struct Row {
  std::string name;
  std::function<Result(const Settings&)> run;
};

std::vector<Row> all_rows();

/// Runs the rows that the settings select, and returns the exit status. A row that this machine has
/// no GPU, path or room for is skipped, with the reason.
int run_suite(const std::vector<Row>& rows, const Settings& settings, std::ostream& out,
              std::ostream& err);

struct Medians {
  double work = 0;
  double baseline = 0;
};

struct Rounds {
  int count = 7;
  /// Outside the timed part.
  std::function<void()> before_work;
  std::function<void()> after_work;
};

/// Seconds. After one round to warm up, the two take turns, so that both see the same machine.
Medians time_alternating(const std::function<void()>& work, const std::function<void()>& baseline,
                         const Rounds& rounds = {});

}  // namespace pmgpu::bench
