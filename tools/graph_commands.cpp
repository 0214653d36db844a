#include <optional>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/file_type.hpp"
#include "graph/vertex_lookup.hpp"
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
      report.json["hub"] = vertex_json(graph, hub->id);
      report.text += fmt::format("hub         vertex {}, of out-degree {}\n",
                                 vertex_text(graph, hub->id), hub->out_degree);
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

}  // namespace

std::string describe_placement(const Placement& placement, Json& json) {
  const std::string_view on = placement.on == On::gpu ? "gpu" : "cpu";
  json["on"] = on;
  json["processor"] = placement.processor;
  if (!placement.why_not_gpu.empty()) json["why_not_gpu"] = placement.why_not_gpu;
  return fmt::format("on          {} ({}){}\n", on, placement.processor,
                     placement.why_not_gpu.empty() ? "" : "; " + placement.why_not_gpu);
}

Json vertex_json(const Graph& graph, VertexId id) {
  return graph.named() ? Json(graph.name_of(id)) : Json(id);
}

std::string vertex_text(const Graph& graph, VertexId id) {
  return graph.named() ? quote(graph.name_of(id)) : std::to_string(id);
}

std::string describe_graph(const Graph& graph, Json& json) {
  json["vertices"] = graph.vertices();
  json["edges"] = graph.edges();
  json["directed"] = graph.directed();
  json["weighted"] = graph.weighted();
  json["named"] = graph.named();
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

Report run_export(const Arguments& args, const Console& console) {
  const Stopwatch watch;
  const Graph graph(with_warnings(Namespace::open(args.ns), console), args.name);
  GraphExportOptions options = args.exporting;
  options.progress = console.progress;
  const ExportedGraph exported = export_graph(graph, args.output, options);
  for (const std::string& warning : exported.warnings) console.warn(warning);
  return {.json = {{"name", args.name},
                   {"file", args.output},
                   {"format", exported.format},
                   {"vertices", graph.vertices()},
                   {"edges", exported.edges},
                   {"seconds", watch.seconds()}},
          .text = fmt::format("wrote {} edges of graph {} to {}, as {}\n", exported.edges,
                              quote(args.name), quote(args.output), exported.format)};
}

}  // namespace pmgpu::detail
