#include "base/os/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

#include "base/os/mapping.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

/// The number after `key` on a line of `path`; with no key, the file's first number.
std::optional<std::uint64_t> read_number(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::uint64_t number = 0;
    if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number) {
      return number;
    }
  }
  return std::nullopt;
}

struct CgroupFiles {
  std::string_view controller;  // as /proc/self/cgroup shows it
  std::string_view mount;
  std::string_view limit;
  std::string_view usage;
  std::string_view reclaimable;
};

constexpr CgroupFiles kVersion2{"::", "sys/fs/cgroup", "memory.max", "memory.current",
                                "inactive_file "};
constexpr CgroupFiles kVersion1{":memory:", "sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                "memory.usage_in_bytes", "total_inactive_file "};

/// The tightest limit of the group and its ancestors.
std::uint64_t cgroup_room(const fs::path& root, const CgroupFiles& files, fs::path group) {
  std::uint64_t room = kLargestSize;
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group.relative_path();
    if (const auto limit = read_number(folder / files.limit)) {
      std::uint64_t used = read_number(folder / files.usage).value_or(0);
      used -= std::min(used, read_number(folder / "memory.stat", files.reclaimable).value_or(0));
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

std::uint64_t available_machine_memory(const fs::path& root) {
  const auto kibibytes = read_number(root / "proc/meminfo", "MemAvailable:");
  return kibibytes ? *kibibytes * 1024 : sysconf(_SC_AVPHYS_PAGES) * page_size();
}

std::uint64_t available_host_memory(const fs::path& root) {
  std::uint64_t room = available_machine_memory(root);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const CgroupFiles& files : {kVersion2, kVersion1}) {
      if (const auto at = line.find(files.controller); at != line.npos) {
        room = std::min(room, cgroup_room(root, files, line.substr(at + files.controller.size())));
      }
    }
  }
  return room;
}

}  // namespace pmgpu::detail
