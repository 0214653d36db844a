#pragma once

#include <vector>

#include "table/compile/plan.hpp"

namespace pmgpu::detail::tables {

/// A Program, on the host.
struct Code {
  std::vector<Instruction> instructions;
  std::vector<Stage> stages;
  std::vector<std::uint8_t> key_slots;
  /// The source's columns, in the order in which the instructions number them.
  std::vector<std::size_t> columns;
  std::uint32_t slots = 0;
};

/// Each condition that the filter joins with `and` runs before the next one's columns are read.
Code generate_code(const Plan& plan);

}  // namespace pmgpu::detail::tables
