#include <pmgpu/bfs.hpp>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/trace.hpp"
#include "graph/dispatch.hpp"
#include "graph/layout.hpp"

namespace pmgpu {

using namespace detail;

struct Bfs::State {
  State(const Graph& searched, const RunOptions& options)
      : graph(searched),
        connected(connected_vertices(searched)),
        verify(options.access.verify),
        backend(options),
        searcher(backend.make_searcher(searched)) {}

  Graph graph;
  Vertex connected;
  Verify verify;
  Backend backend;
  std::unique_ptr<Searcher> searcher;
  /// Of the last run that finished.
  Vertex source = kNoVertex;
};

Bfs::Bfs(const Graph& graph, const RunOptions& options)
    : state_(std::make_unique<State>(graph, options)) {}
Bfs::Bfs(Bfs&&) noexcept = default;
Bfs& Bfs::operator=(Bfs&&) noexcept = default;
Bfs::~Bfs() = default;

const Placement& Bfs::placement() const { return state_->backend.placement(); }
const PathChoice& Bfs::path() const { return state_->searcher->path(); }
PathCounters Bfs::counters(Path path) const {
  return state_->backend.processor().counters().of(path);
}
std::uint64_t Bfs::memory_used() const { return state_->backend.processor().own_budget().used(); }

BfsSummary Bfs::run(VertexId source) {
  const TraceRange trace("bfs");
  const std::uint64_t rank = rank_of(state_->graph, source, state_->verify);
  Vertex position = 0;
  state_->graph.group()
      .array(member::kPositions)
      .read(rank, std::span(&position, 1), state_->verify);
  state_->source = kNoVertex;
  const BfsSummary summary =
      position < state_->connected ? state_->searcher->run(position) : BfsSummary{.reached = 1};
  state_->source = position;
  return summary;
}

std::vector<std::uint32_t> Bfs::depths() const {
  const Vertex source = state_->source;
  if (source == kNoVertex)
    fail(Errc::invalid_argument, "there are no depths until a search has run");
  std::vector<std::uint32_t> by_position;
  if (source < state_->connected) by_position = state_->searcher->depths();

  // Each entry starts as the vertex's position and becomes its depth.
  std::vector<std::uint32_t> result(state_->graph.vertices());
  state_->graph.group().array(member::kPositions).read<Vertex>(0, result, state_->verify);
  parallel_for(result.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint32_t& entry : std::span(result).subspan(begin, end - begin)) {
      const std::uint32_t if_isolated = entry == source ? 0 : kUnreached;
      entry = entry < by_position.size() ? by_position[entry] : if_isolated;
    }
  });
  return result;
}

}  // namespace pmgpu
