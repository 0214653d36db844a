#pragma once

#include <functional>

#include <pmgpu/run_options.hpp>

#include "bench/io/mover.hpp"

namespace pmgpu::bench::io {

using OpenProcessor = std::function<std::shared_ptr<detail::Processor>(const RunOptions&)>;

/// Of one direction.
struct Outcome {
  Mode direction{};
  std::string kind;
  std::string remark;
  std::vector<std::uint64_t> requests;  ///< by worker
  std::uint64_t bytes = 0;
  double waited_seconds = 0;  ///< of all requests together
  double seconds = 0;
};

/// Calls `report` for the run, and again for the reading back of a verified write.
void run_plan(const Plan& plan, const OpenProcessor& open,
              const std::function<void(const Outcome&)>& report);

}  // namespace pmgpu::bench::io
