#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "access/processor/processor.hpp"
#include "base/os/spool.hpp"
#include "graph/build/graph_builder.hpp"
#include "graph/generate/edge_model.hpp"

namespace pmgpu::detail {

/// Draws a model's edges twice: to count the degrees, and then to sort the arcs.
class Generator {
 public:
  Generator() = default;
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  virtual ~Generator() = default;

  /// The edge ends at each id, duplicates included.
  virtual std::vector<std::uint64_t> count_degrees() = 0;
  /// Both arcs of every edge, between positions, without weights. `degrees` is the result above.
  virtual void sort_arcs(const VertexOrder& order, std::span<const std::uint64_t> degrees,
                         const RunSink& sink) = 0;
};

std::unique_ptr<Generator> make_cpu_generator(const EdgeModel& model, const Scratch& scratch,
                                              const Progress& progress);
/// `gpu` is a GpuProcessor.
std::unique_ptr<Generator> make_gpu_generator(const EdgeModel& model,
                                              const std::shared_ptr<Processor>& gpu);

}  // namespace pmgpu::detail
