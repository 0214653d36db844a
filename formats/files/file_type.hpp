#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// In lower case, with its dot, and before any ".gz" or ".zst".
std::string content_extension(const std::filesystem::path& path);

/// What a file that starts so is, where it is certainly no graph that can be read: "a Parquet
/// file".
std::optional<std::string_view> other_type_by_content(std::string_view start);

/// Throws for a Parquet or Arrow file, with the command that imports it.
void refuse_columnar_file(std::string_view start, const std::string& file);

/// Parquet or Arrow. An extension has its dot; a file goes by its `format` if that is given.
bool is_columnar_format(std::string_view extension);
bool is_columnar_file(const std::filesystem::path& path, std::string_view format);

enum class ObjectKind : std::uint8_t { graph, table, array };

/// What a file holds, by its `format` if that is given, and otherwise by its content and extension.
/// A pipe is not looked into.
ObjectKind kind_of_file(const std::filesystem::path& path, std::string_view format);

bool is_matrix_market_banner(std::string_view line);

/// As GraphImportOptions names it, from the first lines or else the extension.
std::string_view graph_format_of(const std::filesystem::path& path,
                                 const std::vector<std::string_view>& first_lines);

}  // namespace pmgpu::detail
