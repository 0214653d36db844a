#include "bench/program.hpp"

#include <filesystem>
#include <optional>
#include <ostream>

#include "base/os/file.hpp"
#include "base/os/held_signals.hpp"
#include "bench/cases/cases.hpp"
#include "bench/io/command.hpp"
#include "tools/command_line/options.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

int run_cases(const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
  Settings settings{.disk = system_temp_folder()};
  CLI::App app("Measures pmgpu beside a baseline, and verifies each answer", "pmgpu-bench");
  app.set_version_flag("--version", "pmgpu-bench " PMGPU_VERSION);
  app.add_option("NAME-PREFIX", settings.prefixes, "Which cases to run (default: all)");
  app.add_flag("--quick", settings.quick, "Small sizes");
  add_on(app, settings.on);
  app.add_option("--pmem", settings.pmem, "A folder, or a namespace to add to and leave as it was")
      ->capture_default_str();
  app.add_option("--disk", settings.disk, "A folder on a disk")->capture_default_str();
  app.add_flag("--json", settings.json, "Print one JSON object, which pmgpu-charts draws");
  app.footer(
      "Example:\n  pmgpu-bench map bfs.kron --pmem /dev/dax0.0\n\n"
      "`pmgpu-bench io --help` describes the command that takes gdsio's flags.");

  const std::string help = parse_flags(app, words);
  out << help;
  if (!help.empty()) return kExitDone;
  // What a case adds to a namespace goes only if the process lives to remove it.
  std::optional<HeldSignals> held;
  if (!std::filesystem::is_directory(settings.pmem) ||
      !std::filesystem::is_directory(settings.disk))
    held.emplace();
  return run_suite(all_cases(), settings, out, err);
}

}  // namespace

int run_program(const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
  try {
    if (words.empty() || words.front() != "io") return run_cases(words, out, err);
    io::run_command({words.begin() + 1, words.end()}, out, err);
    return kExitDone;
  } catch (const std::exception& failure) {
    err << "pmgpu-bench: " << failure.what() << '\n';
    const auto* const error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr) return kExitFailed;
    if (std::ranges::count(words, "--json") > 0) {
      out << to_text(failure_json(error->code(), error->what()));
    }
    if (error->code() == Errc::damaged) return kExitDamaged;
    return error->code() == Errc::invalid_argument ? kExitUsage : kExitFailed;
  }
}

}  // namespace pmgpu::bench
