#include "bench/cases/graph_cases.hpp"

#include <algorithm>

#include <pmgpu/bfs.hpp>
#include <pmgpu/components.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/sssp.hpp>

#include "base/error.hpp"
#include "base/os/huge_vector.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/atomics.hpp"
#include "base/threads/parallel.hpp"
#include "bench/harness/timing.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

struct GraphBaseline {
  std::string name;
  std::function<void()> run;
  /// How many searches, or the like, one call stands for.
  std::size_t runs = 1;
  bool is_warm = false;
};

GraphBaseline raw_pass_of(const Graph& graph, const Target& target) {
  return {graph.weighted() ? "raw pass of edges and weights" : "raw pass",
          target.raw_pass(graph.edges() * (graph.weighted() ? 8 : 4))};
}

GraphBaseline cpu_twin_at_its_best(const Graph& graph, const std::vector<VertexId>& sources) {
  const auto twin = std::make_shared<Bfs>(graph, RunOptions{.on = On::cpu});
  const unsigned most = thread_count();
  const auto search = [=](unsigned threads, std::size_t count) {
    set_thread_count(threads);
    const Stopwatch watch;
    for (const VertexId source : std::span(sources).first(count)) twin->run(source);
    set_thread_count(most);
    return watch.seconds();
  };
  search(most, 1);
  std::pair best{search(most, 3), most};
  for (unsigned threads = 1; threads < most; threads *= 2) {
    best = std::min(best, {search(threads, 3), threads});
  }
  return {fmt::format("the CPU twin on {} of {} threads", best.second, most),
          [=] { search(best.second, sources.size()); }, sources.size(), true};
}

/// `work` does `runs` runs, and returns the bytes that they read from the medium.
Result time_runs(const GraphAlgorithm& algorithm, std::size_t runs,
                 const std::function<std::uint64_t()>& work, const GraphBaseline& baseline) {
  std::uint64_t bytes_read = 0;
  const Medians seconds = time_alternating([&] { bytes_read = work(); }, baseline.run,
                                           {.count = 5, .warm_up = !baseline.is_warm});
  const Medians each{seconds.work / static_cast<double>(runs),
                     seconds.baseline / static_cast<double>(baseline.runs)};
  Result result = duration(each, 1e3, "ms", baseline.name);
  result.details = {{"memory_used", algorithm.memory_used()},
                    {"bytes_read_per_run", bytes_read / runs}};
  return result;
}

constexpr std::uint64_t kLengthsAtOnce = 1U << 16U;

std::vector<std::uint32_t> lengths_of(const Bfs& bfs) { return bfs.depths(); }
std::vector<std::uint32_t> lengths_of(const Sssp& sssp) {
  const std::vector<double> distances = sssp.distances();
  auto lengths = zeros_in_huge_pages<std::uint32_t>(distances.size());
  parallel_for(lengths.size(), kLengthsAtOnce, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      lengths[i] = static_cast<std::uint32_t>(std::min<double>(distances[i], Bfs::kUnreached));
    }
  });
  return lengths;
}

struct Reach {
  std::uint64_t vertices = 0;
  std::uint32_t farthest = 0;
};

Reach reach_of(std::span<const std::uint32_t> lengths) {
  Reach all;
  parallel_for(lengths.size(), kLengthsAtOnce, [&](std::uint64_t begin, std::uint64_t end) {
    Reach own;
    for (const std::uint32_t length : lengths.subspan(begin, end - begin)) {
      own.vertices += length != Bfs::kUnreached ? 1 : 0;
      own.farthest = std::max(own.farthest, length != Bfs::kUnreached ? length : 0);
    }
    relaxed::add(all.vertices, own.vertices);
    relaxed::raise(all.farthest, own.farthest);
  });
  return all;
}

double farthest_in(const BfsSummary& summary) { return summary.max_depth; }
double farthest_in(const SsspSummary& summary) { return summary.max_distance; }

