#include "store/media.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/os/lock_reach.hpp"
#include "base/text.hpp"
#include "nvme/disk_medium.hpp"
#include "pmem/mapped_medium.hpp"
#include "store/format/formatting.hpp"

namespace pmgpu::detail {
namespace {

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

std::shared_ptr<Store> format_new_file(const fs::path& path, const CreateOptions& options) {
  if (const auto unnamed = File::open_unnamed(folder_of(path), path)) {
    require_shared_locks(*unnamed, path);
    auto store = Store::format(make_medium(unnamed->reopen(O_RDWR), Mode::write), options);
    unnamed->link_as(path);
    // The link count is metadata that fdatasync may skip.
    if (fsync(unnamed->descriptor()) != 0) fail_system(errno, "sync", path.string());
    return store;
  }
  require_shared_locks(File::open(folder_of(path), O_PATH), path);
  File named = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  try {
    return Store::format(make_medium(std::move(named), Mode::write), options);
  } catch (const Error& error) {
    // If someone else got in first, the file is theirs now.
    if (error.code() != Errc::busy && error.code() != Errc::already_exists) unlink(path.c_str());
    throw;
  }
}

void sync_folder_of(const fs::path& path) { sync_folder(folder_of(fs::canonical(path))); }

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

}  // namespace

std::unique_ptr<Medium> open_medium(const fs::path& path, Mode mode) {
  return make_medium(open_target(path, mode), mode);
}

void refuse_missing_device(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) return;
  if (fs::equivalent(folder_of(path), "/dev", ignored)) {
    fail(Errc::not_found, "there is no device {}", quote(path.string()));
  }
}

std::shared_ptr<Store> create_store(const fs::path& path, const CreateOptions& options) {
  refuse_missing_device(path);
  std::error_code ignored;
  const bool exists = fs::exists(fs::symlink_status(path, ignored));
  auto store = exists ? Store::format(open_medium(path, Mode::write), options)
                      : format_new_file(path, options);
  if (store->medium().resizable() && fs::hard_link_count(path, ignored) > 0) sync_folder_of(path);
  return store;
}

std::shared_ptr<Store> open_store(const fs::path& path, Mode mode) {
  auto store = Store::open(open_medium(path, mode), mode);
  try {
    // Whoever made or moved the file may not have made its name durable.
    if (mode == Mode::write && store->medium().resizable()) sync_folder_of(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its folder may be off limits
  }
  return store;
}

std::shared_ptr<Store> reopen_reader(const fs::path& path, Store& reader) {
  const Commit known = reader.revisions().newest_commit();
  return Store::open(open_medium(path, Mode::read), Mode::read, IfCutShort::refuse, &known);
}

std::shared_ptr<Store> open_remains(const fs::path& path) {
  return Store::open(open_medium(path, Mode::read), Mode::read, IfCutShort::read_what_is_left);
}

void destroy_store(const fs::path& path) {
  const File file = open_target(path, Mode::write);
  const auto medium = make_medium(file.reopen(O_RDWR), Mode::write);
  claim_for_destroying(*medium);
  if (!medium->resizable()) return blank_device(*medium);

  const fs::path name = fs::canonical(path);
  if (!is_same_place(name, fmt::format("/proc/self/fd/{}", file.descriptor()))) {
    fail(Errc::busy, "{} has just been replaced by another file", quote(path.string()));
  }
  if (unlink(name.c_str()) != 0) fail_system(errno, "remove", name.string());
  std::error_code ignored;
  if (fs::is_symlink(path, ignored)) fs::remove(path, ignored);
  sync_folder(folder_of(name));
  // A program that has opened it and waits for its lock must not go on in a file that has no name.
  if (file.status().st_nlink == 0) file.truncate(0);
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

bool is_occupied(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) return false;
  if (!fs::is_regular_file(status)) return true;
  if (fs::file_size(path, error) == 0) return false;
  try {
    return !is_half_formatted(*open_medium(path, Mode::read));
  } catch (const Error&) {
    return true;  // whoever opens it next says why
  }
}

}  // namespace pmgpu::detail
