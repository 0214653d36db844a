#include "base/error.hpp"
#include "base/sizes.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {

Report run_export(const Arguments& args, const Console& console) {
  const Stopwatch watch;
  const Namespace ns = with_warnings(open_reader(args), console);
  const Exported done = export_object(ns, args.name, args.output, args.exporting, console);
  Json json{{"name", args.name}, {"file", args.output}, {"format", done.format}};
  std::string amount;
  if (done.kind == ObjectKind::graph) {
    json.update({{"vertices", Graph(ns, args.name).vertices()}, {"edges", done.count}});
    amount = fmt::format("{} edges of graph", done.count);
  } else if (done.kind == ObjectKind::table) {
    json["rows"] = done.count;
    amount = fmt::format("{} rows of table", done.count);
  } else {
    json.update({{"arrays", done.arrays}, {"bytes", done.count}});
    amount = format_size(done.count) + " of";
  }
  json["seconds"] = watch.seconds();
  return {.json = json,
          .text = fmt::format("wrote {} {} to {}, as {}\n", amount, quote(args.name),
                              quote(args.output), done.format)};
}

}  // namespace pmgpu::detail
