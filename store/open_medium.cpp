#include "store/open_medium.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/os/lock_reach.hpp"
#include "base/text.hpp"
#include "nvme/disk_medium.hpp"
#include "pmem/mapped_medium.hpp"

namespace pmgpu::detail {

namespace fs = std::filesystem;

std::unique_ptr<Medium> make_medium(File file, Mode mode) {
  if (const auto target = probe_mapped_target(file)) {
    return make_mapped_medium(std::move(file), mode, *target);
  }
  if (S_ISBLK(file.status().st_mode)) {
    const std::uint64_t size = file.device_size();
    return make_block_medium(std::move(file), mode, size);
  }
  if (!S_ISREG(file.status().st_mode)) {
    fail(Errc::not_a_namespace, "{} is not a namespace: it is no file, DAX device or block device",
         quote(file.name()));
  }
  return make_file_medium(std::move(file), mode);
}

void sync_folder_of(const fs::path& path) {
  std::error_code ignored;
  if (fs::hard_link_count(path, ignored) > 0) sync_folder(folder_of(fs::canonical(path)));
}

File open_target(const fs::path& path, Mode mode) {
  // Opening a pipe would wait for a writer, and opening some devices has effects of its own.
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status) || fs::is_fifo(status) || fs::is_socket(status)) {
    fail(Errc::not_a_namespace, "{} is not a namespace: it is {}", quote(path.string()),
         fs::is_directory(status) ? "a folder" : "a pipe or socket");
  }
  File file = File::open(path, (mode == Mode::write ? O_RDWR : O_RDONLY) | O_NOCTTY);
  const bool is_other_device = S_ISCHR(file.status().st_mode) && !probe_mapped_target(file);
  if (mode == Mode::write && !is_other_device) require_shared_locks(file, path);
  return file;
}

std::unique_ptr<Medium> open_medium(const fs::path& path, Mode mode) {
  return make_medium(open_target(path, mode), mode);
}

// An empty file with DAX cannot be asked, and need not be.
bool is_volatile(Medium& medium) {
  return medium.kind() != MediumKind::fsdax && medium.durability() == Durability::none;
}

void limit_permissions(const fs::path& path, const fs::path& model) {
  std::error_code ignored;  // some file systems have no permissions
  const fs::perms allowed = fs::status(model, ignored).permissions() | fs::perms::owner_all;
  fs::permissions(path, ~allowed, fs::perm_options::remove, ignored);
}

void remove_file(const fs::path& path) {
  const fs::path name = fs::canonical(path);
  if (unlink(name.c_str()) != 0) fail_system(errno, "remove", name.string());
  std::error_code ignored;
  if (fs::is_symlink(path, ignored)) fs::remove(path, ignored);
  sync_folder(folder_of(name));
}

void refuse_missing_device(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) return;
  if (fs::equivalent(folder_of(path), "/dev", ignored)) {
    fail(Errc::not_found, "there is no device {}", quote(path.string()));
  }
}

bool is_same_place(const fs::path& left, const fs::path& right) {
  struct stat one{};
  struct stat other{};
  if (stat(left.c_str(), &one) != 0 || stat(right.c_str(), &other) != 0) return false;
  if (one.st_rdev != 0 && (one.st_mode & S_IFMT) == (other.st_mode & S_IFMT)) {
    return one.st_rdev == other.st_rdev;
  }
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

}  // namespace pmgpu::detail
