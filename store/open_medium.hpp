#pragma once

// From a path to the medium that fits whatever it is.

#include <filesystem>
#include <memory>

#include "base/medium/medium.hpp"
#include "base/os/file.hpp"

namespace pmgpu::detail {

/// It refuses what no namespace can be, and writing where locks do not reach.
File open_target(const std::filesystem::path& path, Mode mode);
std::unique_ptr<Medium> make_medium(File file, Mode mode);
/// Both.
std::unique_ptr<Medium> open_medium(const std::filesystem::path& path, Mode mode);

/// Whether both name one file or one device.
bool is_same_place(const std::filesystem::path& left, const std::filesystem::path& right);

/// /dev is a tmpfs, so a mistyped device would otherwise become a file that a reboot erases.
void refuse_missing_device(const std::filesystem::path& path);

/// Whether a reboot erases it.
bool is_volatile(Medium& medium);

/// Makes a new file open to nobody who cannot open `model`.
void limit_permissions(const std::filesystem::path& path, const std::filesystem::path& model);
/// Durably, and with the link that led to it.
void remove_file(const std::filesystem::path& path);
/// Makes the name of that file durable, if it has one.
void sync_folder_of(const std::filesystem::path& path);

}  // namespace pmgpu::detail
