#pragma once

#include <filesystem>
#include <string_view>

#include "formats/graphs/graph_input.hpp"

namespace pmgpu::detail {

/// The first field of each line, after a header and row numbers if there are any. Read the edges
/// first.
void read_vertex_list(const std::filesystem::path& file, GraphInput& input);

/// Whether a first line that starts so is taken for a header, among names.
bool names_a_vertex_column(std::string_view field);

}  // namespace pmgpu::detail
