#include <fcntl.h>

#include <optional>
#include <set>

#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/os/temp_folder.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/arrays/records.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/vertex_lookup.hpp"
#include "store/commit/changes.hpp"
#include "store/media.hpp"
#include "table/values/values.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

/// The place where a new object goes. A namespace that exists is claimed at once, so that a second
/// writer or a taken name shows before the long work; a missing one is made as late as possible.
class Destination {
 public:
  Destination(const Arguments& args, const Console& console) : args_(args), console_(console) {
    require_valid_name(args.name, "name");
    std::error_code ignored;
    if (is_occupied(args.ns) || !fs::is_directory(folder_of(args.ns), ignored)) transaction();
  }

  [[nodiscard]] fs::path temp_dir() const { return temp_folder(args_.temp_dir, args_.ns); }

  Transaction& transaction() { return open().transaction; }
  /// The table that --append adds to, if there is one.
  [[nodiscard]] std::optional<Table> table_to_extend() const {
    if (!args_.append || !opened_ || !opened_->ns.contains(args_.name)) return std::nullopt;
    return Table(opened_->ns, args_.name);
  }

  /// Frees a name, if --replace allows that.
  void vacate(const std::string& name) { vacate(open(), name); }

  /// `describe` adds to the report's JSON, and returns the rest of its first line and any further.
  Report commit(std::string_view kind,
                const std::function<std::string(const Namespace&, Json&)>& describe) {
    transaction().commit();
    Report report{.json = {{"name", args_.name}, {"kind", kind}}};
    const Namespace& ns = open().ns;
    const std::string details = describe(ns, report.json);
    report.json["seconds"] = watch_.seconds();
    report.text = fmt::format("stored {} {} in {:.2f} s: {}", kind, quote(args_.name),
                              watch_.seconds(), details);
    if (ns.info().durability == Durability::none) {
      console_.warn(quote(args_.ns) + " is in volatile memory, and will not survive a reboot");
    }
    return report;
  }

 private:
  struct Opened {
    Namespace ns;
    Transaction transaction;
    std::set<std::string> vacated;
  };

  void vacate(Opened& opened, const std::string& name) const {
    if (!opened.ns.contains(name) || !opened.vacated.insert(name).second) return;
    if (!args_.replace) fail_without_replace(name, args_.ns);
    opened.transaction.remove(name);
  }

  Opened& open() {
    if (opened_) return *opened_;
    Namespace ns = with_warnings(Namespace::open_or_create(args_.ns), console_);
    Transaction begun = ns.begin();
    Opened opened{std::move(ns), std::move(begun), {}};
    if (!args_.append) vacate(opened, args_.name);
    // The arrays of one file go together, or an export would mix two files.
    for (const ObjectInfo& object : opened.ns.list()) {
      if (object.kind != "array" || !object.name.starts_with(args_.name + '/')) continue;
      const Attributes attributes = opened.ns.array(object.name).attributes();
      const auto whole = attributes.find(part_attribute::kPartOf);
      if (whole != attributes.end() && whole->second == args_.name) vacate(opened, object.name);
    }
    return opened_.emplace(std::move(opened));
  }

  const Arguments& args_;
  const Console& console_;
  Stopwatch watch_;
  std::optional<Opened> opened_;
};

Report commit_graph(Destination& destination, const std::string& name) {
  return destination.commit(Graph::kKind, [&](const Namespace& ns, Json& json) {
    const Graph graph(ns, name);
    std::string text = describe_graph(graph, json) + '\n';
    // Someone who did not write the file needs a vertex to start from.
    if (const auto hub = find_hub(graph)) {
      json["hub"] = vertex_json(graph, hub->id);
      text += fmt::format("hub         vertex {}, of out-degree {}\n", vertex_text(graph, hub->id),
                          hub->out_degree);
    }
    return text;
  });
}

Report commit_table(Destination& destination, const std::string& name, std::uint64_t rows_before) {
  return destination.commit(Table::kKind, [&](const Namespace& ns, Json& json) {
    const Table table(ns, name);
    std::string text = describe_table(table, json);
    const std::uint64_t added = table.rows() - rows_before;
    json["added"] = added;
    text += added == table.rows() ? "\n" : fmt::format("; {} rows are new\n", added);
    for (const Column& column : table.columns()) {
      text += fmt::format("  {:<12}  {}\n", tables::type_of(column).name(), escape(column.name));
    }
    return text;
  });
}

