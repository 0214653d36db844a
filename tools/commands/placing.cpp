#include <fmt/format.h>

#include "base/sizes.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

/// It opens the namespace without its warnings, of which the work may settle some.
Report change_devices(const Arguments& args, const Console& console,
                      const std::function<PlaceReport(Namespace&)>& work) {
  const Stopwatch watch;
  Namespace ns = Namespace::open(args.ns, Mode::write);
  const PlaceReport done = work(ns);
  Report report{.json = {{"placed", done.placed},
                         {"bytes_moved", done.bytes_moved},
                         {"seconds", watch.seconds()}}};
  for (const std::string& warning : done.warnings) console.warn(warning);
  const NamespaceInfo info = ns.info();
  for (const std::string& warning : info.warnings) console.warn(warning);
  add_skipped(done.skipped, "placed", console, report);
  constexpr std::size_t kMostListed = 20;
  for (const std::string& name :
       std::span(done.placed).first(std::min(done.placed.size(), kMostListed))) {
    report.text += fmt::format("{} is on {}\n", quote(name),
                               escape(fmt::to_string(fmt::join(ns.describe(name).devices, ", "))));
  }
  if (done.placed.size() > kMostListed)
    report.text += fmt::format("and {} more\n", done.placed.size() - kMostListed);
  report.text += fmt::format("{} moved in {:.2f} s\n{}", format_size(done.bytes_moved),
                             watch.seconds(), describe_devices(info, report.json));
  return report;
}

}  // namespace

std::string describe_devices(const NamespaceInfo& info, Json& json) {
  std::string text;
  for (const NamespaceDevice& device : info.devices) {
    json["devices"].push_back({{"path", device.path},
                               {"id", device.id.empty() ? Json() : Json(device.id)},
                               {"state", to_string(device.state)},
                               {"medium", to_string(device.medium)},
                               {"durability", to_string(device.durability)},
                               {"volatile", device.is_volatile},
                               {"size", device.size},
                               {"max_size", device.max_size == 0 ? Json() : Json(device.max_size)},
                               {"used", device.used},
                               {"repaired_blocks", device.repaired_blocks}});
    text += fmt::format(
        "device      {}: {}{}, {} of {} used{}{}\n", escape(device.path), to_string(device.medium),
        device.is_volatile ? ", volatile" : "", format_size(device.used),
        format_size(std::max(device.size, device.max_size)),
        device.repaired_blocks == 0 ? "" : fmt::format(", {} repaired", device.repaired_blocks),
        device.state == DeviceState::present
            ? ""
            : fmt::format("; {}, id {}", to_string(device.state), device.id));
  }
  return text;
}

Report run_attach(const Arguments& args, const Console& console) {
  return change_devices(args, console, [&](Namespace& ns) {
    return ns.attach(args.file, {args.size, args.force, console.progress});
  });
}

Report run_detach(const Arguments& args, const Console& console) {
  return change_devices(args, console,
                        [&](Namespace& ns) { return ns.detach(args.file, console.progress); });
}

Report run_place(const Arguments& args, const Console& console) {
  return change_devices(args, console, [&](Namespace& ns) {
    return ns.place({args.names, args.on, args.automatic, console.progress});
  });
}

}  // namespace pmgpu::detail
