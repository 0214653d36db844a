#pragma once

#include <filesystem>
#include <memory>

#include "base/medium/medium.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// The medium that fits whatever `path` is.
std::unique_ptr<Medium> open_medium(const std::filesystem::path& path, Mode mode);

std::shared_ptr<Store> open_store(const std::filesystem::path& path, Mode mode);
/// For reading. It takes time only for what has been committed since `reader` last looked.
std::shared_ptr<Store> reopen_reader(const std::filesystem::path& path, Store& reader);

/// For reading, even if it is cut short.
std::shared_ptr<Store> open_remains(const std::filesystem::path& path);

/// Formats `path`. A new file gets its name only once it is a whole namespace.
std::shared_ptr<Store> create_store(const std::filesystem::path& path,
                                    const CreateOptions& options);

void destroy_store(const std::filesystem::path& path);

/// Whether both name one file or one device.
bool is_same_place(const std::filesystem::path& left, const std::filesystem::path& right);

/// /dev is a tmpfs, so a mistyped device would otherwise become a file that a reboot erases.
void refuse_missing_device(const std::filesystem::path& path);

/// False for a missing or empty file, also where formatting it was cut short.
bool is_occupied(const std::filesystem::path& path);

}  // namespace pmgpu::detail
