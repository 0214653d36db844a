#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "bench/harness/sizes.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::bench {

using detail::Json;

struct Settings {
  std::vector<std::string> prefixes;
  bool quick = false;
  bool json = false;
  std::string pmem = "/dev/shm";
  std::string disk;
  /// A case gets these two settled.
  On on = On::automatic;
  Sizes sizes;

  [[nodiscard]] bool selects(std::string_view name) const;
};

struct Result {
  double value = 0;
  std::string unit;
  std::string baseline;
  double baseline_value = 0;
  /// Above 1 is better than the baseline.
  double ratio = 0;
  bool verified = false;
  /// Sizes, and the figures that are reported beside the case.
  Json details = Json::object();
};

/// Whether a case runs on the CPU too: as NAME.cpu, or as the same case, which uses no GPU.
enum class Twin : std::uint8_t { no, yes, same };

struct Case {
  std::string name;
  std::function<Result(const Settings&)> run;
  Twin twin = Twin::no;
};

/// Runs the cases that the settings select, and returns the exit status. A case that this machine
/// has no GPU, path or room for is skipped, with the reason. Each lets go of what it holds once it
/// has run.
int run_suite(std::vector<Case> cases, Settings settings, std::ostream& out, std::ostream& err);

}  // namespace pmgpu::bench
