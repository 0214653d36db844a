#pragma once

#include <memory>

#include <pmgpu/run_options.hpp>

#include "gpu/processor/processor_choice.hpp"
#include "graph/algorithms/engines.hpp"
#include "graph/generate/generator.hpp"

namespace pmgpu::detail {

/// The processor that the options lead to, and its twin of each algorithm.
class Backend {
 public:
  explicit Backend(const RunOptions& options) : chosen_(choose_processor(options)) {}

  [[nodiscard]] const Placement& placement() const { return chosen_.placement; }
  [[nodiscard]] Processor& processor() const { return *chosen_.processor; }

  [[nodiscard]] std::unique_ptr<Engine> make_engine(EngineMakers::Maker EngineMakers::* which,
                                                    const Graph& graph) const;
  [[nodiscard]] std::unique_ptr<Generator> make_generator(const EdgeModel& model,
                                                          const Scratch& scratch,
                                                          const Progress& progress) const;

 private:
  ChosenProcessor chosen_;
};

}  // namespace pmgpu::detail
