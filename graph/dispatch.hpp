#pragma once

#include <memory>

#include <pmgpu/run_options.hpp>

#include "access/processor.hpp"
#include "graph/engines.hpp"
#include "graph/generator.hpp"

namespace pmgpu::detail {

/// The processor that the options lead to, and its twin of each algorithm.
class Backend {
 public:
  explicit Backend(const RunOptions& options);

  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] Processor& processor() const { return *processor_; }

  [[nodiscard]] std::unique_ptr<Engine> make_engine(EngineMakers::Maker EngineMakers::* which,
                                                    const Graph& graph) const;
  [[nodiscard]] std::unique_ptr<Generator> make_generator(const EdgeModel& model,
                                                          const Scratch& scratch,
                                                          const Progress& progress) const;

 private:
  std::shared_ptr<Processor> processor_;
  Placement placement_;
};

}  // namespace pmgpu::detail
