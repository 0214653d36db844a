#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include <pmgpu/bfs.hpp>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "bench/kernels.hpp"
#include "bench/pinned_copy.hpp"
#include "bench/rows.hpp"
#include "bench/workspace.hpp"
#include "graph/layout.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr std::size_t kSources = 16;

/// Returns the seconds that it took.
double build(Workspace& space, const GenerateOptions& options) {
  const Stopwatch watch;
  Transaction transaction = space.ns().begin();
  generate_graph(transaction, space.object(), options);
  transaction.commit();
  return watch.seconds();
}

/// Uniform among the vertices that have an edge.
std::vector<VertexId> choose_sources(const Graph& graph) {
  const Array positions = graph.group().array(member::kPositions);
  std::vector<VertexId> sources;
  for (std::uint64_t draw = 0; sources.size() < kSources; ++draw) {
    const std::uint64_t id = random_at(kSources, draw) % graph.vertices();
    Vertex position = 0;
    positions.read(id, std::span(&position, 1));
    if (position < connected_vertices(graph)) sources.push_back(static_cast<VertexId>(id));
  }
  return sources;
}

/// From the start of `pmgpu bfs` to its exit.
double time_new_process(const Workspace& space, VertexId source, const RunOptions& run) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("pmgpu");
  std::vector<std::string> words{program,
                                 "bfs",
                                 space.path(),
                                 space.object(),
                                 fmt::format("--source={}", source),
                                 "--on=gpu",
                                 fmt::format("--gpu-memory={}", run.access.gpu_memory)};
  std::vector<char*> argv(words.size() + 1);
  std::transform(words.begin(), words.end(), argv.begin(), [](auto& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  const Stopwatch watch;
  pid_t child = 0;
  const int refusal = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) fail_system(refusal, "start", words[0]);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) fail(Errc::io, "`pmgpu bfs` failed");
  return watch.seconds();
}

Result time_searches(const Graph& graph, std::span<const VertexId> sources,
                     const GenerateOptions& options) {
  RunOptions run = options.run;
  run.access.path = Path::mapped;
  Bfs bfs(graph, run);
  const PinnedCopy raw_pass(graph.edges() * sizeof(Vertex));
  std::vector<BfsSummary> timed;
  const Medians seconds = time_alternating(
      [&] {
        for (const VertexId source : sources) timed.push_back(bfs.run(source));
      },
      [&] { raw_pass.to_gpu(); });

  bool right = true;
  std::uint64_t bytes_read = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    bytes_read += bfs.run(sources[i]).bytes_read;
    std::vector<std::uint32_t> depths = bfs.depths();
    right = right && depths_are_right(EdgeModel(options), depths, static_cast<Vertex>(sources[i]));
    std::erase(depths, Bfs::kUnreached);
    const std::uint32_t deepest = right ? *std::max_element(depths.begin(), depths.end()) : 0;
    for (std::size_t run_index = i; run_index < timed.size(); run_index += sources.size()) {
      const BfsSummary& summary = timed[run_index];
      right = right && summary.reached == depths.size() && summary.max_depth == deepest;
    }
  }
  const double per_search = seconds.work / static_cast<double>(sources.size());
  return {.value = 1e3 * per_search,
          .unit = "ms",
          .baseline = "raw pass",
          .baseline_value = 1e3 * seconds.baseline,
          .ratio = seconds.baseline / per_search,
          .verified = right,
          .details = {{"scale", options.scale},
                      {"edges", graph.edges()},
                      {"gpu_memory_used", bfs.memory_used()},
                      {"bytes_read_per_search", bytes_read / sources.size()}}};
}

}  // namespace

Result run_bfs(const Settings& settings, GraphModel model) {
  GenerateOptions options{.model = model, .scale = settings.quick ? 22U : 26U};
  // A quarter of the raw edges.
  options.run = {.on = On::gpu, .access = {.gpu_memory = std::uint64_t{32} << options.scale}};
  options.temp_dir = settings.disk;

  Workspace pmem(settings.pmem);
  const double build_seconds = build(pmem, options);
  const Graph graph(pmem.ns(), pmem.object());
  const std::vector<VertexId> sources = choose_sources(graph);
  Result result = time_searches(graph, sources, options);

  std::uint64_t stored = 0;
  for (const auto& name : graph.group().members()) stored += graph.group().array(name).bytes();
  const auto per_edge = [&](std::uint64_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(graph.edges());
  };
  result.details["build_seconds"] = build_seconds;
  result.details["stored_bytes_per_edge"] = per_edge(stored);
  result.details["list_bytes_per_edge"] =
      per_edge(graph.group().array(member::lists(Direction::out)).bytes());
  result.details["first_result_seconds_pmem"] = time_new_process(pmem, sources[0], options.run);

  Workspace disk(settings.disk);
  build(disk, options);
  disk.drop_page_cache();
  result.details["first_result_seconds_cold_file"] =
      time_new_process(disk, sources[0], options.run);
  return result;
}

}  // namespace pmgpu::bench
