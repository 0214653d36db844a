// It is read from sysfs, since libpmem2 1.12 does not return the place of a bad block on devdax,
// and finds no modules under a partition or the device mapper.

#include "pmem/nvdimm_health.hpp"

#include <fcntl.h>
#include <libpmem2.h>

#include <algorithm>
#include <fstream>
#include <functional>

#include "base/error.hpp"
#include "base/os/file_extents.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "pmem/pmem2_owned.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kSectorBytes = 512;

std::vector<Extent> read_bad_sectors(const std::filesystem::path& lister) {
  std::vector<Extent> bad;
  std::ifstream list(lister / "badblocks");
  for (std::uint64_t first = 0, count = 0; list >> first >> count;) {
    bad.push_back({first * kSectorBytes, count * kSectorBytes});
  }
  return bad;
}

std::optional<std::vector<FileExtent>> place_file(const File& file, std::uint64_t partition_start) {
  auto parts = extents_of(file, {0, file.size()});
  if (!parts) return std::nullopt;
  for (FileExtent& part : *parts) part.physical += partition_start;
  return parts;
}

/// Only root may read the two addresses, unless a udev rule says otherwise.
std::optional<std::vector<FileExtent>> place_device(const std::filesystem::path& device,
                                                    const std::filesystem::path& region) {
  const auto start = read_integer(device / "resource");
  const auto region_start = read_integer(region / "resource");
  if (!start || !region_start) return std::nullopt;
  return {{{{0, read_integer(device / "size").value_or(0)}, *start - *region_start}}};
}

std::filesystem::path region_above(std::filesystem::path folder) {
  while (folder.has_relative_path() && !folder.filename().native().starts_with("region")) {
    folder = folder.parent_path();
  }
  return folder;
}

/// `place` is called only if the list is not empty.
std::optional<std::vector<Extent>> sectors_hit(
    const std::filesystem::path& lister,
    const std::function<std::optional<std::vector<FileExtent>>()>& place) {
  const std::vector<Extent> listed = read_bad_sectors(lister);
  const auto parts = listed.empty() ? std::vector<FileExtent>() : place();
  if (!parts) return std::nullopt;
  std::vector<Extent> lost;
  for (const auto& [in_medium, physical, shared] : *parts) {
    for (const Extent sectors : listed) {
      const Extent hit = sectors.overlap({physical, in_medium.bytes});
      if (hit.bytes > 0) lost.push_back({in_medium.offset + hit.offset - physical, hit.bytes});
    }
  }
  std::sort(lost.begin(), lost.end(), [](Extent a, Extent b) { return a.offset < b.offset; });
  return lost;
}

/// Adds a module's count; false if it keeps none. Its folder is named after the kind of its bus.
bool add_shutdowns(const std::filesystem::path& module, ShutdownCount& total) {
  for (const char* const bus : {"nfit", "cxl", "papr"}) {
    const auto count = read_integer(module / bus / "dirty_shutdown");
    if (!count) continue;
    total.modules += read_text(module / bus / "id") + ' ';
    total.count += *count;
    return true;
  }
  return false;
}

}  // namespace

std::optional<std::vector<Extent>> bad_sectors_of_dax(const std::filesystem::path& device) {
  const auto region = region_above(device);
  return sectors_hit(region, [&] { return place_device(device, region); });
}

NvdimmHealth::NvdimmHealth(MediumKind kind, std::filesystem::path sysfs_folder)
    : kind_(kind),
      folder_(std::move(sysfs_folder)),
      disks_(disks_under(folder_)),
      unlisted_(std::any_of(disks_.begin(), disks_.end(), [](const auto& disk) {
        return !lists_bad_blocks(read_text(region_above(disk).parent_path() / "provider"));
      })) {}

BadBlocks NvdimmHealth::bad_blocks(const File& file) const {
  std::optional<std::vector<Extent>> lost{std::in_place};
  if (kind_ != MediumKind::fsdax) {
    lost = bad_sectors_of_dax(folder_);
  } else if (disks_.size() == 1 && (disks_[0] == folder_ || disks_[0] == folder_.parent_path())) {
    lost = sectors_hit(disks_[0], [&] {
      return place_file(file, read_integer(folder_ / "start").value_or(0) * kSectorBytes);
    });
  } else if (std::any_of(disks_.begin(), disks_.end(),
                         [](const auto& disk) { return !read_bad_sectors(disk).empty(); })) {
    lost.reset();  // the device mapper does not show where its members' sectors lie
  }
  if (!lost) return {.some_are_hidden = true};
  BadBlocks bad{.unlisted = unlisted_};
  for (const Extent sectors : *lost) add_run(bad.runs, sectors.widened(kBlockBytes));
  return bad;
}

void NvdimmHealth::replace(const File& file, Extent blocks) const {
  if (kind_ == MediumKind::fsdax) {
    if (fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(blocks.offset), static_cast<off_t>(blocks.bytes)) != 0) {
      fail_system(errno, "replace a bad block of", file.name());
    }
    return file.allocate(blocks);
  }
  Pmem2Source source;
  Pmem2Owned<pmem2_badblock_context, pmem2_badblock_context_delete> context;
  const pmem2_badblock block{blocks.offset, blocks.bytes};
  if (pmem2_source_from_fd(&source.pointer, file.descriptor()) != 0 ||
      pmem2_badblock_context_new(&context.pointer, source.pointer) != 0 ||
      pmem2_badblock_clear(context.pointer, &block) != 0) {
    fail(Errc::io, "cannot clear a bad block of {}, which takes root: {}", quote(file.name()),
         pmem2_errormsg());
  }
}

std::optional<ShutdownCount> NvdimmHealth::shutdown_count() const {
  ShutdownCount total;
  for (const auto& disk : disks_) {
    const auto region = region_above(disk);
    for (const auto& mapping : list_folder(region, "mapping")) {
      if (mapping.filename() == "mappings") continue;
      const std::string fields = read_text(mapping);  // like "nmem3,0,134217728,1"
      if (!add_shutdowns(region.parent_path() / fields.substr(0, fields.find(',')), total))
        return {};
    }
  }
  return total.modules.empty() ? std::nullopt : std::optional(total);
}

}  // namespace pmgpu::detail
