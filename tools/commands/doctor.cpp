#include <fmt/format.h>

#include "base/sizes.hpp"
#include "base/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/doctor/diagnosis.hpp"
#include "tools/doctor/topology.hpp"

namespace pmgpu::detail {
namespace {

Json describe(const GpuFacts& gpu, const Survey& survey) {
  Json json{{"index", gpu.index ? Json(*gpu.index) : Json()},
            {"name", gpu.name},
            {"pci_address", gpu.pci_address},
            {"memory", gpu.memory},
            {"chosen", gpu.index == survey.chosen_gpu && survey.on_gpu()}};
  if (gpu.pci_folder.empty()) return json;
  json["numa_node"] = numa_node_of(gpu.pci_folder);
  json["iommu"] = iommu_mode_of(gpu.pci_folder);
  if (const auto link = link_of(gpu.pci_folder)) {
    json["link"] = link->now.in_words();
    json["max_link"] = link->upstream.in_words();
  }
  return json;
}

std::string_view status_of(Level level) {
  if (level == Level::ok) return "ok";
  return level == Level::warning ? "warning" : "note";
}

std::string entry(std::string_view status, std::string_view subject,
                  const std::vector<std::string>& details,
                  const std::vector<std::string>& remedies) {
  const std::string new_line = '\n' + std::string(22, ' ');
  std::string text = fmt::format("{:<8} {:<12} {}", status, subject, fmt::join(details, new_line));
  for (const std::string& remedy : remedies) {
    if (!remedy.empty()) text.append(new_line).append("remedy: ").append(remedy);
  }
  return text + '\n';
}

}  // namespace

Report run_doctor(const Arguments& args, const Console& /*console*/) {
  const Survey survey = survey_machine(args.ns, args.run.gpu);
  const Diagnosis diagnosis = diagnose(survey);
  Report report{.json = {{"on", survey.on_gpu() ? "gpu" : "cpu"},
                         {"gpus", Json::array()},
                         {"checks", Json::array()},
                         {"paths", Json::array()}}};
  for (const GpuFacts& gpu : survey.gpus) report.json["gpus"].push_back(describe(gpu, survey));
  for (const auto& [topic, level, detail, remedy] : diagnosis.findings) {
    report.json["checks"].push_back(
        {{"name", topic}, {"status", status_of(level)}, {"detail", detail}, {"remedy", remedy}});
    report.text += entry(status_of(level), topic, {detail}, {remedy});
  }
  if (survey.place.named) {
    report.json["medium"] = to_string(survey.place.medium);
    const bool is_untried = survey.trials.empty() && survey.place.refusal.empty();
    report.text += fmt::format(
        "\nPaths to {}, a {} medium{}:\n", quote(args.ns), to_string(survey.place.medium),
        is_untried ? " (none was tried, since " + survey.place.untried + ')' : "");
  } else {
    report.text += "\nPaths (name a namespace to have them tried):\n";
  }
  for (const auto& [path, usable, tried, reasons, remedies] : diagnosis.paths) {
    report.json["paths"].push_back({{"path", to_string(path)},
                                    {"usable", usable},
                                    {"tried", tried},
                                    {"reason", fmt::to_string(fmt::join(reasons, "; "))},
                                    {"remedy", fmt::to_string(fmt::join(remedies, "; "))}});
    report.text += entry(usable ? "usable" : "unusable", to_string(path), reasons, remedies);
  }
  return report;
}

}  // namespace pmgpu::detail
