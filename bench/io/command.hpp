#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "bench/io/run.hpp"

namespace pmgpu::bench::io {

std::shared_ptr<detail::Processor> open_processor(const RunOptions& options);

/// `pmgpu-bench io`, given the words after those two.
void run_command(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
                 const OpenProcessor& open = open_processor);

}  // namespace pmgpu::bench::io