template <class Search>
Result time_searches(const GraphRig& rig, const Target& target, const GraphBaseline& baseline) {
  const std::vector<VertexId> sources = rig.sources();
  Search search(rig.graph(), rig.run_options());
  std::vector<decltype(search.run(0))> timed;
  const auto search_all = [&] {
    std::uint64_t bytes_read = 0;
    for (const VertexId source : sources)
      bytes_read += timed.emplace_back(search.run(source)).bytes_read;
    return bytes_read;
  };
  Result result = time_runs(search, sources.size(), search_all, baseline);

  const auto checks = target.checks(rig.model());
  const auto positions =
      rig.graph().weighted() ? read_positions(rig.graph(), Verify::yes) : std::vector<Vertex>();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    search.run(sources[i]);
    const std::vector<std::uint32_t> lengths = lengths_of(search);
    if (!checks->are_shortest(lengths, sources[i], positions)) return result;
    const auto [vertices, farthest] = reach_of(lengths);
    for (std::size_t run = i; run < timed.size(); run += sources.size()) {
      if (timed[run].reached != vertices || farthest_in(timed[run]) != farthest) return result;
    }
  }
  result.verified = true;
  return result;
}

Result time_iterations(const GraphRig& rig, const Target& target) {
  constexpr std::uint32_t kIterations = 10;
  PageRank pagerank(rig.graph(), rig.run_options());
  pagerank.run({.iterations = kIterations - 1});
  const std::vector<double> before = pagerank.scores();
  Result result = time_runs(
      pagerank, kIterations, [&] { return pagerank.run({.iterations = kIterations}).bytes_read; },
      raw_pass_of(rig.graph(), target));
  result.verified =
      is_next_ranking(rig.graph(), PageRankOptions{}.damping, before, pagerank.scores());
  return result;
}

Result time_components(const GraphRig& rig, const Target& target) {
  const Stopwatch set_up;
  Components components(rig.graph(), rig.run_options());
  const double set_up_seconds = set_up.seconds();
  Result result = time_runs(
      components, 1, [&] { return components.run().bytes_read; }, raw_pass_of(rig.graph(), target));
  result.verified = target.checks(rig.model())->are_components(components.labels());
  result.details["set_up_seconds"] = set_up_seconds;
  return result;
}

std::string source_flag(const GraphRig& rig) {
  return fmt::format("--source={}", rig.sources()[0]);
}

}  // namespace

Result run_bfs(GraphRig& rig, const Target& target) {
  Result result =
      time_searches<Bfs>(rig, target,
                         rig.is_grid() ? cpu_twin_at_its_best(rig.graph(), rig.sources())
                                       : raw_pass_of(rig.graph(), target));
  rig.describe(result, {"bfs", source_flag(rig)});
  return result;
}

Result run_placed_bfs(GraphRig& rig) {
  const auto both = rig.on_both();
  const Graph placed(both->ns(), both->object());
  const std::vector<VertexId> sources = rig.sources();
  RunOptions options = rig.run_options();
  options.access.path = Path::automatic;
  // Each side sets up anew, and keeps nothing.
  const auto search = [&](const Graph& graph, std::vector<std::uint64_t>& reached) {
    Bfs bfs(graph, options);
    for (const VertexId source : sources) reached.push_back(bfs.run(source).reached);
    return bfs.path().path;
  };
  std::array<std::vector<std::uint64_t>, 2> reached;
  Path path{};
  Result result = duration(time_alternating([&] { path = search(placed, reached[0]); },
                                            [&] { search(rig.graph(), reached[1]); }, {.count = 5}),
                           1e3, "ms", "on PMem alone");
  result.details = {{"searches", sources.size()}, {"path", to_string(path)}};
  result.verified = reached[0] == reached[1];
  return result;
}

Result run_sssp(GraphRig& rig, const Target& target) {
  Result result = time_searches<Sssp>(rig, target, raw_pass_of(rig.graph(), target));
  rig.describe(result, {"sssp", source_flag(rig)});
  return result;
}

Result run_pagerank(GraphRig& rig, const Target& target) {
  Result result = time_iterations(rig, target);
  rig.describe(result, {"pagerank", "--iterations=1"});
  return result;
}

Result run_components(GraphRig& rig, const Target& target) {
  Result result = time_components(rig, target);
  rig.describe(result, {"components"});
  return result;
}

}  // namespace pmgpu::bench
