#pragma once

// A result that has one value for each vertex, in the order of the graph's ids.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <pmgpu/graph.hpp>

namespace pmgpu::detail {

struct VertexValues {
  std::variant<std::vector<std::int64_t>, std::vector<double>> values;
  bool are_vertices = false;  ///< the values are ids themselves
};

/// Unreached becomes the largest integer, as LDBC Graphalytics has it.
VertexValues depths_as_values(const std::vector<std::uint32_t>& depths);

/// An "id value" line for each vertex. "-" is standard output.
void write_values(const std::filesystem::path& path, const Graph& graph,
                  const VertexValues& values);

/// The array that holds the ids of a saved result.
std::string ids_name_for(std::string_view result);

/// Creates the array `name`, and its ids beside it: integers, or names that each end in a line
/// feed.
void save_values(Transaction& transaction, std::string_view name, const Graph& graph,
                 const VertexValues& values, const Attributes& attributes);

}  // namespace pmgpu::detail
