#include <limits>

#include "tools/command_line.hpp"
#include "tools/options.hpp"

namespace pmgpu::detail {
namespace {

void add_processor_flags(CLI::App& command, RunOptions& run) {
  add_choice(command, "--on", run.on, {{"auto", On::automatic}, {"gpu", On::gpu}, {"cpu", On::cpu}},
             "Where to run (default: a GPU if there is one)");
  add_number(command, "--gpu", run.gpu, {0, 1023}, "Which GPU (default: 0)");
  add_size(command, "--gpu-memory", run.access.gpu_memory,
           "The most GPU memory to use (default: 80% of what is free)");
  add_size(command, "--host-memory", run.access.host_memory,
           "The most host memory to use (default: half of what is available)");
}

void add_storing_flags(CLI::App& command, Arguments& args) {
  command.add_option("NAME", args.name, "The name to store it under")->required();
  command.add_flag("--replace", args.replace, "Replace an object of that name");
  command.add_option("--temp-dir", args.temp_dir, "Where sorting spills (default: beside NS)")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
}

void add_import(CLI::App& app, Arguments& args) {
  CLI::App& command = add_command(app, args, "import", "Store a graph from a text file",
                                  "data.pm votes wiki-Vote.txt.gz");
  add_storing_flags(command, args);
  command.add_option("FILE", args.file, "Plain, gzip or zstd; - is standard input")->required();
  add_choice<std::string>(command, "--as", args.import_as,
                          {{"graph", "graph"}, {"table", "table"}, {"array", "array"}},
                          "What to make of it; only graph works in this version");
  command.add_option(
      "--format", args.import.format,
      "edgelist, csv, konect, mtx, dimacs, metis or adjacency (default: told from FILE)");
  command.add_flag_callback(
      "--undirected", [&args] { args.import.writer.directed = false; }, "Edges go both ways");
  add_file(command, "--vertices", args.import.vertices_file, "More vertices, one a line");
  add_choice(command, "--ids", args.import.ids,
             {{"auto", IdKind::automatic}, {"integer", IdKind::integer}, {"text", IdKind::text}},
             "Whether an edge list has numbers or names");
  add_choice(command, "--header", args.import.header,
             {{"auto", std::nullopt}, {"yes", true}, {"no", false}},
             "Whether an edge list's first line names its columns");
  add_choice(command, "--separator", args.import.separator,
             {{"auto", std::nullopt},
              {"blanks", ' '},
              {"tab", '\t'},
              {"comma", ','},
              {"semicolon", ';'},
              {"bar", '|'}},
             "What stands between names");
  command
      .add_option("--source-column", args.import.source_column,
                  "Counted from 1 (default: told from the header, or 1)")
      ->type_name("N|NAME");
  command
      .add_option("--target-column", args.import.target_column,
                  "The same (default: told from the header, or 2)")
      ->type_name("N|NAME");
  command
      .add_option("--weight-column", args.import.weight_column,
                  "Counted from 1 (default: the third, if numeric)")
      ->type_name("N|NAME|none");
  add_size(command, "--host-memory", args.import.writer.host_memory,
           "Memory for sorting (default: half of what is available)");
}

void add_generate(CLI::App& app, Arguments& args) {
  CLI::App& command =
      add_command(app, args, "generate", "Store a random undirected graph, or a grid",
                  "data.pm web kron --scale 20");
  GenerateOptions& options = args.generate;
  add_storing_flags(command, args);
  add_choice(command, "MODEL", options.model,
             {{"kron", GraphModel::kron}, {"urand", GraphModel::urand}, {"grid", GraphModel::grid}},
             "Kronecker, uniform, or a square grid")
      ->required();
  add_number(command, "--scale", options.scale, {1, 31}, "2^N vertices")->required();
  add_number(command, "--edge-factor", options.edge_factor, {1, 1024},
             "Edges drawn per vertex (default: 16)");
  command.add_flag("--weighted", options.weighted, "Weights from 1 to 255");
  add_number(command, "--seed", options.seed, {0, std::numeric_limits<std::uint64_t>::max()},
             "The same seed gives the same graph (default: 1)");
  add_processor_flags(command, args.run);
}

void add_export(CLI::App& app, Arguments& args) {
  CLI::App& command =
      add_command(app, args, "export", "Write a graph as text", "data.pm votes votes.mtx");
  command.add_option("NAME", args.name, "What to write")->required();
  command.add_option("FILE", args.output, "A .el, .csv or .mtx file; - is standard output")
      ->required();
  command.add_option("--format", args.exporting.format,
                     "edgelist, csv or mtx (default: told from FILE)");
  add_file(command, "--vertices", args.exporting.vertices_file, "List all vertices there too");
}

CLI::App& add_algorithm(CLI::App& app, Arguments& args, const std::string& name,
                        const std::string& summary, const std::string& flags,
                        const std::string& value) {
  CLI::App& command = add_command(app, args, name, summary, "data.pm votes " + flags);
  command.add_option("GRAPH", args.name, "The graph's name")->required();
  command
      .add_option("--output", args.output,
                  fmt::format("Write an `id {}` line for each vertex", value))
      ->type_name("FILE");
  add_name(command, "--save", args.save, "Keep the result as an array, and the ids as NAME/ids");
  command.add_flag("--replace", args.replace, "Let --save replace objects of those names");
  add_processor_flags(command, args.run);
  std::vector<std::pair<std::string, Path>> paths;
  for (const Path path :
       {Path::automatic, Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
    paths.emplace_back(to_string(path), path);
  }
  add_choice(command, "--path", args.run.access.path, paths, "How to reach the edges");
  command.add_flag_callback(
      "--no-verify", [&args] { args.run.access.verify = Verify::no; }, "Skip the checksums");
  return command;
}

void add_algorithms(CLI::App& app, Arguments& args) {
  for (CLI::App* const search :
       {&add_algorithm(app, args, "bfs", "Search a graph breadth-first",
                       "--source 30 --output depths.txt", "depth"),
        &add_algorithm(app, args, "sssp", "Find the shortest paths from one vertex",
                       "--source 30 --save distances", "distance")}) {
    search->add_option("--source", args.source, "Where to start")->required()->type_name("ID");
  }

  CLI::App& pagerank = add_algorithm(app, args, "pagerank", "Rank a graph's vertices",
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

  add_algorithm(app, args, "components", "Find a graph's weakly connected components",
                "--output labels.txt", "label");
}

}  // namespace

void add_graph_commands(CLI::App& app, Arguments& args) {
  for (const auto add : {add_import, add_export, add_generate, add_algorithms}) add(app, args);
}

}  // namespace pmgpu::detail
