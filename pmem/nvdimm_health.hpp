#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include <pmgpu/medium.hpp>

#include "base/medium/health.hpp"
#include "base/os/file.hpp"

namespace pmgpu::detail {

/// Asks the NVDIMMs under one `fsdax` file or `devdax` device. Any thread may call it.
class NvdimmHealth {
 public:
  /// `sysfs_folder` is that of the DAX device, or of the block device that holds the file.
  NvdimmHealth(MediumKind kind, std::filesystem::path sysfs_folder);
  NvdimmHealth(const NvdimmHealth&) = delete;
  NvdimmHealth& operator=(const NvdimmHealth&) = delete;
  virtual ~NvdimmHealth() = default;

  [[nodiscard]] virtual BadBlocks bad_blocks(const File& file) const;
  /// Makes whole bad blocks usable again, as zeros.
  virtual void replace(const File& file, Extent blocks) const;
  [[nodiscard]] virtual std::optional<ShutdownCount> shutdown_count() const;

 private:
  MediumKind kind_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> disks_;
  bool unlisted_;
};

/// Of an NVDIMM bus, by its provider. Linux's CXL driver leaves the list empty, whatever is lost.
inline bool lists_bad_blocks(std::string_view provider) { return provider != "CXL"; }

/// In bytes of the DAX device with this folder in sysfs; empty where this user may not locate them.
std::optional<std::vector<Extent>> bad_sectors_of_dax(const std::filesystem::path& device);

}  // namespace pmgpu::detail
