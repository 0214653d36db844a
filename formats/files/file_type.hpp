#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pmgpu::detail {

/// In lower case, with its dot, and before any ".gz" or ".zst".
std::string content_extension(const std::filesystem::path& path);

/// What a file that starts so is, where it is certainly no graph that can be read: "a Parquet
/// file".
std::optional<std::string_view> other_type_by_content(std::string_view start);

/// Throws for a Parquet or Arrow file, with the command that imports it.
void refuse_columnar_file(std::string_view start, const std::string& file);

bool starts_as_parquet(std::string_view start);
bool starts_as_arrow(std::string_view start);
bool is_matrix_market_banner(std::string_view line);
bool is_dimacs_problem(std::string_view line);
bool is_konect_comment(std::string_view line);

}  // namespace pmgpu::detail
