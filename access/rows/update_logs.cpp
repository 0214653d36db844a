#include "access/rows/update_logs.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/changes.hpp"
#include "store/in_place/batch.hpp"

namespace pmgpu::detail {
namespace {

/// As cudaMalloc aligns.
std::uint64_t aligned(std::uint64_t bytes) { return round_up(bytes, 256); }

}  // namespace

UpdateLogs::UpdateLogs(std::shared_ptr<Processor> processor, std::shared_ptr<Store> store,
                       ScratchBytes scratch_bytes)
    : processor_(std::move(processor)),
      store_(std::move(store)),
      scratch_bytes_(std::move(scratch_bytes)) {
  store_->require_writable();
}

UpdateLog UpdateLogs::add(std::string_view name, const ElementType& type, UpdateUnit unit,
                          std::uint64_t capacity) {
  const ArrayRecord array = find_plain_array(store_->name(), *store_->catalog(), name);
  Section section{.name = std::string(name), .array_id = array.id, .unit = unit};
  element_range(section.name, array, type, 0, 0);
  for (const Section& other : sections_) {
    if (other.array_id != array.id) continue;
    fail(Errc::already_exists, "array {} is already in this batch", quote(name));
  }
  const std::uint64_t unit_bytes =
      unit == UpdateUnit::row ? row_bytes(section.name, array, type) : type.bytes;
  if (capacity == 0 || capacity > std::min(kLargestCapacity, kLargestSize / unit_bytes)) {
    fail(Errc::invalid_argument, "a batch takes room for 1 to {} updates to array {}, not {}",
         std::min(kLargestCapacity, kLargestSize / unit_bytes), quote(name), capacity);
  }

  const std::string purpose =
      fmt::format("a batch of {} updates to array {}", capacity, quote(name));
  const std::uint64_t tally = aligned(sizeof(UpdateTally));
  const std::uint64_t indices = aligned(capacity * sizeof(std::uint64_t));
  const std::uint64_t values = aligned(capacity * unit_bytes);
  const std::uint64_t scratch = scratch_bytes_(capacity);
  section.memory = processor_->allocate(tally + indices + values + scratch, purpose);
  section.sorted = processor_->allocate_pinned(indices + values, purpose);
  std::byte* const start = section.memory.get();
  section.scratch = {start + tally + indices + values, scratch};
  section.log = {.tally = reinterpret_cast<UpdateTally*>(start),
                 .indices = reinterpret_cast<std::uint64_t*>(start + tally),
                 .values = start + tally + indices,
                 .capacity = capacity,
                 .unit_bytes = unit_bytes,
                 .units = array.bytes / unit_bytes};
  processor_->fill(start, 0, tally);
  processor_->wait();
  return sections_.emplace_back(std::move(section)).log;
}

void UpdateLogs::require_complete(const Section& section, const UpdateTally& tally) {
  if (tally.out_of_range > 0) {
    fail(Errc::invalid_argument,
         "the batch was not applied: array {} has {} {}, so index {} is out of range ({} in all)",
         quote(section.name), section.log.units,
         section.unit == UpdateUnit::row ? "rows" : "elements", tally.wrong_index,
         tally.out_of_range);
  }
  if (tally.asked > section.log.capacity) {
    fail(Errc::no_space,
         "the batch was not applied: its log for array {} is full, with room for {} updates of {}; "
         "give it more room, or commit more often",
         quote(section.name), section.log.capacity, tally.asked);
  }
}

std::vector<UpdateTally> UpdateLogs::take_tallies(UpdateSorter& sorter) {
  half_emptied_ = true;
  std::vector<UpdateTally> tallies;
  tallies.reserve(sections_.size());
  for (const Section& section : sections_) tallies.push_back(sorter.take_tally(section.log));
  half_emptied_ = false;
  return tallies;
}

std::uint64_t UpdateLogs::commit(UpdateSorter& sorter) {
  const bool has_leftovers = half_emptied_;
  const std::vector<UpdateTally> tallies = take_tallies(sorter);
  if (has_leftovers) {
    fail(Errc::cuda,
         "the batch was not applied: a failed call had left updates in it; it is empty now");
  }
  for (std::size_t i = 0; i < sections_.size(); ++i) require_complete(sections_[i], tallies[i]);

  std::vector<ArrayPatches> batch;
  std::uint64_t updates = 0;
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    const Section& section = sections_[i];
    const std::uint64_t count = tallies[i].asked;
    if (count == 0) continue;
    const std::uint64_t values = aligned(count * sizeof(std::uint64_t));
    const auto& [host, address] = section.sorted;
    sorter.sort(section.log, count, section.scratch,
                reinterpret_cast<std::uint64_t*>(address.get()), address.get() + values);
    batch.push_back({section.name,
                     section.array_id,
                     {section.log.unit_bytes,
                      {reinterpret_cast<const std::uint64_t*>(host), count},
                      host + values}});
    updates += count;
  }
  commit_batch(pass_gate(*store_, batch), batch);
  return updates;
}

void UpdateLogs::discard(UpdateSorter& sorter) { take_tallies(sorter); }

}  // namespace pmgpu::detail
