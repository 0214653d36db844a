#include "tools/doctor/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "access/paths/path_choice.hpp"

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
        "move the namespace to a devdax device, with `pmgpu device create` and `pmgpu copy`"};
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
  for (const auto check : {check_bus, check_p2p, check_limits, check_pmem})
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
