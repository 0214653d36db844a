#include "base/os/mounts.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

namespace pmgpu::detail {

bool Mount::has(std::string_view option) const {
  return fmt::format(",{},", options).find(fmt::format(",{},", option)) != std::string::npos;
}

Mount mount_of(const File& file) {
  std::ifstream details(fmt::format("/proc/self/fdinfo/{}", file.descriptor()));
  std::string id;
  while (details >> id && id != "mnt_id:") {
  }
  Mount mount;
  if (!(details >> id)) return mount;
  id += ' ';
  std::ifstream table("/proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    const std::size_t separator = line.find(" - ");
    if (!line.starts_with(id) || separator == std::string::npos) continue;
    std::string skipped;
    std::istringstream(line) >> skipped >> skipped >> skipped >> skipped >> mount.point;
    std::istringstream(line.substr(separator + 3)) >> mount.type;
    mount.options = line.substr(line.rfind(' ') + 1);  // the source before them may be empty
    break;
  }
  return mount;
}

}  // namespace pmgpu::detail
