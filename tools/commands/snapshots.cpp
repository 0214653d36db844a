#include <fmt/chrono.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

Namespace open_writer(const Arguments& args, const Console& console) {
  return with_warnings(Namespace::open(args.ns, Mode::write), console);
}

}  // namespace

Namespace open_reader(const Arguments& args) {
  return args.snapshot ? Namespace::open_snapshot(args.ns, *args.snapshot)
                       : Namespace::open(args.ns);
}

Report run_snapshot_create(const Arguments& args, const Console& console) {
  Namespace ns = open_writer(args, console);
  ns.snapshot(args.name);
  return {.json = {{"name", args.name}, {"generation", ns.snapshots().back().generation}},
          .text = fmt::format("made snapshot {}\n", quote(args.name))};
}

Report run_snapshot_rm(const Arguments& args, const Console& console) {
  open_writer(args, console).remove_snapshot(args.name);
  return {.json = {{"removed", args.name}},
          .text = fmt::format("removed snapshot {}\n", quote(args.name))};
}

Report run_snapshot_restore(const Arguments& args, const Console& console) {
  open_writer(args, console).restore(args.name);
  return {
      .json = {{"restored", args.name}},
      .text = fmt::format("{} is as it was in snapshot {}\n", quote(args.ns), quote(args.name))};
}

Report run_snapshot_ls(const Arguments& args, const Console& console) {
  const Namespace ns = with_warnings(Namespace::open(args.ns), console);
  Report report{.json = {{"snapshots", Json::array()}}};
  for (const auto& [name, generation, made] : ns.snapshots()) {
    const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(made.time_since_epoch().count()));
    report.json["snapshots"].push_back(
        {{"name", name}, {"time", time}, {"generation", generation}});
    report.text += fmt::format("{}  {}\n", time, escape(name));
  }
  return report;
}

}  // namespace pmgpu::detail
