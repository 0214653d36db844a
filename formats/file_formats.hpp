#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/progress.hpp>
#include <pmgpu/table.hpp>

namespace pmgpu::detail {

class GraphInput;
class GraphOutput;
struct ArrayOutput;
struct Importer;
struct InputFile;
struct Records;

enum class ObjectKind : std::uint8_t { graph, table, array };

std::string_view to_string(ObjectKind kind);

/// A row of the one table of formats. What a format lacks is null.
struct FileFormat {
  /// In lower case, the usual one first.
  using Words = std::array<std::string_view, 6>;

  Words names;
  Words extensions;
  /// What such a file is imported as, unless the user says otherwise.
  ObjectKind kind = ObjectKind::graph;
  /// Whether a file's first bytes show it, or one of its first lines.
  bool (*shows_in_start)(std::string_view start) = nullptr;
  bool (*shows_in_line)(std::string_view line) = nullptr;

  void (*read_graph)(GraphInput& input) = nullptr;
  void (*write_graph)(GraphOutput& output) = nullptr;
  const Importer* read_table = nullptr;
  void (*write_table)(const Table&, const std::filesystem::path&, const Progress&) = nullptr;
  std::vector<Records> (*read_arrays)(const InputFile&,
                                      std::vector<std::string>& warnings) = nullptr;
  void (*write_arrays)(ArrayOutput& output) = nullptr;
  /// Of write_arrays(), which then takes no fields or tensors.
  bool holds_one_array = false;
  /// Its tables are read and written by the front end's ColumnarFormats.
  bool is_columnar = false;
};

// Where nothing matches, these give a format that reads and writes nothing.
const FileFormat& format_named(std::string_view name);
/// Before any ".gz" or ".zst".
const FileFormat& format_by_extension(const std::filesystem::path& file);
const FileFormat& format_by_start(std::string_view start);
const FileFormat& format_by_line(std::string_view line);

/// The word that picks an export's format: `named`, or else the extension without its dot.
std::string export_word(const std::filesystem::path& file, std::string_view named);
const FileFormat& format_to_export(std::string_view word);

/// For messages: "npy, safetensors or csv".
std::string list_formats(const std::function<bool(const FileFormat&)>& is_wanted,
                         std::string_view conjunction,
                         FileFormat::Words FileFormat::* words = &FileFormat::names);

/// Any of the dialects. It also takes a Matrix Market file that was called an edge list.
void read_edge_list(GraphInput& input);
void write_edge_list(GraphOutput& output);
void write_edges_as_csv(GraphOutput& output);
void write_matrix_market(GraphOutput& output);

}  // namespace pmgpu::detail
