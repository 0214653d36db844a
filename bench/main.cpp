#include <iostream>

#include "base/file.hpp"
#include "bench/suite.hpp"
#include "tools/flags.hpp"

namespace {

using namespace pmgpu;

int run(const std::vector<std::string>& words) {
  bench::Settings settings{.disk = detail::system_temp_folder()};
  CLI::App app("Measures pmgpu beside a baseline, and verifies each answer", "pmgpu-bench");
  app.add_option("NAME-PREFIX", settings.prefixes, "Which rows to run (default: all)");
  app.add_flag("--quick", settings.quick, "Small sizes");
  app.add_option("--pmem", settings.pmem, "A folder, or a namespace to add to and leave as it was")
      ->capture_default_str();
  app.add_option("--disk", settings.disk, "A folder on a disk")->capture_default_str();
  app.add_flag("--json", settings.json, "Print one JSON object");
  app.footer("Example:\n  pmgpu-bench map bfs.kron --pmem /dev/dax0.0");

  const std::string help = detail::parse_flags(app, words);
  std::cout << help;
  return help.empty() ? run_suite(bench::all_rows(), settings, std::cout, std::cerr) : 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::cerr << "pmgpu-bench: " << failure.what() << '\n';
    const auto* const error = dynamic_cast<const Error*>(&failure);
    const bool usage = error != nullptr && error->code() == Errc::invalid_argument;
    return usage ? detail::kExitUsage : detail::kExitFailed;
  }
}