Report import_graph(const Arguments& args, const Console& console, Destination& destination) {
  if (args.import.separator == '\0') fail(Errc::invalid_argument, "--separator none is for tables");
  GraphImportOptions options = args.import;
  options.writer.temp_dir = destination.temp_dir();
  options.writer.progress = console.progress;
  ImportedGraph graph = read_graph(args.file, options);
  for (const std::string& warning : graph.warnings) console.warn(warning);
  graph.writer.write(destination.transaction(), args.name);
  return commit_graph(destination, args.name);
}

Report import_columnar(const Arguments& args, const Console& console, Destination& destination) {
  for (const auto& [flag, kind] : args.kind_flags) {
    if (flag != "--append") {
      fail(Errc::invalid_argument, "{} is for CSV; Parquet and Arrow files have their own types",
           flag);
    }
  }
  static_cast<void>(File::open(args.file, O_RDONLY | O_NONBLOCK));
  const std::optional<Table> before = destination.table_to_extend();
  const TableWriterOptions options{before.has_value(), args.import.writer.host_memory};
  for (const std::string& warning :
       console.columnar.read(args.file, destination.transaction(), args.name, options)) {
    console.warn(warning);
  }
  return commit_table(destination, args.name, before ? before->rows() : 0);
}

Report import_table(const Arguments& args, const Console& console, Destination& destination) {
  if (console.columnar.read && is_columnar_file(args.file, args.import.format))
    return import_columnar(args, console, destination);
  const std::string format = to_lower(args.import.format);
  if (!format.empty() && format != "csv" && format != "tsv") {
    fail(Errc::unsupported_format,
         "tables are read from csv, or by `python3 -m pmgpu` from parquet and arrow, and not from "
         "{}",
         quote(format));
  }
  CsvOptions options = args.csv;
  options.header = args.import.header;
  options.separator = args.import.separator;
  options.encoding = args.import.encoding;
  options.like = destination.table_to_extend();
  options.temp_dir = destination.temp_dir();
  options.progress = console.progress;
  const CsvFile file(args.file, options);
  for (const std::string& warning : file.warnings()) console.warn(warning);
  file.write(destination.transaction(), args.name,
             {.append = options.like.has_value(), .host_memory = args.import.writer.host_memory});
  return commit_table(destination, args.name, options.like ? options.like->rows() : 0);
}

Report import_arrays(const Arguments& args, const Console& console, Destination& destination) {
  const ArrayFile file(args.file, {args.import.format, destination.temp_dir(), console.progress});
  for (const std::string& warning : file.warnings()) console.warn(warning);
  const std::vector<std::string> names = file.names(args.name);
  for (const std::string& name : names) destination.vacate(name);
  file.write(destination.transaction(), args.name);
  return destination.commit("array", [&](const Namespace& ns, Json& json) {
    json["arrays"] = names;
    if (names[0] == args.name) return describe_array(ns.array(args.name), json) + '\n';
    std::string text = fmt::format("{} part{}\n", names.size(), names.size() == 1 ? "" : "s");
    for (const std::string& name : names) {
      Json unused;
      text += fmt::format("  {}  {}\n", escape(name), describe_array(ns.array(name), unused));
    }
    return text;
  });
}

Report export_stored_graph(const Arguments& args, const Console& console, const Graph& graph) {
  GraphExportOptions options = args.exporting;
  options.progress = console.progress;
  const ExportedGraph exported = export_graph(graph, args.output, options);
  for (const std::string& warning : exported.warnings) console.warn(warning);
  return {.json = {{"format", exported.format},
                   {"vertices", graph.vertices()},
                   {"edges", exported.edges}},
          .text = fmt::format("{} edges of graph", exported.edges)};
}

