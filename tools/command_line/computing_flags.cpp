#include <limits>

#include "tools/command_line/command_line.hpp"
#include "tools/command_line/options.hpp"

namespace pmgpu::detail {
namespace {

CLI::App& add_algorithm(CLI::App& app, Arguments& args, const std::string& name, Action action,
                        const std::string& summary, const std::string& flags,
                        const std::string& value) {
  CLI::App& command = add_command(app, args, name, action, summary, "data.pm votes " + flags);
  command.add_option("GRAPH", args.name, "The graph's name")->required();
  command
      .add_option("--output", args.output,
                  fmt::format("Write an `id {}` line for each vertex", value))
      ->type_name("FILE");
  add_name(command, "--save", args.save, "Keep the result as an array, and the ids as NAME/ids");
  command.add_flag("--replace", args.replace, "Let --save replace objects of those names")
      ->needs("--save");
  add_run_flags(command, args.run);
  return command;
}

void add_algorithms(CLI::App& app, Arguments& args) {
  for (CLI::App* const search :
       {&add_algorithm(app, args, "bfs", run_bfs, "Search a graph breadth-first",
                       "--source 30 --output depths.txt", "depth"),
        &add_algorithm(app, args, "sssp", run_sssp, "Find the shortest paths from one vertex",
                       "--source 30 --save distances", "distance")}) {
    add_parsed(*search, "--source", "Where to start; may be repeated, for a search from each",
               [&args](const std::string& text) { args.sources.push_back(text); })
        ->trigger_on_parse()
        ->required()
        ->type_name("ID");
  }

  CLI::App& pagerank = add_algorithm(app, args, "pagerank", run_pagerank, "Rank a graph's vertices",
                                     "--tolerance 1e-6 --checkpoint votes-ranking", "score");
  constexpr std::uint64_t kMost = std::numeric_limits<std::uint32_t>::max();
  add_number(pagerank, "--iterations", args.pagerank.iterations, {0, kMost},
             "How many (default: 20)")
      ->excludes(add_fraction(pagerank, "--tolerance", args.pagerank.tolerance, 1e-15,
                              "Iterate until the scores change by less than this in sum"));
  add_fraction(pagerank, "--damping", args.pagerank.damping, 0,
               "The chance of following an arc (default: 0.85)");
  add_number(pagerank, "--top", args.top, {0, kMost}, "How many of the best to show (default: 10)");
  add_name(pagerank, "--checkpoint", args.checkpoint,
           "Save progress under this name, and go on from it");

  add_algorithm(app, args, "components", run_components,
                "Find a graph's weakly connected components", "--output labels.txt", "label");
}

void add_query(CLI::App& app, Arguments& args) {
  CLI::App& command = add_command(
      app, args, "query", run_query, "Filter, group and aggregate a table or an array",
      "data.pm trips --select 'count(*), avg(tip)' --where 'fare > 10' --group-by payment");
  command.add_option("TABLE", args.name, "A table, or an array as the one column `values`")
      ->required();
  const auto add_clause = [&](const std::string& flag, std::string& text, const std::string& help) {
    command.add_option(flag, text, help)->type_name("TEXT");
  };
  add_clause("--select", args.query.select,
             "count, sum, min, max and avg of expressions (default: count(*))");
  add_clause("--where", args.query.where, "A condition on each row, as in SQL");
  add_clause("--group-by", args.query.group_by, "Columns or expressions");
  add_clause("--order-by", args.query.order_by,
             "Keys, aggregates or aliases, each perhaps with desc (default: the keys)");
  add_number(command, "--limit", args.query.limit, {0, std::numeric_limits<std::uint64_t>::max()},
             "The most rows to give");
  add_run_flags(command, args.run);
}

}  // namespace

void add_processor_flags(CLI::App& command, RunOptions& run) {
  add_on(command, run.on);
  add_number(command, "--gpu", run.gpu, {0, 1023}, "Which GPU (default: 0)");
  add_size(command, "--gpu-memory", run.access.gpu_memory,
           "The most GPU memory to use (default: 80% of what is free)");
  add_size(command, "--host-memory", run.access.host_memory,
           "The most host memory to use (default: half of what is available)");
}

void add_run_flags(CLI::App& command, RunOptions& run) {
  add_processor_flags(command, run);
  std::vector<std::pair<std::string, Path>> paths;
  paths.reserve(kNamedPaths.size());
  for (const Path path : kNamedPaths) {
    paths.emplace_back(to_string(path), path);
  }
  add_choice(command, "--path", run.access.path, paths, "How to reach the data");
  command.add_flag_callback(
      "--no-verify", [&run] { run.access.verify = Verify::no; }, "Skip the checksums");
}

void add_computing_commands(CLI::App& app, Arguments& args) {
  add_algorithms(app, args);
  add_query(app, args);
}

}  // namespace pmgpu::detail
