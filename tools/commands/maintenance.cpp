#include <algorithm>

#include <pmgpu/maintenance.hpp>

#include "base/error.hpp"
#include "base/sizes.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "store/media.hpp"
#include "store/upkeep/check.hpp"
#include "store/upkeep/destroying.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

Report describe_space(const std::string& path, const SpaceReport& done, const Console& console) {
  for (const std::string& warning : done.warnings) console.warn(warning);
  return {
      .json = {{"size", done.size},
               {"size_before", done.size_before},
               {"bytes_moved", done.bytes_moved}},
      .text = fmt::format("{} has {} (before: {}); {} moved\n", quote(path), format_size(done.size),
                          format_size(done.size_before), format_size(done.bytes_moved))};
}

/// Of a namespace that does not open. One that is cut short may still show which objects are lost.
CheckReport check_remains(const std::string& path, const Error& refusal, const Progress& progress) {
  CheckReport found;
  try {
    const auto remains = open_remains(path);
    found = check_store(remains, {.progress = progress});
    // The check has then met the same refusal.
    if (std::ranges::count(found.problems, refusal.what()) > 0) return found;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the refusal says it
  }
  found.problems.emplace_back(refusal.what());
  return found;
}

std::string check_in_words(const std::string& path, const CheckReport& found, bool repair_may_help,
                           bool lacks_a_device) {
  std::string text;
  for (const std::string& fault : found.repaired) text += "repaired: " + fault + '\n';
  for (const std::string& fault : found.problems) text += "damage: " + fault + '\n';
  for (const std::string& name : found.unsealed) {
    text +=
        fmt::format("{} is unsealed: a change to it is under way or was cut short\n", quote(name));
  }
  for (const std::string& name : found.unverified) {
    text += fmt::format(
        "{} is not verified in full; closing an edit of it, or `pmgpu check --repair`, accepts "
        "what "
        "it holds\n",
        quote(name));
  }
  if (found.bytes_skipped > 0) {
    text += fmt::format("checked {}, and left out {} that had passed more lately\n",
                        format_size(found.bytes_checked), format_size(found.bytes_skipped));
  }
  if (found.ok()) return text + fmt::format("{} is ok\n", quote(path));
  if (found.problems.empty()) return text + "no damage was found in the rest\n";
  if (found.damaged.empty() && (!repair_may_help || lacks_a_device)) return text;
  if (found.damaged.empty())
    return text + "every object is whole; `pmgpu check --repair` mends the rest\n";
  for (const std::string& name : found.damaged) text += fmt::format("{} is damaged\n", quote(name));
  return text + "`pmgpu copy` rescues the other objects\n";
}

}  // namespace

void add_skipped(const std::vector<Skipped>& all, std::string_view how, const Console& console,
                 Report& report) {
  report.json["damaged"] = Json::array();
  report.json["skipped"] = Json::array();
  for (const auto& [name, code, reason] : all) {
    console.warn(fmt::format("{} was not {}: {}", quote(name), how, reason));
    report.json["skipped"].push_back(
        {{"name", name}, {"code", to_string(code)}, {"reason", reason}});
    if (is_damage(code)) report.json["damaged"].push_back(name);
    report.status = std::max(report.status, is_damage(code) ? kExitDamaged : kExitFailed);
  }
}

