#include <charconv>
#include <limits>
#include <map>

#include "base/sizes.hpp"
#include "tools/arguments.hpp"
#include "tools/flags.hpp"

namespace pmgpu::detail {
namespace {

/// `take` converts the text; an Error from it becomes wrong usage of this flag.
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, const std::string& help,
                        const std::function<void(const std::string&)>& take) {
  const auto checked = [=](const std::string& text) {
    try {
      take(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return command.add_option_function<std::string>(flag, checked, help);
}

void add_size(CLI::App& command, const std::string& flag, std::uint64_t& size,
              const std::string& help) {
  add_parsed(command, flag, help, [&size](const std::string& text) {
    size = parse_size(text);
    if (size == 0) fail(Errc::invalid_argument, "a size must be more than 0");
  })->type_name("SIZE");
}

/// Always decimal, where CLI11 would read "010" as 8.
template <class Target>
CLI::Option* add_number(CLI::App& command, const std::string& flag, Target& target,
                        std::pair<std::uint64_t, std::uint64_t> range, const std::string& help) {
  const auto take = [&target, range](const std::string& text) {
    std::uint64_t number = 0;
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end || number < range.first ||
        number > range.second) {
      fail(Errc::invalid_argument, "'{}' is not a whole number from {} to {}", text, range.first,
           range.second);
    }
    if constexpr (std::is_integral_v<Target>) {
      target = static_cast<Target>(number);
    } else {
      target = static_cast<typename Target::value_type>(number);
    }
  };
  return add_parsed(command, flag, help, take)->type_name("N");
}

template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto take = [&value, choices, names](const std::string& text) {
    const auto found = std::find_if(choices.begin(), choices.end(),
                                    [&](const auto& choice) { return choice.first == text; });
    if (found == choices.end()) fail(Errc::invalid_argument, "'{}' is not one of {}", text, names);
    value = found->second;
  };
  return add_parsed(command, flag, help, take)->type_name(names);
}

CLI::App& add_command(CLI::App& app, Arguments& args, const std::string& name,
                      const std::string& summary, const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.footer(fmt::format("Example:\n  pmgpu {} {}", name, example));
  command.add_option("NS", args.ns, "The namespace: a file, /dev/daxX.Y or a block device")
      ->required();
  command.add_flag("--json", args.json, "Print one JSON object");
  return command;
}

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

void add_namespace_commands(CLI::App& app, Arguments& args) {
  CLI::App& create = add_command(app, args, "create", "Format a namespace", "data.pm --size 2G");
  add_size(create, "--size", args.create.size,
           "Space to reserve; a file grows past it (default: little, or the whole device)");
  create.add_flag("--force", args.create.force, "Overwrite whatever NS holds");

  add_command(app, args, "info", "Show a namespace's medium, durability and size", "data.pm");
  add_command(app, args, "ls", "List what a namespace holds", "data.pm");
  add_command(app, args, "rm", "Remove an array or graph", "data.pm votes")
      .add_option("NAME", args.name, "What to remove")
      ->required();
  add_command(app, args, "check", "Verify every checksum; the status is 3 on damage", "data.pm")
      .add_flag("--repair", args.repair, "Rewrite damaged metadata from its second copy");
}

void add_import(CLI::App& app, Arguments& args) {
  CLI::App& command = add_command(app, args, "import", "Store an edge list as a graph",
                                  "data.pm votes wiki-Vote.txt.gz");
  add_storing_flags(command, args);
  command.add_option("FILE", args.file, "Plain, gzip or zstd; - is standard input")->required();
  add_choice<std::string>(command, "--as", args.import_as,
                          {{"graph", "graph"}, {"table", "table"}, {"array", "array"}},
                          "What to make of it; only graph works in this version");
  command.add_option("--format", args.import.format, "edgelist or csv (default: told from FILE)");
  command.add_flag_callback(
      "--undirected", [&args] { args.import.writer.directed = false; }, "Edges go both ways");
  command
      .add_option_function<std::string>(
          "--vertices", [&args](const std::string& path) { args.import.vertices_file = path; },
          "More vertex ids, one a line")
      ->type_name("FILE");
  command
      .add_option("--weight-column", args.import.weight_column,
                  "Counted from 1 (default: the third, if numeric)")
      ->type_name("N|NAME|none");
  add_size(command, "--host-memory", args.import.writer.host_memory,
           "Memory for sorting (default: half of what is available)");
}

void add_generate(CLI::App& app, Arguments& args) {
  CLI::App& command = add_command(app, args, "generate", "Store a random undirected graph",
                                  "data.pm web kron --scale 20");
  GenerateOptions& options = args.generate;
  add_storing_flags(command, args);
  add_choice(command, "MODEL", options.model,
             {{"kron", GraphModel::kron}, {"urand", GraphModel::urand}}, "Kronecker or uniform")
      ->required();
  add_number(command, "--scale", options.scale, {1, 31}, "2^N vertices")->required();
  add_number(command, "--edge-factor", options.edge_factor, {1, 1024},
             "Edges drawn per vertex (default: 16)");
  command.add_flag("--weighted", options.weighted, "Weights from 1 to 255");
  add_number(command, "--seed", options.seed, {0, std::numeric_limits<std::uint64_t>::max()},
             "The same seed gives the same graph (default: 1)");
  add_processor_flags(command, args.run);
}

void add_bfs(CLI::App& app, Arguments& args) {
  CLI::App& command = add_command(app, args, "bfs", "Search a graph breadth-first",
                                  "data.pm votes --source 30 --output depths.txt");
  command.add_option("GRAPH", args.name, "The graph's name")->required();
  command.add_option("--source", args.source, "Where to start")->required()->type_name("ID");
  command.add_option("--output", args.output, "Write an `id depth` line for each vertex")
      ->type_name("FILE");
  add_processor_flags(command, args.run);
  std::vector<std::pair<std::string, Path>> paths;
  for (const Path path :
       {Path::automatic, Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
    paths.emplace_back(to_string(path), path);
  }
  add_choice(command, "--path", args.run.access.path, paths, "How to reach the edges");
  command.add_flag_callback(
      "--no-verify", [&args] { args.run.access.verify = Verify::no; }, "Skip the checksums");
}

}  // namespace

Arguments parse_command_line(const std::vector<std::string>& words) {
  Arguments args;
  CLI::App app("Arrays and graphs on persistent memory or disk, for CUDA kernels", "pmgpu");
  app.require_subcommand(0, 1);
  add_namespace_commands(app, args);
  add_import(app, args);
  add_generate(app, args);
  add_bfs(app, args);
  app.set_version_flag("--version", "pmgpu " PMGPU_VERSION);
  app.add_flag("--json", args.json, "Print one JSON object");
  app.footer(
      "Example:\n  pmgpu import data.pm votes wiki-Vote.txt\n"
      "  pmgpu bfs data.pm votes --source 30");

  args.help = parse_flags(app, words);
  if (!args.help.empty()) return args;
  if (app.get_subcommands().empty()) {
    fail(Errc::invalid_argument, "no command was given; see `pmgpu --help`");
  }
  if (args.json && args.output == "-") {
    fail(Errc::invalid_argument, "--json and --output - cannot share standard output");
  }
  if (args.run.on == On::cpu && args.run.gpu) {
    fail(Errc::invalid_argument, "--on cpu and --gpu contradict each other");
  }
  args.command = app.get_subcommands().front()->get_name();
  return args;
}

}  // namespace pmgpu::detail
