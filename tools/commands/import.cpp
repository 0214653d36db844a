#include <optional>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "graph/vertex_lookup.hpp"
#include "store/media.hpp"
#include "table/values/values.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

// Each adds to the report's JSON, and returns the rest of its first line and any further.

std::string describe_new_graph(const Graph& graph, Json& json) {
  std::string text = describe_graph(graph, json) + '\n';
  // Someone who did not write the file needs a vertex to start from.
  if (const auto hub = find_hub(graph)) {
    json["hub"] = vertex_json(graph, hub->id);
    text += fmt::format("hub         vertex {}, of out-degree {}\n", vertex_text(graph, hub->id),
                        hub->out_degree);
  }
  return text;
}

std::string describe_new_rows(const Table& table, std::uint64_t rows_before, Json& json) {
  std::string text = describe_table(table, json);
  const std::uint64_t added = table.rows() - rows_before;
  json["added"] = added;
  text += added == table.rows() ? "\n" : fmt::format("; {} rows are new\n", added);
  for (const Column& column : table.columns()) {
    text += fmt::format("  {:<12}  {}\n", tables::type_of(column).name(), escape(column.name));
  }
  return text;
}

std::string describe_new_arrays(const Namespace& ns, const std::string& whole,
                                const std::vector<std::string>& names, Json& json) {
  json["arrays"] = names;
  if (names[0] == whole) return describe_array(ns.array(whole), json) + '\n';
  std::string text = fmt::format("{} part{}\n", names.size(), names.size() == 1 ? "" : "s");
  for (const std::string& name : names) {
    Json unused;
    text += fmt::format("  {}  {}\n", escape(name), describe_array(ns.array(name), unused));
  }
  return text;
}

}  // namespace

Report store_object(const Arguments& args, const Console& console,
                    const std::function<Prepared(const Destination&)>& prepare) {
  const Stopwatch watch;
  Destination destination{.path = args.ns,
                          .name = args.name,
                          .replace = args.replace,
                          .append = args.append,
                          .temp_dir = args.temp_dir,
                          .context = Context(args.run)};
  std::optional<Namespace> opened;
  const auto open = [&]() -> Namespace& {
    if (!opened) opened = with_warnings(Namespace::open_or_create(args.ns), console);
    destination.ns = &*opened;
    return *opened;
  };
  std::error_code ignored;
  if (is_occupied(args.ns) || !is_directory(folder_of(args.ns), ignored)) open();
  const auto [kind, names, write] = prepare(destination);

  Namespace& ns = open();
  const std::uint64_t rows_before =
      kind == ObjectKind::table && destination.extends(kind) ? Table(ns, args.name).rows() : 0;
  Transaction transaction = ns.begin();
  for (const std::string& name : destination.displaced(kind, names, console.spell))
    transaction.remove(name);
  write(transaction);
  transaction.commit();

  Report report{.json = {{"name", args.name}, {"kind", to_string(kind)}}};
  std::string details;
  if (kind == ObjectKind::graph) details = describe_new_graph(Graph(ns, args.name), report.json);
  if (kind == ObjectKind::table)
    details = describe_new_rows(Table(ns, args.name), rows_before, report.json);
  if (kind == ObjectKind::array) details = describe_new_arrays(ns, args.name, names, report.json);
  report.json["seconds"] = watch.seconds();
  report.text = fmt::format("stored {} {} in {:.2f} s: {}", to_string(kind), quote(args.name),
                            watch.seconds(), details);
  if (ns.info().durability == Durability::none) {
    console.warn(quote(args.ns) + " is in volatile memory, and will not survive a reboot");
  }
  return report;
}

Report run_import(const Arguments& args, const Console& console) {
  return store_object(args, console, [&](const Destination& destination) {
    return prepare_import({args.file, args.import, destination, console});
  });
}

}  // namespace pmgpu::detail
