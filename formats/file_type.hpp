#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pmgpu::detail {

/// In lower case, with its dot, and before any ".gz" or ".zst".
std::string content_extension(const std::filesystem::path& path);

/// What a file that starts so is, where it is certainly no edge list: "a Parquet file".
std::optional<std::string_view> other_type_by_content(std::string_view start);

/// The same for formats whose lines would pass for edges, and give a wrong graph.
std::optional<std::string_view> other_type_by_extension(const std::filesystem::path& path);

}  // namespace pmgpu::detail
