#pragma once

#include <memory>

#include <pmgpu/run_options.hpp>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

struct ChosenProcessor {
  std::shared_ptr<Processor> processor;
  Placement placement;
};

/// A GPU or the CPU, as the options and this build allow, borrowed from their context.
ChosenProcessor choose_processor(const RunOptions& options);

}  // namespace pmgpu::detail