Report export_stored_table(const Arguments& args, const Console& console, const Table& table) {
  const std::string format = args.exporting.format.empty()
                                 ? fs::path(args.output).extension().string()
                                 : '.' + args.exporting.format;
  const bool is_columnar = console.columnar.write && is_columnar_format(format);
  if (!is_columnar && !format.empty() && to_lower(format) != ".csv") {
    fail(Errc::unsupported_format,
         "a table is written as csv, or by `python3 -m pmgpu` as parquet or arrow, and not as {}",
         quote(format.substr(1)));
  }
  is_columnar ? console.columnar.write(table, args.output, to_lower(format))
              : export_csv(table, args.output, console.progress);
  return {.json = {{"format", is_columnar ? to_lower(format.substr(1)) : "csv"},
                   {"rows", table.rows()}},
          .text = fmt::format("{} rows of table", table.rows())};
}

Report export_stored_arrays(const Arguments& args, const Console& console, const Namespace& ns) {
  const ExportedArrays exported =
      export_arrays(ns, args.name, args.output, {args.exporting.format, console.progress});
  for (const std::string& name : exported.names) {
    if (!ns.array(name).sealed()) {
      console.warn(
          fmt::format("array {} is unsealed, so part of it was not verified", quote(name)));
    }
  }
  return {
      .json = {{"format", exported.format}, {"arrays", exported.names}, {"bytes", exported.bytes}},
      .text = fmt::format("{} of", format_size(exported.bytes))};
}

}  // namespace

Report run_import(const Arguments& args, const Console& console) {
  const ObjectKind kind =
      args.import_as ? *args.import_as : kind_of_file(args.file, args.import.format);
  constexpr std::array<std::string_view, 3> kKinds{"graph", "table", "array"};
  for (const auto& [flag, served] : args.kind_flags) {
    if (served == kind) continue;
    fail(Errc::invalid_argument,
         "{0} is for {1}s, and {2} would be read as {3}s are; pass --as {1} if it holds one", flag,
         kKinds[static_cast<std::size_t>(served)], quote(args.file),
         kKinds[static_cast<std::size_t>(kind)]);
  }
  if (!args.import.encoding.empty() &&
      (kind == ObjectKind::array || is_columnar_file(args.file, args.import.format))) {
    fail(Errc::invalid_argument, "--encoding is for text, and {} is none", quote(args.file));
  }
  Destination destination(args, console);
  if (kind == ObjectKind::graph) return import_graph(args, console, destination);
  return kind == ObjectKind::table ? import_table(args, console, destination)
                                   : import_arrays(args, console, destination);
}

Report run_generate(const Arguments& args, const Console& console) {
  Destination destination(args, console);
  if (!args.graph_model) {
    const LineitemOptions options{args.rows.value_or(0), args.generate.seed,
                                  args.run.access.host_memory, console.progress};
    generate_lineitem(destination.transaction(), args.name, options);
    return commit_table(destination, args.name, 0);
  }
  GenerateOptions options = args.generate;
  options.model = *args.graph_model;
  options.run = args.run;
  options.temp_dir = destination.temp_dir();
  options.progress = console.progress;
  // A GPU that is asked for and missing shows before a namespace is made.
  if (args.run.on == On::gpu || args.run.gpu) static_cast<void>(choose_processor(args.run));
  const Placement placement = generate_graph(destination.transaction(), args.name, options);
  Report report = commit_graph(destination, args.name);
  report.text += describe_placement(placement, report.json);
  return report;
}

Report run_export(const Arguments& args, const Console& console) {
  const Stopwatch watch;
  const Namespace ns = with_warnings(Namespace::open(args.ns), console);
  const std::string kind = kind_of_object(ns, args.name);
  Report written;
  if (kind == Graph::kKind) {
    written = export_stored_graph(args, console, Graph(ns, args.name));
  } else if (!args.exporting.vertices.empty()) {
    fail(Errc::invalid_argument, "--vertices is for graphs, and {} is none", quote(args.name));
  } else {
    written = kind == Table::kKind ? export_stored_table(args, console, Table(ns, args.name))
                                   : export_stored_arrays(args, console, ns);
  }
  Report report{.json = {{"name", args.name}, {"file", args.output}},
                .text = fmt::format("wrote {} {} to {}, as {}\n", written.text, quote(args.name),
                                    quote(args.output), written.json["format"].get<std::string>())};
  report.json.update(written.json);
  report.json["seconds"] = watch.seconds();
  return report;
}

}  // namespace pmgpu::detail
