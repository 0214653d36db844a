#include "bench/harness/workspace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/upkeep/object_copy.hpp"

namespace pmgpu::bench {

using detail::File;

namespace {

std::string path_of(const File& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.descriptor());
}

}  // namespace

File Workspace::make_file(const std::filesystem::path& folder, Name name) {
  if (name == Name::none) return File::open_temporary(folder);
  const std::filesystem::path path = folder / fmt::format("pmgpu-bench-{}.pm", getpid());
  File file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  name_ = {nullptr, [path](void*) { unlink(path.c_str()); }};
  return file;
}

Workspace::Workspace(const std::filesystem::path& place, Name name, const CreateOptions& options)
    : place_(place),
      file_(is_directory(place) ? std::optional(make_file(place, name)) : std::nullopt),
      path_(file_ ? path_of(*file_) : place.string()),
      ns_(file_ ? Namespace::create(path_, options) : Namespace::open(path_, Mode::write)) {
  while (ns_.contains(object_)) object_ += '+';
}

Workspace::~Workspace() {
  try {
    if (file_ || !ns_.contains(object_)) return;
    Transaction transaction = ns_.begin();
    transaction.remove(object_);
    transaction.commit();
  } catch (const std::exception& error) {
    std::cerr << "pmgpu-bench: " << object_ << " is left behind: " << error.what() << '\n';
  }
}

std::optional<std::uint64_t> Workspace::free_space() const {
  const NamespaceInfo info = ns_.info();
  const std::uint64_t unused = info.size - info.used;
  if (info.medium == MediumKind::devdax || info.medium == MediumKind::block) return unused;
  const std::optional<std::uint64_t> more = File::open(path_, O_RDONLY).free_space();
  return more ? std::optional(*more + unused) : std::nullopt;
}

void Workspace::agree_with(Workspace& other) {
  while (ns_.contains(object_) || other.ns_.contains(object_)) object_ += '+';
  other.object_ = object_;
}

void Workspace::copy_from(const Workspace& other) {
  if (ns_.contains(object_)) return;
  const CopyReport report =
      detail::copy_between([&] { return detail::store_of(Namespace::open(other.path_)); },
                           [&] { return detail::store_of(ns_); }, {.names = {object_}});
  if (!report.skipped.empty()) throw Error(report.skipped[0].code, report.skipped[0].reason);
}

std::string Workspace::attach(const std::filesystem::path& folder, std::uint64_t size) {
  std::string path = path_of(devices_.emplace_back(File::open_temporary(folder)));
  ns_.attach(path, {size});
  return path;
}

void Workspace::require_on_disk() const {
  const MediumKind medium = ns_.info().medium;
  if (medium == MediumKind::file || medium == MediumKind::block) return;
  detail::fail(Errc::path_unavailable, "{} is not on a disk; name one with --disk",
               detail::quote(place_.string()));
}

void Workspace::drop_page_cache() const {
  posix_fadvise(File::open(path_, O_RDONLY).descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

std::string own_folder(const std::string& place) {
  if (std::filesystem::is_directory(place)) return place;
  detail::fail(Errc::path_unavailable, "it makes namespaces of its own, so {} must be a folder",
               detail::quote(place));
}

}  // namespace pmgpu::bench
