#pragma once

#include <string>
#include <vector>

#include "tools/doctor/survey.hpp"

namespace pmgpu::detail {

enum class Level {
  ok,
  note,      ///< worth knowing, and may be as it should be
  bars_p2p,  ///< a note, and a reason why there is no `p2p`
  warning,   ///< it costs speed, room or safety
};

struct Finding {
  std::string topic;
  Level level = Level::ok;
  std::string detail;
  std::string remedy;
};

using Findings = std::vector<Finding>;

struct PathVerdict {
  Path path{};
  bool usable = false;
  /// Whether it was tried, and not just worked out.
  bool tried = false;
  std::vector<std::string> reasons;
  std::vector<std::string> remedies;
};

struct Diagnosis {
  Findings findings;
  std::vector<PathVerdict> paths;
};

Diagnosis diagnose(const Survey& survey);

// Its parts.

/// The GPU and its driver, the links, NUMA, the route to the drive, the IOMMU.
void check_bus(const Survey& survey, Findings& findings);
/// The kernel, cuFile, udev, the file system and the drive.
void check_p2p(const Survey& survey, Findings& findings);
/// io_uring, the limits on memory, /dev/shm, the reach of locks.
void check_limits(const Survey& survey, Findings& findings);
/// The modules, their regions and the DAX devices.
void check_pmem(const Survey& survey, Findings& findings);

}  // namespace pmgpu::detail
