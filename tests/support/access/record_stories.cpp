#include "support/access/record_stories.hpp"

#include <algorithm>

namespace pmgpu::test {
namespace {

std::uint64_t sample_in(const Contents& found, const std::string& label) {
  const auto bytes = found.find(label);
  if (bytes == found.end()) return 0;
  return bytes->second.empty() ? Sample::kTorn
                               : Sample::id_of({bytes->second.data(), bytes->second.size()});
}

std::uint64_t required_steps(Report& report, std::uint64_t steps) {
  return steps != 0 ? steps : std::atomic_ref(report.durable_steps).load();
}

}  // namespace

bool log_has_story(const Contents& found, std::span<Report> reports, std::uint64_t steps) {
  std::vector<std::uint64_t> counts(reports.size());
  for (std::uint64_t number = 0; found.contains(record_label("log", number)); ++number) {
    const std::uint64_t id = sample_in(found, record_label("log", number));
    const std::uint64_t worker = (id >> 32U) - 1;
    if (worker >= counts.size() || id != RecordStory::id(worker, counts[worker]++)) return false;
  }
  for (std::size_t worker = 0; worker < counts.size(); ++worker) {
    if (counts[worker] < required_steps(reports[worker], steps)) return false;
  }
  return true;
}

bool store_has_story(const Contents& found, std::span<Report> reports, std::uint64_t end_step,
                     std::uint64_t steps) {
  const auto id_at = [&](std::uint64_t key) {
    return sample_in(found, key_label("kv", key_of_number(key)));
  };
  for (std::uint64_t key = 0; key < RecordStory::kRacedKeys; ++key) {
    if (id_at(key) == Sample::kTorn) return false;
  }
  for (std::size_t worker = 0; worker < reports.size(); ++worker) {
    RecordStory::Model stored{};
    for (std::uint64_t place = 0; place < stored.size(); ++place)
      stored[place] = id_at(RecordStory::own_key(worker, place));
    const std::uint64_t required = required_steps(reports[worker], steps);
    RecordStory::Model model{};
    for (std::uint64_t step = 0; step < required || model != stored; ++step) {
      if (step == end_step) return false;
      RecordStory::apply(model, RecordStory::id(worker, step));
    }
  }
  return true;
}

bool is_all_right(std::span<const Report> reports) {
  return std::ranges::none_of(reports, &Report::wrong);
}

}  // namespace pmgpu::test
