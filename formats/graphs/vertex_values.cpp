#include "formats/graphs/vertex_values.hpp"

#include <algorithm>
#include <limits>

#include <pmgpu/bfs.hpp>

#include "formats/text/fields.hpp"
#include "formats/text/text_output.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::detail {

VertexValues depths_as_values(const std::vector<std::uint32_t>& depths) {
  std::vector<std::int64_t> wide(depths.size());
  std::ranges::transform(depths, wide.begin(), [](std::uint32_t depth) {
    return depth == Bfs::kUnreached ? std::numeric_limits<std::int64_t>::max()
                                    : std::int64_t{depth};
  });
  return {std::move(wide)};
}

void write_values(const std::filesystem::path& path, const Graph& graph,
                  const VertexValues& values) {
  TextOutput output(path);
  VertexLabels labels(graph);
  const auto* const integers = std::get_if<std::vector<std::int64_t>>(&values.values);
  const bool are_names = values.are_vertices && graph.named();
  for (std::uint64_t rank = 0; rank < graph.vertices(); ++rank) {
    output.add_name(labels[rank], kBlanks);
    output.text() += ' ';
    if (integers == nullptr) {
      output.add_number(std::get<std::vector<double>>(values.values)[rank]);
    } else if (are_names) {
      output.add_name(labels[(*integers)[rank]], kBlanks);
    } else {
      output.text() += std::to_string((*integers)[rank]);
    }
    output.end_line();
  }
  output.finish();
}

std::string ids_name_for(std::string_view result) { return std::string(result) + "/ids"; }

void save_values(Transaction& transaction, std::string_view name, const Graph& graph,
                 const VertexValues& values, const Attributes& attributes) {
  const auto save = [&]<class T>(std::string_view array, const std::vector<T>& elements) {
    transaction.create<T>(array, {elements.size()}, attributes).template write<T>(0, elements);
  };
  std::visit([&](const auto& elements) { save(name, elements); }, values.values);
  if (!graph.named()) return save(ids_name_for(name), graph.ids());

  VertexLabels labels(graph);
  std::vector<std::uint8_t> lines;
  for (std::uint64_t rank = 0; rank < graph.vertices(); ++rank) {
    const std::string_view label = labels[rank];
    lines.insert(lines.end(), label.begin(), label.end());
    lines.push_back('\n');
  }
  save(ids_name_for(name), lines);
}

}  // namespace pmgpu::detail
