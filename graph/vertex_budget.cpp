#include "graph/vertex_budget.hpp"

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

void require_vertex_budget(const Processor& processor, std::uint64_t bytes,
                           std::string_view owner) {
  const Budget& budget = processor.own_budget();
  if (bytes <= budget.left()) return;
  const std::uint64_t needed = budget.used() + bytes;
  fail(Errc::over_budget,
       "{} needs {} of {} memory for its per-vertex state, and the budget is {}; {} to {} or "
       "more",
       owner, format_size(needed), processor.is_gpu() ? "GPU" : "host", format_size(budget.limit()),
       budget.advice(), exact_size(round_up(needed, needed < 64_MiB ? 1_KiB : 1_MiB)));
}

}  // namespace pmgpu::detail
