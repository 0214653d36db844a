#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace pmgpu::bench {

/// The `pmgpu-bench` program. `words` excludes its own name. Returns the exit status.
int run_program(const std::vector<std::string>& words, std::ostream& out, std::ostream& err);

}  // namespace pmgpu::bench
