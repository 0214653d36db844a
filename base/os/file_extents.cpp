#include "base/os/file_extents.hpp"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <array>
#include <span>

namespace pmgpu::detail {

std::optional<std::vector<FileExtent>> extents_of(const File& file, Extent range) {
  constexpr unsigned kPerCall = 32;
  std::array<std::uint64_t, (sizeof(fiemap) + (kPerCall * sizeof(fiemap_extent))) / 8> room{};
  auto* const request = reinterpret_cast<fiemap*>(room.data());
  std::vector<FileExtent> found;
  for (std::uint64_t at = range.offset; at < range.end(); at = found.back().in_file.end()) {
    request->fm_start = at;
    request->fm_length = range.end() - at;
    request->fm_extent_count = kPerCall;
    if (ioctl(file.descriptor(), FS_IOC_FIEMAP, request) != 0) return std::nullopt;
    for (const fiemap_extent& each : std::span(+request->fm_extents, request->fm_mapped_extents)) {
      const Extent part = Extent{each.fe_logical, each.fe_length}.overlap({at, range.end() - at});
      found.push_back({part, each.fe_physical + (part.offset - each.fe_logical),
                       (each.fe_flags & FIEMAP_EXTENT_SHARED) != 0});
    }
    if (request->fm_mapped_extents < kPerCall) break;
  }
  return found;
}

}  // namespace pmgpu::detail
