#include "formats/file_formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/dispatcher.hpp"
#include "formats/files/file_type.hpp"
#include "formats/graphs/graph_readers.hpp"

namespace pmgpu::detail {
namespace {

/// Messages list them in this order, but for those without an extension.
constexpr auto kFileFormats = std::to_array<FileFormat>({
    {.names = {"npy"},
     .extensions = {".npy"},
     .kind = ObjectKind::array,
     .shows_in_start = starts_as_npy,
     .read_arrays = read_npy_header,
     .write_arrays = write_npy},
    {.names = {"safetensors"},
     .extensions = {".safetensors"},
     .kind = ObjectKind::array,
     .shows_in_start = starts_as_safetensors,
     .read_arrays = read_safetensors_header,
     .write_arrays = write_safetensors},
    {.names = {"npz"}, .extensions = {".npz"}, .kind = ObjectKind::array},
    {.names = {"edgelist", "el", "graphalytics"},
     .extensions = {".el", ".wel", ".e", ".edges", ".txt"},
     .read_graph = read_edge_list,
     .write_graph = write_edge_list},
    {.names = {"csv"},
     .extensions = {".csv"},
     .kind = ObjectKind::table,
     .read_graph = read_edge_list,
     .write_graph = write_edges_as_csv,
     .read_table = &kCsvImporter,
     .write_table = export_csv,
     .write_arrays = write_array_as_csv,
     .holds_one_array = true},
    {.names = {"tsv"}, .read_graph = read_edge_list, .read_table = &kCsvImporter},
    {.names = {"konect"},
     .extensions = {".konect"},
     .shows_in_line = is_konect_comment,
     .read_graph = read_konect},
    {.names = {"mtx", "matrixmarket"},
     .extensions = {".mtx"},
     .shows_in_line = is_matrix_market_banner,
     .read_graph = read_matrix_market,
     .write_graph = write_matrix_market},
    {.names = {"dimacs", "gr"},
     .extensions = {".gr", ".dimacs", ".col", ".clq"},
     .shows_in_line = is_dimacs_problem,
     .read_graph = read_dimacs},
    {.names = {"metis"}, .extensions = {".graph", ".metis"}, .read_graph = read_metis},
    {.names = {"adjacency", "adj"},
     .extensions = {".adj", ".adjlist"},
     .read_graph = read_adjacency},
    {.names = {"parquet", "pq"},
     .extensions = {".parquet", ".pq"},
     .kind = ObjectKind::table,
     .shows_in_start = starts_as_parquet,
     .is_columnar = true},
    {.names = {"arrow", "arrows", "feather", "ipc"},
     .extensions = {".arrow", ".arrows", ".feather", ".ipc"},
     .kind = ObjectKind::table,
     .shows_in_start = starts_as_arrow,
     .is_columnar = true},
});

const FileFormat& find_format(const std::function<bool(const FileFormat&)>& matches) {
  static constexpr FileFormat kUnknown;
  const auto* const found = std::ranges::find_if(kFileFormats, matches);
  return found == kFileFormats.end() ? kUnknown : *found;
}

bool is_among(std::string_view word, const FileFormat::Words& words) {
  return !word.empty() && std::ranges::count(words, to_lower(word)) > 0;
}

}  // namespace

std::string_view to_string(ObjectKind kind) {
  return std::array{"graph", "table", "array"}[static_cast<std::size_t>(kind)];
}

const FileFormat& format_named(std::string_view name) {
  return find_format([&](const FileFormat& each) { return is_among(name, each.names); });
}

const FileFormat& format_by_extension(const std::filesystem::path& file) {
  return find_format(
      [&](const FileFormat& each) { return is_among(content_extension(file), each.extensions); });
}

const FileFormat& format_by_start(std::string_view start) {
  return find_format([&](const FileFormat& each) {
    return each.shows_in_start != nullptr && each.shows_in_start(start);
  });
}

const FileFormat& format_by_line(std::string_view line) {
  return find_format([&](const FileFormat& each) {
    return each.shows_in_line != nullptr && each.shows_in_line(line);
  });
}

std::string export_word(const std::filesystem::path& file, std::string_view named) {
  return to_lower(named.empty() ? file.extension().string().erase(0, 1) : named);
}

const FileFormat& format_to_export(std::string_view word) {
  return find_format([&](const FileFormat& each) {
    return is_among(word, each.names) || is_among(fmt::format(".{}", word), each.extensions);
  });
}

std::string list_formats(const std::function<bool(const FileFormat&)>& is_wanted,
                         std::string_view conjunction, FileFormat::Words FileFormat::* words) {
  std::string text;
  for (const FileFormat& each : kFileFormats) {
    if (each.extensions[0].empty() || !is_wanted(each)) continue;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", (each.*words)[0]);
  }
  const std::size_t comma = text.rfind(',');
  return comma == text.npos ? text : text.replace(comma, 1, fmt::format(" {}", conjunction));
}

}  // namespace pmgpu::detail
