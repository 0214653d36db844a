#pragma once

#include <pmgpu/graph_import.hpp>

#include "support/graph/graphs.hpp"

namespace pmgpu::test {

using NamedAdjacency = std::map<std::string, std::map<std::string, double>>;

inline NamedAdjacency by_name(const Graph& graph) {
  NamedAdjacency named;
  for (const auto& [id, neighbours] : decode_stored(graph)) {
    auto& list = named[graph.name_of(id)];
    for (const auto& [other, weight] : neighbours) list[graph.name_of(other)] = weight;
  }
  return named;
}

class GraphFileTest : public testing::Test {
 protected:
  Graph import(const fs::path& file, const GraphImportOptions& options = {}) {
    ImportedGraph imported = read_graph(file, options);
    warnings_ = imported.warnings;
    const std::string name = std::to_string(ns_.list().size());
    Transaction tx = ns_.begin();
    imported.writer.write(tx, name);
    tx.commit();
    return {ns_, name};
  }
  Adjacency read(const std::string& text, const GraphImportOptions& options = {},
                 const std::string& name = "edges.txt") {
    return decode_stored(import(folder_.write(name, text), options));
  }
  NamedAdjacency read_names(const std::string& text, const GraphImportOptions& options = {}) {
    return by_name(import(folder_.write("edges.txt", text), options));
  }
  /// Each text is bad input, and its message has those words.
  void expect_refused(const std::string& name,
                      const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& bad : cases) {
      EXPECT_FAILS(bad_input, bad.second, read(bad.first, {}, name)) << bad.second;
    }
  }

  TempFolder folder_{"/dev/shm"};
  Namespace ns_ = Namespace::create(folder_ / "ns");
  std::vector<std::string> warnings_;
};

}  // namespace pmgpu::test
