#include <fmt/format.h>

#include "base/sizes.hpp"
#include "base/text.hpp"
#include "table/values/values.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {

std::string describe_path(const PathChoice& choice, Json& json) {
  json["path"] = to_string(choice.path);
  json["passed_over"] = Json::array();
  json["means"] = choice.means;
  json["devices"] = choice.devices;
  std::string text = fmt::format("path        {}{}{}\n", to_string(choice.path),
                                 choice.means.empty() ? "" : ": ", choice.means);
  for (const auto& [path, reason] : choice.passed_over) {
    json["passed_over"].push_back({{"path", to_string(path)}, {"reason", reason}});
    text += fmt::format("            not {}: {}\n", to_string(path), reason);
  }
  for (const std::string& device : choice.devices)
    text += fmt::format("device      {}\n", escape(device));
  return text;
}

std::string describe_placement(const Placement& placement, Json& json) {
  const std::string_view on = placement.on == On::gpu ? "gpu" : "cpu";
  json["on"] = on;
  json["processor"] = placement.processor;
  if (!placement.why_not_gpu.empty()) json["why_not_gpu"] = placement.why_not_gpu;
  return fmt::format("on          {} ({}){}\n", on, placement.processor,
                     placement.why_not_gpu.empty() ? "" : "; " + placement.why_not_gpu);
}

std::string describe_cost(double seconds, double setup_seconds, std::uint64_t bytes_read,
                          Json& json) {
  json["seconds"] = seconds;
  json["setup_seconds"] = setup_seconds;
  json["bytes_read"] = bytes_read;
  return fmt::format("seconds     {:.6f}, after {:.3f} to set up\nread        {}\n", seconds,
                     setup_seconds, format_size(bytes_read));
}

Json vertex_json(const Graph& graph, VertexId id) {
  return graph.named() ? Json(graph.name_of(id)) : Json(id);
}

std::string vertex_text(const Graph& graph, VertexId id) {
  return graph.named() ? quote(graph.name_of(id)) : std::to_string(id);
}

std::string describe_graph(const Graph& graph, Json& json) {
  json["vertices"] = graph.vertices();
  json["edges"] = graph.edges();
  json["repeats"] = graph.repeats();
  json["directed"] = graph.directed();
  json["weighted"] = graph.weighted();
  json["named"] = graph.named();
  return fmt::format("{} vertices, {} arcs, {}{}{}", graph.vertices(), graph.edges(),
                     graph.directed() ? "directed" : "undirected",
                     graph.weighted() ? ", weighted" : "",
                     graph.repeats() > 0 ? fmt::format(", {} repeated", graph.repeats()) : "");
}

std::string describe_table(const Table& table, Json& json) {
  json["rows"] = table.rows();
  for (const Column& column : table.columns()) {
    json["columns"].push_back(column.name);
    json["types"].push_back(tables::type_of(column).name());
  }
  return fmt::format("{} rows, {} columns", table.rows(), table.columns().size());
}

std::string describe_log(const Log& log, Json& json) {
  const std::uint64_t first = log.first();
  const std::uint64_t records = std::max(log.end(), first) - first;
  json["first"] = first;
  json["records"] = records;
  return fmt::format("{} records{}", records, first > 0 ? fmt::format(", from {} on", first) : "");
}

// Counting its keys would load its index.
std::string describe_keyed_store(const KeyedStore& store, Json& json) {
  const std::uint64_t capacity = store.capacity();
  json["capacity"] = capacity;
  json["cache"] = store.is_cache();
  if (capacity == 0) return "no limit";
  return fmt::format("{} {}", store.is_cache() ? "a cache of" : "at most", format_size(capacity));
}

std::string describe_array(const Array& array, Json& json) {
  json["dtype"] = to_string(array.dtype());
  json["shape"] = array.shape();
  json["sealed"] = array.sealed();
  return fmt::format("{} [{}]{}", to_string(array.dtype()), fmt::join(array.shape(), ", "),
                     array.sealed() ? "" : ", unsealed");
}

}  // namespace pmgpu::detail
