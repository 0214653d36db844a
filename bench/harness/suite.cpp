#include "bench/harness/suite.hpp"

#include <algorithm>
#include <ostream>
#include <utility>

#include "base/error.hpp"
#include "base/os/held_signals.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "bench/harness/machine.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

void select(std::vector<Case>& cases, const Settings& settings) {
  std::string names;
  for (const Case& each : cases) names += (names.empty() ? "" : ", ") + each.name;
  for (const std::string& prefix : settings.prefixes) {
    const auto matches = [&](const Case& each) { return each.name.starts_with(prefix); };
    if (std::none_of(cases.begin(), cases.end(), matches)) {
      fail(Errc::invalid_argument, "no row starts with {}; {}", quote(prefix),
           prefix.ends_with(".cpu") ? "leave out .cpu, and add --on cpu" : "there are " + names);
    }
  }
  std::erase_if(cases, [&](const Case& each) { return !settings.selects(each.name); });
}

bool is_beyond_this_machine(Errc code) {
  return code == Errc::no_gpu || code == Errc::no_space || code == Errc::over_budget ||
         code == Errc::path_unavailable;
}

std::string in_words(const Json& value) {
  if (value.is_number_float()) return fmt::format("{:.4g}", value.get<double>());
  return value.is_string() ? escape(value.get<std::string>()) : value.dump();
}

/// A list of objects takes a line for each.
std::string in_lines(const Json& object, std::string_view indent) {
  std::string text;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_array()) {
      text += fmt::format("{}{}: {}\n", indent, key, in_words(value));
      continue;
    }
    for (const Json& entry : value) {
      text += fmt::format("{}{}:", indent, key);
      for (const auto& [name, field] : entry.items()) {
        text += fmt::format(" {}={}", name, in_words(field));
      }
      text += '\n';
    }
  }
  return text;
}

/// Prints as the cases end, or all of it as JSON after the last.
class Report {
 public:
  Report(const Json& machine, bool as_json, std::ostream& out)
      : all_{{"machine", machine}, {"results", Json::array()}, {"skipped", Json::array()}},
        as_json_(as_json),
        out_(out) {
    say(in_lines(machine, "") + '\n');
  }

  void add(const std::string& name, const Result& result, double seconds) {
    all_["results"].push_back({{"name", name},
                               {"value", result.value},
                               {"unit", result.unit},
                               {"baseline", result.baseline},
                               {"baseline_value", result.baseline_value},
                               {"ratio", result.ratio},
                               {"verified", result.verified},
                               {"seconds", seconds},
                               {"details", result.details}});
    say(fmt::format("{:<20} {:.4g} {}; {}: {:.4g} {}; ratio {:.3g}\n{}", name, result.value,
                    result.unit, result.baseline, result.baseline_value, result.unit, result.ratio,
                    in_lines(result.details, std::string(21, ' '))));
  }

  void skip(const std::string& name, std::string_view reason) {
    all_["skipped"].push_back({{"name", name}, {"reason", reason}});
    say(fmt::format("{:<20} skipped: {}\n", name, reason));
  }

  void finish() const {
    if (as_json_) out_ << to_text(all_);
  }

 private:
  void say(const std::string& text) const {
    if (!as_json_) out_ << text << std::flush;
  }

  Json all_;
  bool as_json_;
  std::ostream& out_;
};

}  // namespace

bool Settings::selects(std::string_view name) const {
  const auto matches = [&](const std::string& prefix) { return name.starts_with(prefix); };
  return prefixes.empty() || std::any_of(prefixes.begin(), prefixes.end(), matches);
}

int run_suite(std::vector<Case> cases, Settings settings, std::ostream& out, std::ostream& err) {
  select(cases, settings);
  const Machine machine = prepare_machine(settings);
  Report report(machine.description, settings.json, out);

  int status = kExitDone;
  for (Case& each : cases) {
    if (HeldSignals::is_one_waiting()) return kExitFailed;
    const auto run = std::exchange(each.run, nullptr);
    std::string name = each.name;
    if (settings.on == On::cpu && each.twin != Twin::same) {
      report.skip(name, machine.why_not_gpu);
      if (each.twin == Twin::no) continue;
      name += ".cpu";
    }
    try {
      const Stopwatch watch;
      const Result result = run(settings);
      report.add(name, result, watch.seconds());
      if (result.verified) continue;
      err << "pmgpu-bench: " << name << " gave a wrong result\n";
    } catch (const Error& error) {
      report.skip(name, error.what());
      if (is_beyond_this_machine(error.code())) continue;
      err << "pmgpu-bench: " << name << " failed: " << error.what() << '\n';
    }
    status = kExitFailed;
  }
  report.finish();
  return status;
}

}  // namespace pmgpu::bench
