#include <algorithm>
#include <cmath>
#include <limits>

#include <pmgpu/pagerank.hpp>

#include "access/processor/arena.hpp"
#include "base/error.hpp"
#include "base/trace.hpp"
#include "graph/algorithms/iterations.hpp"
#include "graph/algorithms/rank_checkpoint.hpp"

namespace pmgpu {

using namespace detail;

std::uint32_t detail::most_iterations(const PageRankOptions& options) {
  if (std::isnan(options.damping) || options.damping < 0 || options.damping >= 1) {
    fail(Errc::invalid_argument, "the damping must be at least 0 and below 1, not {}",
         options.damping);
  }
  if (!options.tolerance) return options.iterations.value_or(20);
  if (std::isnan(*options.tolerance) || *options.tolerance < 1e-15) {
    fail(Errc::invalid_argument, "the tolerance must be 1e-15 or more, not {}", *options.tolerance);
  }
  // The change starts at 2 or less and shrinks by the damping, so after these only rounding is
  // left.
  const double enough =
      2 + (std::log(std::min(*options.tolerance, 1.0) / 2) / std::log(options.damping));
  return options.iterations.value_or(static_cast<std::uint32_t>(
      std::min<double>(enough, std::numeric_limits<std::uint32_t>::max())));
}

namespace {

ResultOrder<Scores> scores_of(const AlgorithmState& state) {
  return state.results<Scores>("scores", {state.engine_as<RankEngine>().scores(), state.connected,
                                          fraction_of(state.isolated_score)});
}

PageRankSummary rank(AlgorithmState& state, const PageRankOptions& options, std::uint32_t most,
                     RankCheckpoint* checkpoint) {
  const TraceRange trace("pagerank");
  auto& engine = state.engine_as<RankEngine>();
  const std::uint64_t bytes_before = engine.bytes_read();
  const std::uint64_t vertices = std::max<std::uint64_t>(state.graph.vertices(), 1);
  const std::uint64_t isolated = state.graph.vertices() - state.connected;
  state.finished = false;

  const auto restored = checkpoint != nullptr ? checkpoint->restore() : std::nullopt;
  RankProgress now = restored.value_or(RankProgress{.isolated_score = kWholeMass / vertices});
  const std::uint32_t resumed_from = now.iterations;
  const auto has_converged = [&] {
    return now.iterations > 0 && fraction_of(now.change) < options.tolerance.value_or(0);
  };
  if (resumed_from > most && (options.iterations || !options.tolerance)) {
    fail(Errc::invalid_argument,
         "the checkpoint holds {} iterations, more than the {} asked for; remove it, or name "
         "another",
         resumed_from, most);
  }
  const auto is_done = [&] { return now.iterations >= most || has_converged(); };

  Mass dangling = restored ? engine.start_from_scores() : engine.start_evenly(now.isolated_score);
  while (!is_done()) {
    // Rounding may leave a little more than the whole.
    const Mass followed =
        kWholeMass - std::min(kWholeMass, dangling + (isolated * now.isolated_score));
    const Mass base = (kWholeMass - scaled(followed, options.damping)) / vertices;
    const RankEngine::Iterated iterated = engine.iterate(base, options.damping);
    const auto [low, high] = std::minmax(base, now.isolated_score);
    now = {now.iterations + 1, base, iterated.change + (isolated * (high - low))};
    dangling = iterated.dangling;
    if (checkpoint != nullptr && (is_done() || checkpoint->is_due())) checkpoint->save(now);
    if (options.progress) options.progress("ranking", now.iterations, most);
  }
  state.isolated_score = now.isolated_score;
  state.finished = true;
  return {now.iterations, resumed_from, fraction_of(now.change),
          engine.bytes_read() - bytes_before};
}

}  // namespace

PageRank::PageRank(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(std::make_unique<AlgorithmState>(graph, options, &EngineMakers::pagerank, 4)) {
}

PageRankSummary PageRank::run(const PageRankOptions& options) {
  return rank(state(), options, most_iterations(options), nullptr);
}

PageRankSummary PageRank::run(const PageRankOptions& options, Namespace& ns,
                              std::string_view checkpoint) {
  const std::uint32_t most = most_iterations(options);
  RankCheckpoint saved(state(), options.damping, ns, checkpoint);
  return rank(state(), options, most, &saved);
}

std::vector<double> PageRank::scores() const { return scores_of(state()).to_vector(); }

void PageRank::scores_into(std::span<double> target) const { scores_of(state()).copy_into(target); }

}  // namespace pmgpu
