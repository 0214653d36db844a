#include "base/os/file.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr mode_t kPermissions = 0666;

template <class Call>
std::size_t checked(std::string_view action, const std::string& name, const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno != EINTR) fail_system(errno, action, name);
  }
}

/// In a process whose standard streams are closed, a file could take their place, and then every
/// line that is logged would overwrite it.
File own(int descriptor, const std::string& name) {
  File file(descriptor, name);
  if (descriptor > STDERR_FILENO) return file;
  return File::duplicate(descriptor, name);
}

File open_as(const std::string& path, int flags, const std::string& name) {
  const auto descriptor =
      checked("open", name, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, kPermissions); });
  return own(static_cast<int>(descriptor), name);
}

std::string proc_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

}  // namespace

File File::open(const std::filesystem::path& path, int flags) { return open_as(path, flags, path); }

std::optional<File> File::open_unnamed(const std::filesystem::path& folder,
                                       const std::string& name) {
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kPermissions);
  if (descriptor >= 0) return own(descriptor, name);
  if (errno == EOPNOTSUPP || errno == EISDIR) return std::nullopt;
  fail_system(errno, "create a file in", folder.string());
}

File File::open_temporary(const std::filesystem::path& folder) {
  const std::string name = folder / "(temporary file)";
  if (auto file = open_unnamed(folder, name)) return std::move(*file);
  std::string pattern = folder / ".pmgpu-XXXXXX";
  const int descriptor = mkostemp(pattern.data(), O_CLOEXEC);
  if (descriptor < 0) fail_system(errno, "create a file in", folder.string());
  unlink(pattern.c_str());
  return own(descriptor, name);
}

File File::duplicate(int descriptor, const std::string& name) {
  const auto copy =
      checked("open", name, [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); });
  return {static_cast<int>(copy), name};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat result{};
  checked("inspect", name_, [&] { return fstat(descriptor_, &result); });
  return result;
}

std::uint64_t File::device_size() const {
  std::uint64_t size = 0;
  checked("find the size of", name_, [&] { return ioctl(descriptor_, BLKGETSIZE64, &size); });
  return size;
}

std::optional<std::uint64_t> File::free_space() const {
  struct statfs space{};
  if (fstatfs(descriptor_, &space) != 0) return std::nullopt;
  std::optional<std::uint64_t> room;
  // On btrfs the difference is not root's, but space that no file can have.
  const bool has_reserve = geteuid() == 0 && space.f_type != BTRFS_SUPER_MAGIC;
  if (space.f_blocks > 0) room = (has_reserve ? space.f_bfree : space.f_bavail) * space.f_frsize;
  // A tmpfs may be mounted with no limit, or with one that the machine cannot meet.
  if (struct sysinfo system{}; space.f_type == TMPFS_MAGIC && sysinfo(&system) == 0) {
    const std::uint64_t memory =
        (system.totalram + system.freeswap - system.sharedram) * system.mem_unit;
    room = std::min(room.value_or(memory), memory);
  }
  return room;
}

File File::reopen(int flags) const { return open_as(proc_path(descriptor_), flags, name_); }

void File::link_as(const std::filesystem::path& path) const {
  const std::string source = proc_path(descriptor_);
  checked("create", path, [&] {
    return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
  });
}

void File::read(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const std::size_t count = checked("read", name_, [&] {
      return pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    });
    if (count == 0) fail(Errc::damaged, "{} is cut short before byte {}", quote(name_), offset);
    offset += count;
    out = out.subspan(count);
  }
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const std::size_t count = checked("write", name_, [&] {
      return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::size_t File::read_some(std::span<std::byte> out) const {
  return checked("read", name_, [&] { return ::read(descriptor_, out.data(), out.size()); });
}

void File::append(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    bytes = bytes.subspan(
        checked("write", name_, [&] { return ::write(descriptor_, bytes.data(), bytes.size()); }));
  }
}

void File::allocate(Extent extent) const {
  std::uint64_t piece = extent.bytes;
  for (std::uint64_t at = extent.offset; at < extent.end();) {
    const int error = posix_fallocate(descriptor_, static_cast<off_t>(at),
                                      static_cast<off_t>(std::min(piece, extent.end() - at)));
    if (error == 0) {
      at += piece;
    } else if (error == EINTR) {
      // tmpfs undoes the whole call on a signal, so under a timer a long one would never end.
      piece = std::max(piece / 16, 256_KiB);
    } else {
      fail_system(error, fmt::format("reserve {} for", format_size(extent.bytes)), name_);
    }
  }
}

void File::punch_hole(Extent extent) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(extent.offset), static_cast<off_t>(extent.bytes));
}

void File::truncate(std::uint64_t size) const {
  checked("resize", name_, [&] { return ftruncate(descriptor_, static_cast<off_t>(size)); });
}

void File::sync() const {
  checked("sync", name_, [&] { return fdatasync(descriptor_); });
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void sync_folder(const std::filesystem::path& path) {
  const File folder = File::open(path, O_RDONLY | O_DIRECTORY);
  // EINVAL: this file system has nothing to sync for a folder.
  if (fsync(folder.descriptor()) != 0 && errno != EINVAL) fail_system(errno, "sync", folder.name());
}

std::filesystem::path system_temp_folder() {
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/var/tmp";
}

}  // namespace pmgpu::detail
