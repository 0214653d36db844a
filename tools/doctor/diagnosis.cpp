#include "tools/doctor/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

/// With no place named.
PathVerdict judge_mapped(const Survey& survey) {
  const std::vector<std::string>& nodes = survey.usable_dax_nodes;
  if (!nodes.empty()) {
    return {.usable = true, .reasons = {fmt::format("for {} and tmpfs", fmt::join(nodes, ", "))}};
  }
  PathVerdict verdict{.usable = true, .reasons = {"for tmpfs alone, which is not persistent"}};
  if (!survey.inventory.regions.empty()) {
    verdict.remedies = {
        "it takes a devdax device that this user may open; see `pmgpu device list`"};
  }
  return verdict;
}

PathVerdict judge_p2p(const Survey& survey, const Findings& findings) {
  PathVerdict verdict;
  for (const Finding& finding : findings) {
    if (finding.level == Level::bars_p2p || (finding.topic == "gpu" && !survey.on_gpu())) {
      verdict.reasons.push_back(finding.detail);
      verdict.remedies.push_back(finding.remedy);
    }
  }
  if (!verdict.reasons.empty()) return verdict;
  return {.usable = true,
          .reasons = {"nothing is seen against it; name a namespace to have it tried"}};
}

PathVerdict ruled_out(Path path, MediumKind medium, std::string_view rule) {
  PathVerdict verdict{.reasons = {std::string(rule)}};
  if (path == Path::mapped) {
    verdict.remedies = {
        "place objects on devdax, or copies on tmpfs, with `pmgpu attach` and `pmgpu place`"};
  } else if (medium == MediumKind::block) {
    verdict.remedies = {"keep the namespace in a file on that drive"};
  }
  return verdict;
}

PathVerdict work_out(Path path, const Survey& survey, const Findings& findings) {
  const PlaceFacts& place = survey.place;
  if (!place.named && path == Path::mapped) return judge_mapped(survey);
  if (!place.refusal.empty()) {
    return {.reasons = {place.refusal}, .remedies = {"ask for the right to read and write it"}};
  }
  const MediumKind medium = place.named ? place.medium : MediumKind::file;
  // A missing GPU is only one of the things that bar p2p from a file.
  const auto rule =
      rule_against(path, survey.on_gpu() || path == Path::p2p, medium, Mode::read, Use::map);
  if (!rule.empty()) return ruled_out(path, medium, rule);
  if (path == Path::p2p) return judge_p2p(survey, findings);

  std::string reason = "through host memory, at any size";
  if (path == Path::page_cache) reason = "for reading a file's arrays that fit the host budget";
  if (path == Path::mapped) reason = "the medium is addressed in place";
  if (path == Path::mapped && medium == MediumKind::fsdax)
    reason += ", which a GPU never does with fsdax";
  return {.usable = true, .reasons = {reason}};
}

void check_other_devices(const Survey& survey, Findings& findings) {
  for (const NamespaceDevice& device : survey.place.devices) {
    const std::string subject =
        fmt::format("{}, a {}{} device,", quote(device.path), device.is_volatile ? "volatile " : "",
                    to_string(device.medium));
    if (device.state != DeviceState::present) {
      findings.push_back(
          {"device", device.is_volatile ? Level::note : Level::warning,
           fmt::format("{} is {}", subject, to_string(device.state)),
           device.is_volatile
               ? "`pmgpu place` fills it again"
               : "bring it back or name it with --device; `pmgpu check` says what needs it"});
      continue;
    }
    std::vector<std::string_view> paths;
    for (const Path path : {Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
      if (rule_against(path, survey.on_gpu(), device.medium, Mode::read, Use::map).empty())
        paths.push_back(to_string(path));
    }
    findings.push_back({"device", Level::ok,
                        fmt::format("{} may serve by {}; name it to have that tried", subject,
                                    fmt::join(paths, ", "))});
  }
}

/// A trial has the last word.
void add_trial(const Trial& trial, PathVerdict& verdict) {
  if (trial.worked ? verdict.path == Path::p2p : verdict.usable) verdict = {verdict.path};
  auto& reasons = verdict.reasons;
  if (!trial.outcome.empty() &&
      std::find(reasons.begin(), reasons.end(), trial.outcome) == reasons.end()) {
    reasons.insert(trial.worked ? reasons.end() : reasons.begin(), trial.outcome);
  }
  verdict.usable = trial.worked;
  verdict.tried = true;
}

}  // namespace

Diagnosis diagnose(const Survey& survey) {
  Diagnosis diagnosis;
  for (const auto check : {check_bus, check_p2p, check_limits, check_pmem, check_other_devices})
    check(survey, diagnosis.findings);
  for (const Path path : {Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
    PathVerdict& verdict = diagnosis.paths.emplace_back(work_out(path, survey, diagnosis.findings));
    verdict.path = path;
    if (survey.trials.contains(path)) add_trial(survey.trials.at(path), verdict);
    if (verdict.usable && !survey.on_gpu()) verdict.reasons.front().insert(0, "by the CPU: ");
  }
  return diagnosis;
}

}  // namespace pmgpu::detail
