#include "formats/files/output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/media.hpp"

namespace pmgpu::detail {
namespace {

/// Whether a link such as /proc/self/fd/1 stands for an open file that its owner will go on using:
/// one that is new, has no name, or is being added to.
bool is_open_stream(const std::filesystem::path& link, const struct stat& file) {
  struct statfs system{};
  if (statfs(folder_of(link).c_str(), &system) != 0 || system.f_type != PROC_SUPER_MAGIC)
    return false;
  struct stat own{};
  // Such a link has the permissions with which the file was opened.
  const bool is_write_only = lstat(link.c_str(), &own) == 0 && (own.st_mode & S_IRUSR) == 0;
  return file.st_size == 0 || file.st_nlink == 0 || is_write_only;
}

/// The name of the regular file that `path` leads to, which need not exist. Empty for a stream.
std::filesystem::path file_behind(const std::filesystem::path& path) {
  if (path == "-") return {};
  struct stat file{};
  // This also fails for a loop, and for a link that the kernel will not let this user follow.
  const bool is_there = stat(path.c_str(), &file) == 0;
  if (!is_there && errno != ENOENT && errno != ENOTDIR) fail_system(errno, "write", path.string());
  if (is_there && !S_ISREG(file.st_mode)) return {};
  std::filesystem::path name = path;
  for (std::error_code no_link;;) {
    const std::filesystem::path next = read_symlink(name, no_link);
    if (no_link) return name;
    if (is_there && is_open_stream(name, file)) return {};
    name = name.parent_path() / next;
  }
}

std::filesystem::path draft_name_beside(const std::filesystem::path& target) {
  return folder_of(target) / fmt::format(".pmgpu-{:08x}", std::random_device()());
}

/// Nobody gains access to the new file who lacked it to the old one.
void copy_access(const std::filesystem::path& from, const File& to) {
  struct stat old{};
  if (stat(from.c_str(), &old) != 0) return;
  const int descriptor = to.descriptor();
  const bool has_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                         fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  constexpr const char* kAcl = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(from.c_str(), kAcl, acl.data(), acl.size());
  fremovexattr(descriptor, kAcl);  // the folder's default
  const bool has_acl = bytes <= 0 || fsetxattr(descriptor, kAcl, acl.data(), bytes, 0) == 0;
  // It fails where the file system has no modes to keep.
  fchmod(descriptor, old.st_mode & (has_group && has_acl ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

}  // namespace

void require_safe_output(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-") return;
  const std::filesystem::path target = file_behind(path);
  if (!target.empty() && !is_directory(folder_of(target), ignored)) {
    fail(Errc::not_found, "cannot write {}: its folder does not exist", quote(target.string()));
  }
  if (is_directory(path, ignored)) fail_system(EISDIR, "write", path.string());
  if (exists(path, ignored) && access(path.c_str(), W_OK) != 0)
    fail_system(errno, "write", path.string());
  if (is_block_file(path, ignored) ||
      (is_regular_file(path, ignored) && looks_like_a_namespace(*open_medium(path, Mode::read)))) {
    fail(Errc::already_exists,
         "{} is a namespace or a drive, which the output would destroy; name another file",
         quote(path.string()));
  }
  if (!target.empty() && access(folder_of(target).c_str(), W_OK) != 0)
    fail_system(errno, "write a new file in the folder of", target.string());
}

OutputFile::OutputFile(const std::filesystem::path& path) : file_(open(path)) {
  if (!target_.empty()) copy_access(target_, file_);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

File OutputFile::open(const std::filesystem::path& path) {
  require_safe_output(path);
  if (path == "-") return File::duplicate(STDOUT_FILENO, "standard output");
  target_ = file_behind(path);
  if (target_.empty()) return File::open(path, O_WRONLY | O_APPEND);
  if (auto unnamed = File::open_unnamed(folder_of(target_), path.string()))
    return std::move(*unnamed);
  draft_ = draft_name_beside(target_);
  return File::open(draft_, O_WRONLY | O_CREAT | O_EXCL);
}

void OutputFile::finish() {
  // Some file systems report a full disk no earlier than this.
  if (S_ISREG(file_.status().st_mode)) file_.sync();
  if (target_.empty()) return;
  if (draft_.empty()) {
    // A link cannot replace a file, and a rename can.
    const std::filesystem::path name = draft_name_beside(target_);
    file_.link_as(name);
    draft_ = name;
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0)
    fail_system(errno, "replace", target_.string());
  draft_.clear();
  sync_folder(folder_of(target_));
}

}  // namespace pmgpu::detail
