#pragma once

#include <memory>
#include <string>
#include <vector>

#include <pmgpu/graph_writer.hpp>

#include "bench/harness/suite.hpp"
#include "bench/harness/target.hpp"
#include "bench/harness/workspace.hpp"

namespace pmgpu::bench {

/// One generated graph in PMem, and the figures that every graph case reports beside its own.
class GraphRig {
 public:
  GraphRig(const Settings& settings, GraphModel model, Lists lists);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] detail::EdgeModel model() const { return detail::EdgeModel(options_); }
  [[nodiscard]] bool is_grid() const { return options_.model == GraphModel::grid; }
  /// By the mapped path, in a quarter of the raw edges of the full scale.
  [[nodiscard]] RunOptions run_options() const;
  /// Uniform among the vertices that have an edge.
  [[nodiscard]] std::vector<VertexId> sources() const;

  /// Copies the graph to the disk, and places a second copy in PMem.
  [[nodiscard]] std::unique_ptr<Workspace> on_both() const;

  /// Adds the details. `command` is the `pmgpu` command that gives a first result, and its flags.
  void describe(Result& result, const std::vector<std::string>& command);

 private:
  /// Returns the seconds that it took.
  double build();
  /// From the start of the process to its exit.
  [[nodiscard]] double time_new_process(const Workspace& space,
                                        const std::vector<std::string>& command) const;

  Settings settings_;
  Lists lists_;
  GenerateOptions options_;
  Workspace pmem_;
  Workspace disk_;
  double build_seconds_;
  Graph graph_;
};

}  // namespace pmgpu::bench
