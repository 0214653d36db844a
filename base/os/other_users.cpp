#include "base/os/other_users.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

class UserSearch {
 public:
  explicit UserSearch(const File& target) : target_(target.status()) {
    if (!S_ISBLK(target_.st_mode)) return;
    const auto folder = device_folder(target_.st_rdev, true);
    for (const auto& part : list_folder(folder, folder.filename().native())) {
      partitions_.push_back(read_text(part / "dev"));
    }
  }

  /// Empty if there is none.
  [[nodiscard]] std::string find() const {
    for (const auto& loop : list_folder("/sys/block", "loop")) {
      if (is_target(read_text(loop / "loop/backing_file"))) {
        return "the loop device /dev/" + loop.filename().native();
      }
    }
    const auto self = resolve("/proc/self");
    for (const auto& process : list_folder("/proc")) {
      const std::string id = process.filename();
      if (process == self || id.find_first_not_of("0123456789") != std::string::npos) continue;
      if (has_it_open(process) || has_it_mapped(process)) {
        return fmt::format("process {} ({})", id, escape(read_text(process / "comm")));
      }
    }
    return {};
  }

 private:
  [[nodiscard]] bool is_target(const std::filesystem::path& path) const {
    struct statx found{};
    // It must not wait for a file server that is down.
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &found) != 0 ||
        (found.stx_mode & S_IFMT) != (target_.st_mode & S_IFMT)) {
      return false;
    }
    if (S_ISREG(found.stx_mode)) {
      return is_inode(makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino);
    }
    const auto number = fmt::format("{}:{}", found.stx_rdev_major, found.stx_rdev_minor);
    return makedev(found.stx_rdev_major, found.stx_rdev_minor) == target_.st_rdev ||
           std::find(partitions_.begin(), partitions_.end(), number) != partitions_.end();
  }

  [[nodiscard]] bool is_inode(dev_t device, std::uint64_t inode) const {
    return device == target_.st_dev && inode == target_.st_ino;
  }

  [[nodiscard]] bool has_it_open(const std::filesystem::path& process) const {
    const auto descriptors = list_folder(process / "fd");
    return std::any_of(descriptors.begin(), descriptors.end(),
                       [&](const auto& descriptor) { return is_target(descriptor); });
  }

  [[nodiscard]] bool has_it_mapped(const std::filesystem::path& process) const {
    const std::string inode_field = fmt::format(" {} ", target_.st_ino);
    std::ifstream maps(process / "maps");
    for (std::string line; std::getline(maps, line);) {
      // A container has a node of its own for a device.
      if (S_ISCHR(target_.st_mode) && line.find("dax") != std::string::npos &&
          is_target(process / "map_files" / line.substr(0, line.find(' ')))) {
        return true;
      }
      if (line.find(inode_field) == std::string::npos) continue;
      std::string skipped;
      unsigned high = 0;
      unsigned low = 0;
      char colon = 0;
      std::uint64_t inode = 0;
      std::istringstream(line) >> skipped >> skipped >> skipped >> std::hex >> high >> colon >>
          low >> std::dec >> inode;
      if (is_inode(makedev(high, low), inode)) return true;
    }
    return false;
  }

  struct stat target_;
  std::vector<std::string> partitions_;
};

}  // namespace

void require_no_other_user(const File& target) {
  const UserSearch search(target);
  // udev looks into a block device for a moment after each writer.
  for (int looks_left = 5;; --looks_left) {
    const std::string user = search.find();
    if (user.empty()) return;
    if (looks_left == 0) fail(Errc::busy, "{} is in use by {}", quote(target.name()), user);
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
  }
}

}  // namespace pmgpu::detail
