#include <optional>

#include <pmgpu/bfs.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/depth_file.hpp"
#include "formats/fields.hpp"
#include "formats/file_type.hpp"
#include "graph/layout.hpp"
#include "store/changes.hpp"
#include "store/media.hpp"
#include "tools/commands.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

/// The place where a new graph goes. A namespace that exists is claimed at once, so that a second
/// writer or a taken name shows before the long work; a missing one is made as late as possible.
class Destination {
 public:
  Destination(const Arguments& args, const Console& console) : args_(args), console_(console) {
    require_valid_name(args.name, "name");
    std::error_code ignored;
    if (is_occupied(args.ns) || !fs::is_directory(folder_of(args.ns), ignored)) transaction();
  }

  [[nodiscard]] fs::path temp_dir() const {
    std::error_code ignored;
    if (!args_.temp_dir.empty()) return args_.temp_dir;
    return fs::is_character_file(args_.ns, ignored) ? system_temp_folder() : folder_of(args_.ns);
  }

  Transaction& transaction() { return open().transaction; }

  Report commit() {
    transaction().commit();
    Report report{.json = {{"name", args_.name}, {"kind", Graph::kKind}}};
    const Namespace& ns = open().ns;
    const Graph graph(ns, args_.name);
    const std::string details = describe_graph(graph, report.json);
    report.json["seconds"] = watch_.seconds();
    report.text = fmt::format("stored graph {} in {:.2f} s: {}\n", quote(args_.name),
                              watch_.seconds(), details);
    // Someone who did not write the file needs a vertex to start from.
    if (const auto hub = find_hub(graph)) {
      report.json["hub"] = hub->id;
      report.text +=
          fmt::format("hub         vertex {}, of out-degree {}\n", hub->id, hub->out_degree);
    }
    if (ns.info().durability == Durability::none) {
      console_.warn(quote(args_.ns) + " is in volatile memory, and will not survive a reboot");
    }
    return report;
  }

 private:
  struct Opened {
    Namespace ns;
    Transaction transaction;
  };

  Opened& open() {
    if (opened_) return *opened_;
    Namespace ns = with_warnings(Namespace::open_or_create(args_.ns), console_);
    Transaction begun = ns.begin();
    if (ns.contains(args_.name)) {
      if (!args_.replace) fail_without_replace(args_.name, args_.ns);
      begun.remove(args_.name);
    }
    return opened_.emplace(Opened{std::move(ns), std::move(begun)});
  }

  const Arguments& args_;
  const Console& console_;
  Stopwatch watch_;
  std::optional<Opened> opened_;
};

/// Adds the keys to `json`, and returns the line.
std::string describe_placement(const Placement& placement, Json& json) {
  const std::string_view on = placement.on == On::gpu ? "gpu" : "cpu";
  json["on"] = on;
  json["processor"] = placement.processor;
  if (!placement.why_not_gpu.empty()) json["why_not_gpu"] = placement.why_not_gpu;
  return fmt::format("on          {} ({}){}\n", on, placement.processor,
                     placement.why_not_gpu.empty() ? "" : "; " + placement.why_not_gpu);
}

std::string describe_path(const PathChoice& choice, Json& json) {
  json["path"] = to_string(choice.path);
  json["passed_over"] = Json::array();
  json["means"] = choice.means;
  std::string text = fmt::format("path        {}{}{}\n", to_string(choice.path),
                                 choice.means.empty() ? "" : ": ", choice.means);
  for (const auto& [path, reason] : choice.passed_over) {
    json["passed_over"].push_back({{"path", to_string(path)}, {"reason", reason}});
    text += fmt::format("            not {}: {}\n", to_string(path), reason);
  }
  return text;
}

}  // namespace

std::string describe_graph(const Graph& graph, Json& json) {
  json["vertices"] = graph.vertices();
  json["edges"] = graph.edges();
  json["directed"] = graph.directed();
  json["weighted"] = graph.weighted();
  return fmt::format("{} vertices, {} arcs, {}{}", graph.vertices(), graph.edges(),
                     graph.directed() ? "directed" : "undirected",
                     graph.weighted() ? ", weighted" : "");
}

Report run_import(const Arguments& args, const Console& console) {
  const bool is_csv = args.import.format.empty() ? content_extension(args.file) == ".csv"
                                                 : args.import.format == "csv";
  if (args.import_as.empty() ? is_csv : args.import_as != "graph") {
    fail(Errc::unsupported_format,
         "{} would be {}, and this version imports only graphs; pass --as graph if it lists edges",
         quote(args.file), args.import_as == "array" ? "an array" : "a table");
  }
  Destination destination(args, console);
  GraphImportOptions options = args.import;
  options.writer.temp_dir = destination.temp_dir();
  options.writer.progress = console.progress;
  ImportedGraph graph = read_graph(args.file, options);
  for (const std::string& warning : graph.warnings) console.warn(warning);
  graph.writer.write(destination.transaction(), args.name);
  return destination.commit();
}

Report run_generate(const Arguments& args, const Console& console) {
  Destination destination(args, console);
  GenerateOptions options = args.generate;
  options.run = args.run;
  options.temp_dir = destination.temp_dir();
  options.progress = console.progress;
  const Placement placement = generate_graph(destination.transaction(), args.name, options);
  Report report = destination.commit();
  report.text += describe_placement(placement, report.json);
  return report;
}

Report run_bfs(const Arguments& args, const Console& console) {
  const Stopwatch setup;
  const Graph graph(with_warnings(Namespace::open(args.ns), console), args.name);
  const auto source = parse_integer(args.source);
  if (!source) {
    fail(Errc::not_found, "graph {} has no vertex {}; its ids are integers", quote(args.name),
         quote(args.source));
  }
  rank_of(graph, *source, args.run.access.verify);  // fails before the costly set-up
  if (!args.output.empty()) require_safe_output(args.output);
  Bfs bfs(graph, args.run);
  const double setup_seconds = setup.seconds();

  const Stopwatch search;
  const BfsSummary summary = bfs.run(*source);
  const double seconds = search.seconds();
  if (!args.output.empty()) write_depths(args.output, graph.ids(), bfs.depths());

  Report report{.json = {{"reached", summary.reached}, {"max_depth", summary.max_depth}},
                .text = fmt::format("reached     {} of {} vertices\nmax depth   {}\n",
                                    summary.reached, graph.vertices(), summary.max_depth)};
  report.text += describe_placement(bfs.placement(), report.json);
  report.text += describe_path(bfs.path(), report.json);
  report.json["seconds"] = seconds;
  report.json["setup_seconds"] = setup_seconds;
  report.json["bytes_read"] = summary.bytes_read;
  const PathCounters counters = bfs.counters();
  report.json["requests"] = counters.requests;
  report.json["cache_hits"] = counters.cache_hits;
  report.text += fmt::format("seconds     {:.6f}, after {:.3f} to set up\nread        {}\n",
                             seconds, setup_seconds, format_size(summary.bytes_read));
  return report;
}

}  // namespace pmgpu::detail
