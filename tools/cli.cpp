#include "tools/cli.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "base/os/lock_reach.hpp"
#include "base/text.hpp"
#include "store/devices/finding.hpp"
#include "store/parity/repairs.hpp"
#include "tools/commands/commands.hpp"
#include "tools/progress_bar.hpp"

namespace pmgpu::detail {
namespace {

Report run_command(const Arguments& args, std::ostream& err, const ColumnarFormats& columnar) {
  if (args.single_host) setenv(kSingleHostVariable, "1", 1);
  if (!args.devices.empty())
    setenv(kDevicesVariable, fmt::to_string(fmt::join(args.devices, "\n")).c_str(), 1);
  ProgressBar bar(err);
  Console console{.warn = [&](const std::string& message) {
    bar.clear();
    err << "pmgpu: warning: " << message << '\n';
  }};
  console.columnar = columnar;
  if (&err == &std::cerr && isatty(STDERR_FILENO) != 0) {
    console.progress = [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
      bar.show(stage, done, total);
    };
  }
  return args.action(args, console);
}

Report report_failure(Errc code, const std::string& message, int status, std::ostream& err) {
  err << "pmgpu: " << message << '\n';
  return {.json = failure_json(code, message), .status = status};
}

}  // namespace

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json failure_json(Errc code, const std::string& message) {
  return {{"error", {{"code", to_string(code)}, {"message", message}}}};
}

int run_cli(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
            const ColumnarFormats& columnar) {
  if (words.size() > 1 && words[0] == "__complete") {
    out << (words.size() > 2 ? complete_line(words[1], words[2]) : complete_line(words[1]));
    return kExitDone;
  }
  // Until the words are parsed, this decides how wrong usage is reported.
  bool json = std::find(words.begin(), words.end(), "--json") != words.end();
  bool parsed = false;
  std::ostream* text_out = &out;
  Report report;
  try {
    const Arguments args = parse_command_line(words);
    parsed = true;
    json = args.json && args.help.empty();
    if (args.uses_standard_output()) text_out = &err;
    report = args.help.empty() ? run_command(args, err, columnar) : Report{.text = args.help};
  } catch (const Error& error) {
    const int status = error.code() == Errc::damaged ? kExitDamaged : kExitFailed;
    report = report_failure(error.code(), error.what(), parsed ? status : kExitUsage, err);
  } catch (const std::bad_alloc&) {
    report = report_failure(Errc::over_budget, "out of host memory", kExitFailed, err);
  } catch (const std::exception& error) {
    report = report_failure(Errc::io, escape(error.what()), kExitFailed, err);
  }

  for (const std::string& notice : take_repair_notices())
    err << "pmgpu: warning: " << notice << '\n';
  *text_out << (json && !report.text_is_json ? to_text(report.json) : report.text) << std::flush;
  if (out) return report.status;
  err << "pmgpu: cannot write to standard output\n";
  return std::max(report.status, kExitFailed);
}

}  // namespace pmgpu::detail
