#pragma once

// The small text files of /sys and /proc. One that is missing or off limits reads as empty.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pmgpu::detail {

/// Without the final line break.
std::string read_text(const std::filesystem::path& path);
/// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> read_integer(const std::filesystem::path& path);
/// The entries whose names start with `prefix`, in the order of their numbers.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder,
                                               std::string_view prefix = {});
/// With all links followed; empty if there is no such thing.
std::filesystem::path resolve(const std::filesystem::path& path);
bool is_present(const std::filesystem::path& path);

/// The resolved folder of a block device, or of a character device, by its number.
std::filesystem::path device_folder(std::uint64_t number, bool is_block,
                                    const std::filesystem::path& sysfs = "/sys");
/// The folders of the whole disks under a partition, a RAID set or a volume, or else `folder`
/// itself.
std::vector<std::filesystem::path> disks_under(const std::filesystem::path& folder);

/// The transport of a whole disk that NVMe-oF attaches: "tcp", "rdma" or "fc". Empty for any other.
std::string fabric_of(const std::filesystem::path& disk);

}  // namespace pmgpu::detail
