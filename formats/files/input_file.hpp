#pragma once

#include <filesystem>
#include <string>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// Input that can be read more than once, and at any place.
struct InputFile {
  enum class Packed : bool { as_it_is, unpacked };

  /// A pipe is copied to a file without a name, and so is one that is to be unpacked.
  static InputFile open(const std::filesystem::path& path, const std::filesystem::path& temp_dir,
                        Packed packed);

  /// Up to so many of its first bytes.
  [[nodiscard]] std::string start(std::uint64_t bytes) const;
  /// Throws Errc::bad_input.
  [[noreturn]] void refuse(std::string_view cause) const;

  File file;
  std::string name;
};

}  // namespace pmgpu::detail
