#include <algorithm>

#include <pmgpu/array_files.hpp>
#include <pmgpu/graph_export.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/dispatcher.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {
namespace {

Exported export_table(const Table& table, const std::filesystem::path& file, std::string_view named,
                      const FrontEnd& front_end) {
  std::string word = export_word(file, named);
  if (word.empty()) word = "csv";
  const FileFormat& format = format_to_export(word);
  if (format.is_columnar && front_end.columnar.write) {
    front_end.columnar.write(table, file, word);
  } else if (format.write_table != nullptr) {
    format.write_table(table, file, front_end.progress);
  } else {
    fail(Errc::unsupported_format, "a table is written as {}, or {}as {}, and not as {}",
         list_formats(&FileFormat::write_table, "or"), front_end.columnar.where(),
         list_formats(&FileFormat::is_columnar, "or"), quote(word));
  }
  return {ObjectKind::table, word, table.rows()};
}

}  // namespace

std::string kind_of_object(const Namespace& ns, std::string_view name) {
  const auto object = store_of(ns)->catalog()->object(name);
  return object ? object->kind : "";
}

Exported export_object(const Namespace& ns, std::string_view name,
                       const std::filesystem::path& file, const ExportOptions& options,
                       const FrontEnd& front_end) {
  const std::string kind = kind_of_object(ns, name);
  if (kind == Graph::kKind) {
    const ExportedGraph graph =
        export_graph(Graph(ns, name), file, {options.format, options.vertices, front_end.progress});
    std::ranges::for_each(graph.warnings, front_end.warn);
    return {ObjectKind::graph, graph.format, graph.edges};
  }
  if (!options.vertices.empty()) {
    fail(Errc::invalid_argument, "{} is for graphs, and {} is none", front_end.spell("--vertices"),
         quote(name));
  }
  if (kind == Table::kKind) return export_table(Table(ns, name), file, options.format, front_end);
  const ExportedArrays arrays = export_arrays(ns, name, file, {options.format, front_end.progress});
  for (const std::string& each : arrays.names) {
    if (ns.array(each).sealed()) continue;
    front_end.warn(
        fmt::format("array {} is unsealed, so part of it was not verified", quote(each)));
  }
  return {ObjectKind::array, arrays.format, arrays.bytes, arrays.names};
}

}  // namespace pmgpu::detail
