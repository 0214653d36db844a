#include "access/transfer/read_plan.hpp"

#include <algorithm>

namespace pmgpu::detail {

ReadPlan::ReadPlan(std::vector<Delivery> wanted, Limits limits)
    : wanted_(std::move(wanted)), limits_(limits) {
  std::erase_if(wanted_, [](const Delivery& each) { return each.part.bytes == 0; });
  std::sort(wanted_.rbegin(), wanted_.rend(), [](const Delivery& left, const Delivery& right) {
    return left.part.offset < right.part.offset;
  });
}

/// Moves as much of `wanted` into `batch` as fits. False if nothing does.
bool ReadPlan::add_to(ReadBatch& batch, Delivery& wanted) const {
  const Extent blocks = wanted.part.widened(kBlockBytes);
  const std::uint64_t room =
      batch.deliveries.size() < limits_.deliveries ? limits_.bytes - batch.bytes : 0;
  const bool joins = !batch.runs.empty() && blocks.offset >= batch.runs.back().offset &&
                     blocks.offset <= batch.runs.back().end();
  if (!joins) {
    if (room == 0 || batch.runs.size() == limits_.runs) return false;
    batch.runs.push_back({blocks.offset, 0});
  }
  Extent& run = batch.runs.back();
  const std::uint64_t growth = std::min(room, std::max(blocks.end(), run.end()) - run.end());
  run.bytes += growth;
  batch.bytes += growth;
  if (wanted.part.offset >= run.end()) return false;

  const std::uint64_t bytes = std::min(wanted.part.end(), run.end()) - wanted.part.offset;
  batch.deliveries.push_back(
      {{batch.bytes - (run.end() - wanted.part.offset), bytes}, wanted.target});
  wanted = {{wanted.part.offset + bytes, wanted.part.bytes - bytes}, wanted.target + bytes};
  return true;
}

std::optional<ReadBatch> ReadPlan::next() {
  if (wanted_.empty()) return std::nullopt;
  ReadBatch batch;
  // A block holds no more ranges than bytes, unless they repeat.
  while (!wanted_.empty() && batch.deliveries.size() < limits_.deliveries + kBlockBytes &&
         add_to(batch, wanted_.back())) {
    if (wanted_.back().part.bytes == 0) wanted_.pop_back();
  }
  return batch;
}

}  // namespace pmgpu::detail
