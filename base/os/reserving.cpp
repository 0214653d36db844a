#include "base/os/reserving.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/os/file_extents.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

// On a full disk some file systems refuse even a range that they already back.
void fill_holes(const File& file, Extent extent) {
  const struct stat status = file.status();
  if (S_ISREG(status.st_mode) && status.st_blocks * 512 < status.st_size) file.allocate(extent);
}

/// Asking first spares other programs a disk that fills up before the request fails.
void require_room_to_unshare(const File& file, const std::vector<Extent>& shared) {
  const std::uint64_t bytes = total_bytes(shared);
  if (bytes == 0) return;
  if (const auto room = file.free_space(); room && *room < bytes) {
    fail(Errc::no_space,
         "no space left for {}: it shares {} that are to change with a copy or a snapshot, and its "
         "file system has {} free; make room there",
         quote(file.name()), format_size(bytes), format_size(*room));
  }
}

std::vector<Extent> shared_runs(std::span<const FileExtent> extents) {
  std::vector<Extent> runs;
  for (const FileExtent& each : extents) {
    if (each.shared) add_run(runs, each.in_file);
  }
  return runs;
}

// The file can be copied while it is open, so each call looks. Unsharing what is not shared would
// dirty the inode, and so slow the next sync.
void unshare_blocks(const File& file, Extent blocks) {
  const auto extents = extents_of(file, blocks);
  if (!extents) return fill_holes(file, blocks);
  const std::vector<Extent> shared = shared_runs(*extents);
  require_room_to_unshare(file, shared);
  for (const Extent run : shared) {
    while (fallocate(file.descriptor(), FALLOC_FL_UNSHARE_RANGE | FALLOC_FL_KEEP_SIZE,
                     static_cast<off_t>(run.offset), static_cast<off_t>(run.bytes)) != 0) {
      if (errno == EINTR) continue;
      fail_system(errno, fmt::format("reserve {} for", format_size(run.bytes)), file.name());
    }
  }
  // The count of blocks includes those set aside for copies, so it does not tell of holes here.
  std::uint64_t at = blocks.offset;
  const auto fill_up_to = [&](std::uint64_t end) { file.allocate({at, end - at}); };
  for (const FileExtent& each : *extents) {
    fill_up_to(each.in_file.offset);
    at = each.in_file.end();
  }
  fill_up_to(blocks.end());
}

}  // namespace

Reflinks reflinks_of(const File& file) {
  struct statfs system{};
  if (!S_ISREG(file.status().st_mode) || fstatfs(file.descriptor(), &system) != 0) {
    return Reflinks::none;
  }
  if (system.f_type == BTRFS_SUPER_MAGIC) return Reflinks::copy_on_write;
  return system.f_type == XFS_SUPER_MAGIC ? Reflinks::can_unshare : Reflinks::none;
}

void reserve_space(const File& file, Reflinks reflinks, Extent extent) {
  if (extent.bytes == 0) return;
  if (reflinks == Reflinks::can_unshare) return unshare_blocks(file, extent.widened(kBlockBytes));
  fill_holes(file, extent);
  // btrfs is slow to tell what is shared, so it is asked only where the answer could matter.
  if (reflinks == Reflinks::none || file.free_space() >= extent.bytes) return;
  if (const auto extents = extents_of(file, extent)) {
    require_room_to_unshare(file, shared_runs(*extents));
  }
}

}  // namespace pmgpu::detail