Report run_check(const Arguments& args, const Console& console) {
  CheckReport found;
  NamespaceInfo info;
  try {
    const Namespace ns = args.repair ? Namespace::open(args.ns, Mode::write) : open_reader(args);
    found = ns.check(
        {.repair = args.repair, .progress = console.progress, .older_than = args.older_than});
    info = ns.info();
  } catch (const Error& error) {
    if (error.code() != Errc::damaged) throw;
    found = check_remains(args.ns, error, console.progress);
  }
  for (const std::string& warning : info.warnings) {
    const auto is_in = [&](const std::vector<std::string>& said) {
      return std::find(said.begin(), said.end(), warning) != said.end();
    };
    if (!is_in(found.problems) && !is_in(found.repaired)) console.warn(warning);
  }
  for (const std::string& warning : found.warnings) console.warn(warning);
  const auto is_lacking = [](const NamespaceDevice& device) {
    return device.state != DeviceState::present && !device.is_volatile;
  };
  int status = found.ok() ? kExitDone : kExitFailed;
  if (!found.problems.empty()) status = kExitDamaged;
  return {.json = {{"ok", found.ok()},
                   {"damaged", found.damaged},
                   {"unavailable", found.unavailable},
                   {"unsealed", found.unsealed},
                   {"unverified", found.unverified},
                   {"problems", found.problems},
                   {"repaired", found.repaired},
                   {"repaired_blocks", info.repaired_blocks},
                   {"bytes_checked", found.bytes_checked},
                   {"bytes_skipped", found.bytes_skipped},
                   {"unsafe_shutdown", info.unsafe_shutdown}},
          .text = check_in_words(args.ns, found, info.generation > 0 && !args.repair,
                                 std::ranges::any_of(info.devices, is_lacking)),
          .status = status};
}

Report run_copy(const Arguments& args, const Console& console) {
  const Stopwatch watch;
  const CopyReport done = copy_objects(
      args.ns, args.file, {args.names, args.replace, console.progress, args.sync, args.snapshot});
  for (const std::string& warning : done.warnings) console.warn(warning);
  for (const std::string& name : done.unsealed)
    console.warn(quote(name) + " is unsealed, and so is its copy");
  Report report{.json = {{"copied", done.copied},
                         {"bytes", done.bytes},
                         {"unsealed", done.unsealed},
                         {"seconds", watch.seconds()}},
                .text = fmt::format("copied {} of {} objects, {}, to {} in {:.2f} s\n",
                                    done.copied.size(), done.copied.size() + done.skipped.size(),
                                    format_size(done.bytes), quote(args.file), watch.seconds())};
  if (args.sync) {
    report.json.update({{"removed", done.removed}, {"unchanged", done.unchanged}});
    report.text = fmt::format(
        "synced {} in {:.2f} s, moving {}: {} objects updated, {} removed, {} unchanged\n",
        quote(args.file), watch.seconds(), format_size(done.bytes), done.copied.size(),
        done.removed.size(), done.unchanged);
  }
  add_skipped(done.skipped, "copied", console, report);
  return report;
}

Report run_resize(const Arguments& args, const Console& console) {
  return describe_space(args.ns, resize_namespace(args.ns, args.size, console.progress), console);
}

Report run_compact(const Arguments& args, const Console& console) {
  const SpaceReport done = compact_namespace(args.ns, console.progress);
  Report report = describe_space(args.ns, done, console);
  add_skipped(done.skipped, "moved", console, report);
  return report;
}

Report run_destroy(const Arguments& args, const Console& console) {
  const std::vector<std::string> others = devices_destroyed_with(args.ns);
  std::string with_others;
  for (const std::string& device : others) with_others += ", with its device " + quote(device);
  if (!args.force) {
    std::string contents = "all that it holds";
    try {
      const std::size_t objects = Namespace::open(args.ns).list().size();
      contents = objects == 1 ? "its one object" : fmt::format("its {} objects", objects);
    } catch (const Error& error) {
      if (error.code() != Errc::damaged && error.code() != Errc::unsupported_format) throw;
    }
    fail(Errc::invalid_argument, "this would destroy {} and {}{}; pass --force to do so",
         quote(args.ns), contents, with_others);
  }
  std::error_code unknown;
  const bool has_other_names = std::filesystem::hard_link_count(args.ns, unknown) > 1 &&
                               std::filesystem::is_regular_file(args.ns, unknown);
  destroy_namespace(args.ns);
  if (has_other_names) console.warn("the file has another hard link, under which its data remains");
  return {.json = {{"destroyed", args.ns}, {"devices", others}},
          .text = fmt::format("destroyed {}{}\n", quote(args.ns), with_others)};
}

}  // namespace pmgpu::detail
