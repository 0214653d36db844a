#include <atomic>
#include <cmath>

#include <pmgpu/graph_map.hpp>

#include "access/processor/cpu_processor.hpp"
#include "bench/kernels/graph_checks_on.hpp"
#include "graph/traverse/cpu_operators.hpp"

namespace pmgpu::bench {

using namespace detail;

std::unique_ptr<GraphChecks> checks_on_cpu(const EdgeModel& model) {
  return std::make_unique<GraphChecksOn<CpuOperators>>(
      model, std::make_shared<CpuProcessor>(AccessOptions{}));
}

bool is_next_ranking(const Graph& graph, double damping, std::span<const double> before,
                     std::span<const double> after) {
  const GraphMap out(graph, Lists::out, {.on = On::cpu});
  const GraphMap in(graph, Lists::in, {.on = On::cpu});
  const std::vector<Position> positions = out.positions();
  if (before.size() != positions.size() || after.size() != positions.size()) return false;

  auto shares = zeros_in_huge_pages<double>(positions.size());
  std::atomic<double> dangling = 0;
  parallel_for(positions.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
    double own = 0;
    for (std::uint64_t rank = begin; rank < end; ++rank) {
      const std::uint32_t degree = out.ref().degree(positions[rank]);
      (degree == 0 ? own : shares[positions[rank]]) += before[rank] / std::max(degree, 1U);
    }
    dangling += own;
  });
  const double base = (1 - damping + (damping * dangling)) / static_cast<double>(positions.size());
  std::atomic<bool> right = true;
  parallel_for(positions.size(), 1U << 12U, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t rank = begin; rank < end; ++rank) {
      double sum = 0;
      in.ref().for_each_neighbour(positions[rank], [&](Position from) { sum += shares[from]; });
      const bool is_near = std::abs((after[rank] / (base + (damping * sum))) - 1) < 1e-7;
      if (!is_near) right = false;
    }
  });
  return right;
}

}  // namespace pmgpu::bench
