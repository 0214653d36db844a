#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/graph_writer.hpp>

namespace pmgpu {

enum class IdKind {
  automatic,  ///< told from the first lines
  integer,
  text,  ///< names, kept byte for byte, even those that look like numbers
};

struct GraphImportOptions {
  /// "edgelist", "csv", "konect", "mtx", "dimacs", "metis" or "adjacency". Empty tells it from the
  /// content and the extension.
  std::string format;
  /// A number that counts from 1, a name in the header, or "none". Empty takes the column named
  /// "weight", or else the third if it is numeric. Formats without columns take only "none".
  std::string weight_column;
  /// Of an edge list, in the same way. Empty takes columns named like "source" and
  /// "target", or else the first two.
  std::string source_column;
  std::string target_column;
  /// A file of more vertices, one a line. Not for formats whose vertices are 1 to n.
  std::filesystem::path vertices;
  /// These three are for edge lists, and are told from the first lines unless given.
  IdKind ids = IdKind::automatic;
  std::optional<bool> header;
  /// Between names: a tab, comma, semicolon or bar, or a space for any blanks.
  std::optional<char> separator;
  /// A format that says the graph is undirected overrides `directed`.
  GraphWriterOptions writer;
  /// What starts a comment in an edge list or a vertex file: some of "#", "%" and "//", or "none".
  /// Empty is all three, but for those that the first lines have at the start of names.
  std::string comments;
  /// Of both files, as iconv names it. Empty is UTF-8; a byte-order mark overrides either.
  std::string encoding;
};

struct ImportedGraph {
  /// Holds the edges; its write() stores them.
  GraphWriter writer;
  /// What was skipped or looks wrong, in words.
  std::vector<std::string> warnings;
};

/// Reads a text file, plain or compressed with gzip or zstd; "-" is standard input. A bad line is
/// Errc::bad_input, with its number.
ImportedGraph read_graph(const std::filesystem::path& file, const GraphImportOptions& options = {});

}  // namespace pmgpu
