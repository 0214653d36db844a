#include "base/os/sysfs.hpp"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

namespace pmgpu::detail {

std::string read_text(const std::filesystem::path& path) {
  std::ostringstream all;
  all << std::ifstream(path).rdbuf();
  std::string text = std::move(all).str();
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::optional<std::uint64_t> read_integer(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  const bool is_hex = text.starts_with("0x");
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data() + (is_hex ? 2 : 0), text.data() + text.size(),
                                      number, is_hex ? 16 : 10);
  return parsed.ec == std::errc{} ? std::optional(number) : std::nullopt;
}

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder,
                                               std::string_view prefix) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) entries.push_back(entry->path());
  }
  std::sort(entries.begin(), entries.end(), [](const auto& left, const auto& right) {
    return std::pair(left.native().size(), left) < std::pair(right.native().size(), right);
  });
  return entries;
}

std::filesystem::path resolve(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::filesystem::path device_folder(std::uint64_t number, bool is_block,
                                    const std::filesystem::path& sysfs) {
  return resolve(sysfs / fmt::format("dev/{}/{}:{}", is_block ? "block" : "char", major(number),
                                     minor(number)));
}

std::vector<std::filesystem::path> disks_under(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> disks;
  for (std::vector pending{folder}; !pending.empty();) {
    std::filesystem::path disk = resolve(pending.back());
    pending.pop_back();
    if (disk.empty()) continue;
    if (is_present(disk / "partition")) disk = disk.parent_path();
    const auto members = list_folder(disk / "slaves");
    pending.insert(pending.end(), members.begin(), members.end());
    if (members.empty()) disks.push_back(std::move(disk));
  }
  return disks;
}

std::string fabric_of(const std::filesystem::path& disk) {
  // Its parent is its controller or, with multipath, a subsystem that links to the controllers.
  auto controllers = list_folder(disk.parent_path(), "nvme");
  controllers.push_back(disk.parent_path());
  for (const auto& controller : controllers) {
    std::string transport = read_text(controller / "transport");
    if (transport == "tcp" || transport == "rdma" || transport == "fc") return transport;
  }
  return "";
}

}  // namespace pmgpu::detail
