#include "bench/harness/graph_rig.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::bench {

using namespace detail;

GraphRig::GraphRig(const Settings& settings, GraphModel model, Lists lists)
    : settings_(settings),
      lists_(lists),
      options_{.model = model,
               .scale = settings.sizes.graph_scale - (model == GraphModel::grid ? 2 : 0),
               .weighted = lists == Lists::weighted,
               .run = {.on = settings.on,
                       .access = {.gpu_memory = std::uint64_t{32} << settings.sizes.graph_scale}},
               .temp_dir = std::filesystem::is_directory(settings.disk) ? settings.disk : ""},
      pmem_(settings.pmem),
      disk_(settings.disk),
      build_seconds_(build()),
      graph_(pmem_.ns(), pmem_.object()) {}

double GraphRig::build() {
  pmem_.agree_with(disk_);
  const Stopwatch watch;
  Transaction transaction = pmem_.ns().begin();
  generate_graph(transaction, pmem_.object(), options_);
  transaction.commit();
  return watch.seconds();
}

RunOptions GraphRig::run_options() const {
  RunOptions run = options_.run;
  run.access.path = Path::mapped;
  return run;
}

std::vector<VertexId> GraphRig::sources() const {
  constexpr std::size_t kSources = 16;
  std::vector<VertexId> sources;
  for (std::uint64_t draw = 0; sources.size() < kSources; ++draw) {
    const auto id = static_cast<VertexId>(random_at(kSources, draw) % graph_.vertices());
    if (position_of(graph_, id, Verify::yes) < connected_vertices(graph_)) sources.push_back(id);
  }
  return sources;
}

std::unique_ptr<Workspace> GraphRig::on_both() const {
  auto both = std::make_unique<Workspace>(own_folder(settings_.disk));
  own_folder(settings_.pmem);
  both->require_on_disk();
  both->copy_from(pmem_);
  both->ns().place({{both->object()}, {both->path(), both->attach(settings_.pmem, 0)}});
  return both;
}

double GraphRig::time_new_process(const Workspace& space,
                                  const std::vector<std::string>& command) const {
  std::vector<std::string> words = command;
  words.insert(words.begin(),
               std::filesystem::read_symlink("/proc/self/exe").replace_filename("pmgpu"));
  words.insert(words.end(),
               {space.path(), space.object(), options_.run.on == On::gpu ? "--on=gpu" : "--on=cpu",
                fmt::format("--gpu-memory={}", options_.run.access.gpu_memory)});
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
  if (waitpid(child, &status, 0) != child || status != 0) {
    fail(Errc::io, "`pmgpu {}` failed", command[0]);
  }
  return watch.seconds();
}

void GraphRig::describe(Result& result, const std::vector<std::string>& command) {
  const Group& group = graph_.group();
  std::uint64_t stored = 0;
  for (const auto& name : group.members()) stored += group.array(name).bytes();
  const auto per_edge = [&](std::uint64_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(graph_.edges());
  };
  result.details["scale"] = options_.scale;
  result.details["edges"] = graph_.edges();
  result.details["build_seconds"] = build_seconds_;
  result.details["stored_bytes_per_edge"] = per_edge(stored);
  result.details["list_bytes_per_edge"] = per_edge(group.array(member::lists(lists_)).bytes());
  result.details["first_result_seconds_pmem"] = time_new_process(pmem_, command);
  disk_.copy_from(pmem_);
  disk_.drop_page_cache();
  result.details["first_result_seconds_cold_file"] = time_new_process(disk_, command);
}

}  // namespace pmgpu::bench
