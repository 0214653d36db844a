#include <fmt/format.h>

#include "base/error.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "store/logs/log_layout.hpp"
#include "tools/commands/commands.hpp"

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

std::string bad_blocks_line(const NamespaceInfo& info) {
  if (info.bad_bytes_unknown) return "bad blocks  unknown\n";
  if (info.bad_bytes == 0) return "";
  return fmt::format("bad blocks  {} (`pmgpu check` names their arrays)\n",
                     format_size(info.bad_bytes));
}

std::string repairs_line(const NamespaceInfo& info) {
  if (info.repaired_blocks == 0) return "";
  return fmt::format("repaired    {} block{} (a count that rises foretells a failing device)\n",
                     info.repaired_blocks, info.repaired_blocks == 1 ? "" : "s");
}

Report describe(const std::string& path, const Namespace& ns) {
  const NamespaceInfo info = ns.info();
  const std::size_t objects = ns.list().size();
  const std::size_t snapshots = ns.snapshots().size();
  const std::string snapshots_line = snapshots == 0
                                         ? ""
                                         : fmt::format("snapshots   {}, with {} of their own\n",
                                                       snapshots, format_size(info.snapshot_bytes));
  Report report{
      .json = {{"medium", to_string(info.medium)},
               {"durability", to_string(info.durability)},
               {"format_version", info.format_version},
               {"size", info.size},
               {"max_size", info.max_size == 0 ? Json() : Json(info.max_size)},
               {"used", info.used},
               {"objects", objects},
               {"snapshots", snapshots},
               {"snapshot_bytes", info.snapshot_bytes},
               {"uuid", info.uuid},
               {"generation", info.generation},
               {"bad_bytes", info.bad_bytes_unknown ? Json() : Json(info.bad_bytes)},
               {"unsafe_shutdown", info.unsafe_shutdown},
               {"parity", info.parity},
               {"repaired_blocks", info.repaired_blocks}},
      .text = fmt::format("namespace   {}\n"
                          "medium      {}\n"
                          "durability  {} ({})\n"
                          "format      version {}, generation {}, UUID {}\n"
                          "size        {}{}\n"
                          "used        {}\n"
                          "parity      {}\n"
                          "objects     {}\n{}{}{}",
                          escape(path), to_string(info.medium), to_string(info.durability),
                          explain(info.durability), info.format_version, info.generation, info.uuid,
                          format_size(info.size),
                          info.max_size == 0 ? "" : " of at most " + format_size(info.max_size),
                          format_size(info.used), info.parity ? "on" : "off", objects,
                          snapshots_line, bad_blocks_line(info), repairs_line(info))};
  const std::string devices = describe_devices(info, report.json);
  if (info.devices.size() > 1) report.text += devices;
  return report;
}

/// Adds the keys of the object's kind to `json`, and returns them in words.
std::string describe_object(const Namespace& ns, const ObjectInfo& object, Json& json) {
  if (object.kind == Graph::kKind) return describe_graph(Graph(ns, object.name), json);
  if (object.kind == Table::kKind) return describe_table(Table(ns, object.name), json);
  if (object.kind != "array") {
    const Group group = ns.group(object.name);
    if (is_log(*Handles::state(group)->record)) {
      return object.kind == Log::kKind ? describe_log(Log(ns, object.name), json)
                                       : describe_keyed_store(KeyedStore(ns, object.name), json);
    }
    json["members"] = group.members();
    json["attributes"] = group.attributes();
    const auto step = group.attributes().find("step");
    return fmt::format("{} arrays{}", group.members().size(),
                       step == group.attributes().end() ? "" : ", step " + escape(step->second));
  }
  return describe_array(ns.array(object.name), json);
}

}  // namespace

Namespace with_warnings(Namespace ns, const Console& console) {
  for (const std::string& warning : ns.info().warnings) console.warn(warning);
  return ns;
}

void fail_without_replace(const std::string& name, const std::string& ns) {
  fail(Errc::already_exists, "{} already exists in {}; pass --replace, or use another name",
       quote(name), quote(ns));
}

Report run_create(const Arguments& args, const Console& console) {
  return describe(args.ns, with_warnings(Namespace::create(args.ns, {.size = args.size,
                                                                     .force = args.force,
                                                                     .max_size = args.max_size,
                                                                     .parity = !args.no_parity}),
                                         console));
}

Report run_info(const Arguments& args, const Console& console) {
  return describe(args.ns, with_warnings(open_reader(args), console));
}

Report run_ls(const Arguments& args, const Console& console) {
  const Namespace ns = with_warnings(open_reader(args), console);
  const std::vector<ObjectInfo> objects = ns.list();
  const bool has_devices = ns.info().devices.size() > 1;
  std::size_t width = 0;
  for (const ObjectInfo& object : objects) width = std::max(width, escape(object.name).size());

  Report report{.json = {{"objects", Json::array()}}};
  for (const ObjectInfo& object : objects) {
    Json entry{{"name", object.name},
               {"kind", object.kind},
               {"bytes", object.bytes},
               {"devices", object.devices},
               {"needs", object.needs}};
    std::string details;
    try {
      details = describe_object(ns, object, entry);
    } catch (const Error& error) {
      // One unreadable object must not hide the others.
      if (error.code() != Errc::device_missing) console.warn(error.what());
    }
    const auto add_devices = [&](std::string_view word, const std::vector<std::string>& paths) {
      if (has_devices && !paths.empty()) {
        details += fmt::format("{}{} {}", details.empty() ? "" : "; ", word,
                               escape(fmt::to_string(fmt::join(paths, ", "))));
      }
    };
    add_devices("on", object.devices);
    add_devices("needs", object.needs);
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

Report run_mv(const Arguments& args, const Console& console) {
  Namespace ns = with_warnings(Namespace::open(args.ns, Mode::write), console);
  Transaction transaction = ns.begin();
  if (args.name != args.new_name && ns.contains(args.name) && ns.contains(args.new_name)) {
    if (!args.replace) fail_without_replace(args.new_name, args.ns);
    transaction.remove(args.new_name);
  }
  transaction.rename(args.name, args.new_name);
  transaction.commit();
  return {.json = {{"old", args.name}, {"new", args.new_name}},
          .text = fmt::format("renamed {} to {}\n", quote(args.name), quote(args.new_name))};
}

}  // namespace pmgpu::detail
