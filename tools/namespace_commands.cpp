#include <fmt/format.h>

#include "base/sizes.hpp"
#include "base/text.hpp"
#include "tools/commands.hpp"

namespace pmgpu::detail {
namespace {

std::string_view explain(Durability durability) {
  switch (durability) {
    case Durability::none:
      return "it outlives the process, but not a reboot or a power cut";
    case Durability::unknown:
      return "PMEM2_FORCE_GRANULARITY overrides what the hardware reports";
    case Durability::sync:
      return "commits are written and synced";
    case Durability::cache_flush:
      return "commits are flushed from the CPU's caches";
    default:
      return "the CPU's caches are inside the persistence domain";
  }
}

Report describe(const std::string& path, const Namespace& ns) {
  const NamespaceInfo info = ns.info();
  const std::size_t objects = ns.list().size();
  return {.json = {{"medium", to_string(info.medium)},
                   {"durability", to_string(info.durability)},
                   {"format_version", info.format_version},
                   {"size", info.size},
                   {"used", info.used},
                   {"objects", objects},
                   {"uuid", info.uuid},
                   {"generation", info.generation}},
          .text = fmt::format("namespace   {}\n"
                              "medium      {}\n"
                              "durability  {} ({})\n"
                              "format      version {}, generation {}, UUID {}\n"
                              "size        {}\n"
                              "used        {}\n"
                              "objects     {}\n",
                              escape(path), to_string(info.medium), to_string(info.durability),
                              explain(info.durability), info.format_version, info.generation,
                              info.uuid, format_size(info.size), format_size(info.used), objects)};
}

/// Adds the keys of the object's kind to `json`, and returns them in words.
std::string describe_object(const Namespace& ns, const ObjectInfo& object, Json& json) {
  if (object.kind == Graph::kKind) return describe_graph(Graph(ns, object.name), json);
  if (object.kind != "array") {
    const Group group = ns.group(object.name);
    json["members"] = group.members();
    json["attributes"] = group.attributes();
    const auto step = group.attributes().find("step");
    return fmt::format("{} arrays{}", group.members().size(),
                       step == group.attributes().end() ? "" : ", step " + escape(step->second));
  }
  const Array array = ns.array(object.name);
  json["dtype"] = to_string(array.dtype());
  json["shape"] = array.shape();
  json["sealed"] = array.sealed();
  return fmt::format("{} [{}]{}", to_string(array.dtype()), fmt::join(array.shape(), ", "),
                     array.sealed() ? "" : ", unsealed");
}

}  // namespace

Namespace with_warnings(Namespace ns, const Console& console) {
  for (const std::string& warning : ns.info().warnings) console.warn(warning);
  return ns;
}

Report run_create(const Arguments& args, const Console& /*console*/) {
  return describe(args.ns, Namespace::create(args.ns, args.create));
}

Report run_info(const Arguments& args, const Console& console) {
  return describe(args.ns, with_warnings(Namespace::open(args.ns), console));
}

Report run_ls(const Arguments& args, const Console& console) {
  const Namespace ns = with_warnings(Namespace::open(args.ns), console);
  const std::vector<ObjectInfo> objects = ns.list();
  std::size_t width = 0;
  for (const ObjectInfo& object : objects) width = std::max(width, escape(object.name).size());

  Report report{.json = {{"objects", Json::array()}}};
  for (const ObjectInfo& object : objects) {
    Json entry{{"name", object.name}, {"kind", object.kind}, {"bytes", object.bytes}};
    std::string details;
    try {
      details = describe_object(ns, object, entry);
    } catch (const Error& error) {
      console.warn(error.what());  // one unreadable object must not hide the others
    }
    report.json["objects"].push_back(std::move(entry));
    report.text += fmt::format("{:<{}}  {:<5}  {:>11}  {}\n", escape(object.name),
                               std::min<std::size_t>(width, 60), escape(object.kind),
                               format_size(object.bytes), details);
  }
  return report;
}

Report run_rm(const Arguments& args, const Console& console) {
  Namespace ns = with_warnings(Namespace::open(args.ns, Mode::write), console);
  Transaction transaction = ns.begin();
  transaction.remove(args.name);
  transaction.commit();
  return {.json = {{"removed", args.name}}, .text = fmt::format("removed {}\n", quote(args.name))};
}

Report run_check(const Arguments& args, const Console& console) {
  const Namespace ns = Namespace::open(args.ns, args.repair ? Mode::write : Mode::read);
  CheckReport found = ns.check({.repair = args.repair, .progress = console.progress});
  if (args.repair) {
    const std::vector<std::string> on_opening = ns.info().warnings;
    found.repaired.insert(found.repaired.begin(), on_opening.begin(), on_opening.end());
  }

  Report report{.json = {{"ok", found.ok()},
                         {"damaged", found.damaged},
                         {"unsealed", found.unsealed},
                         {"problems", found.problems},
                         {"repaired", found.repaired}},
                .status = found.ok() ? kExitDone : kExitDamaged};
  for (const std::string& fault : found.repaired) report.text += "repaired: " + fault + '\n';
  for (const std::string& fault : found.problems) report.text += "damage: " + fault + '\n';
  for (const std::string& name : found.unsealed) {
    report.text += fmt::format(
        "{} is unsealed and not verified in full: an edit or batch is under way or was cut short\n",
        quote(name));
  }
  if (found.ok()) {
    report.text += fmt::format("{} is ok\n", quote(args.ns));
  } else if (found.damaged.empty()) {
    report.text += "every object is whole; `pmgpu check --repair` mends the metadata\n";
  }
  for (const std::string& name : found.damaged) {
    report.text += fmt::format("{} is damaged\n", quote(name));
  }
  return report;
}

}  // namespace pmgpu::detail
