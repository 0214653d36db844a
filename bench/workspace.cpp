#include "bench/workspace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/text.hpp"

namespace pmgpu::bench {

using detail::File;

File Workspace::make_file(const std::filesystem::path& folder, Name name) {
  if (name == Name::none) return File::open_temporary(folder);
  const std::filesystem::path path = folder / fmt::format("pmgpu-bench-{}.pm", getpid());
  File file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  name_ = {nullptr, [path](void*) { unlink(path.c_str()); }};
  return file;
}

Workspace::Workspace(const std::filesystem::path& place, Name name)
    : place_(place),
      file_(is_directory(place) ? std::optional(make_file(place, name)) : std::nullopt),
      path_(file_ ? fmt::format("/proc/{}/fd/{}", getpid(), file_->descriptor()) : place.string()),
      ns_(file_ ? Namespace::create(path_) : Namespace::open(path_, Mode::write)) {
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

void Workspace::copy(const Group& group) {
  constexpr std::uint64_t kStep = 64_MiB;
  const auto buffer = detail::Mapping::anonymous(kStep);
  Transaction transaction = ns_.begin();
  NewGroup twin =
      transaction.create_group(object_, group.kind(), group.layout_version(), group.attributes());
  for (const std::string& member : group.members()) {
    const Array from = group.array(member);
    const NewArray to = twin.create(member, from.dtype(), from.shape(), from.attributes());
    for (std::uint64_t at = 0; at < from.bytes(); at += kStep) {
      const auto part = buffer->bytes().first(std::min(kStep, from.bytes() - at));
      from.read<std::byte>(at, part);
      to.write<std::byte>(at, part);
    }
  }
  transaction.commit();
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

}  // namespace pmgpu::bench
