#include "gpu/processor/processor_choice.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {

Report run_generate(const Arguments& args, const Console& console) {
  GenerateOptions options = args.generate;
  options.run = args.run;
  options.progress = console.progress;
  const ObjectKind kind = args.graph_model ? ObjectKind::graph : ObjectKind::table;
  std::optional<Placement> placement;
  const auto write = [&](Transaction& transaction) {
    if (!args.graph_model) {
      return generate_lineitem(
          transaction, args.name,
          {args.rows.value_or(0), options.seed, args.run.access.host_memory, console.progress});
    }
    options.model = *args.graph_model;
    placement = generate_graph(transaction, args.name, options);
  };
  Report report = store_object(args, console, [&](const Destination& destination) {
    // A bad name, or a GPU that is asked for and missing, shows before a namespace is made.
    static_cast<void>(destination.displaced(kind, {}, console.spell));
    if (args.run.on == On::gpu || args.run.gpu) static_cast<void>(choose_processor(args.run));
    options.temp_dir = destination.spill_folder();
    return Prepared{kind, {args.name}, write};
  });
  if (placement) report.text += describe_placement(*placement, report.json);
  return report;
}

}  // namespace pmgpu::detail
