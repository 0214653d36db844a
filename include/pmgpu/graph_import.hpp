#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <pmgpu/graph_writer.hpp>

namespace pmgpu {

struct GraphImportOptions {
  /// "edgelist" or "csv", which are read alike. Empty tells it from the content and the extension.
  std::string format;
  /// A number that counts from 1, a name in the header, or "none". Empty takes the column named
  /// "weight", or else the third if it is numeric.
  std::string weight_column;
  /// More vertex ids, one a line.
  std::filesystem::path vertices_file;
  GraphWriterOptions writer;
};

struct ImportedGraph {
  /// Holds the edges; its write() stores them.
  GraphWriter writer;
  /// What was skipped or looks wrong, in words.
  std::vector<std::string> warnings;
};

/// Reads an edge list, plain or compressed with gzip or zstd; "-" is standard input. A bad line is
/// Errc::bad_input, with its number.
ImportedGraph read_graph(const std::filesystem::path& file, const GraphImportOptions& options = {});

}  // namespace pmgpu
