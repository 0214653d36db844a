#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <pmgpu/graph.hpp>
#include <pmgpu/progress.hpp>

namespace pmgpu {

struct GraphExportOptions {
  /// "edgelist", "csv" or "mtx". Empty tells it from the extension.
  std::string format;
  /// Where to list all vertices too, one a line, in the order of Graph::ids().
  std::filesystem::path vertices;
  Progress progress;
};

struct ExportedGraph {
  std::string format;
  std::uint64_t edges = 0;  ///< lines of them
  /// What the format could not hold, in words.
  std::vector<std::string> warnings;
};

/// Writes a graph as text that read_graph reads back; "-" is standard output. A file that is there
/// is replaced once the new one is whole, unless it is a namespace.
ExportedGraph export_graph(const Graph& graph, const std::filesystem::path& file,
                           const GraphExportOptions& options = {});

}  // namespace pmgpu
