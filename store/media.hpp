#pragma once

#include <filesystem>
#include <memory>

#include "store/open_medium.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

std::shared_ptr<Store> open_store(const std::filesystem::path& path, Mode mode,
                                  const DeviceSearch& search = {});
/// For reading. It takes time only for what has been committed since `reader` last looked.
std::shared_ptr<Store> reopen_reader(const std::filesystem::path& path, Store& reader);

/// For reading, even if it is cut short.
std::shared_ptr<Store> open_remains(const std::filesystem::path& path);

/// Formats `path`. A new file gets its name only once it is a whole namespace.
std::shared_ptr<Store> create_store(const std::filesystem::path& path,
                                    const CreateOptions& options);

/// False for a missing or empty file, also where formatting it was cut short.
bool is_occupied(const std::filesystem::path& path);

}  // namespace pmgpu::detail
