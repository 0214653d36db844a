#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <pmgpu/run_options.hpp>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

struct ChosenProcessor {
  std::shared_ptr<Processor> processor;
  Placement placement;
};

/// An estimate of a job, in the seconds of one thread of the CPU.
struct CpuWork {
  double set_up = 0;
  double each_run = 0;
  /// The most host memory that it may need. A job that might not fit is left to the GPU.
  std::uint64_t bytes = 0;
};

/// A GPU or the CPU, as the options and this build allow, borrowed from their context. Where the
/// options give the runs, On::automatic weighs the `work`.
ChosenProcessor choose_processor(const RunOptions& options, std::optional<CpuWork> work = {});

}  // namespace pmgpu::detail
