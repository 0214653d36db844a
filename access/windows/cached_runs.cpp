#include "access/windows/cached_runs.hpp"

#include "access/transfer/read_queue.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

using CopiedRun = ContextCache::CopiedRun;

/// None unless `copy` has all of them.
std::optional<Placed> find_in(const ContextCache::Item& copy, std::span<const CopiedRun> wanted) {
  Placed placed;
  const std::byte* address = copy.address.get();
  auto held = copy.runs.begin();
  for (const CopiedRun& run : wanted) {
    for (; held != copy.runs.end() && !held->contains(run); ++held) address += held->blocks.bytes;
    if (held == copy.runs.end()) return std::nullopt;
    placed.add(run.array, run.blocks.offset, address + (run.blocks.offset - held->blocks.offset));
  }
  return placed;
}

std::uint64_t bytes_of(const CachedRuns::Wanted& wanted) {
  std::uint64_t bytes = 0;
  for (const std::vector<Extent>& runs : wanted.runs) bytes += total_bytes(runs);
  return bytes;
}

}  // namespace

bool CachedRuns::may_serve(const Processor& processor) {
  const AccessOptions& options = processor.options();
  return processor.may_stage_freely() && options.path == Path::automatic && options.cache != 0;
}

std::unique_ptr<CachedRuns> CachedRuns::make(Processor& processor, const std::vector<Array>& arrays,
                                             std::vector<Wanted> wanted, std::uint64_t beside) {
  std::uint64_t bytes = 0;
  for (const Wanted& each : wanted) bytes += bytes_of(each);
  if (bytes == 0 || bytes + beside > processor.limit_of(processor.pool_of_copies()) ||
      bytes > processor.own_budget().spare() / 4) {
    return nullptr;
  }
  auto cached = std::make_unique<CachedRuns>();
  if (!cached->hold(arrays)) return nullptr;

  const PathRequest request = request_to_read(cached->arrays_, Use::one_pass);
  try {
    std::vector<ArrayReader>& readers = cached->readers_;
    cached->path_ = choose_path(processor, request, [&](Path path) {
      readers.clear();
      for (const auto& array : cached->arrays_) readers.emplace_back(processor, array, path);
    });
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    return nullptr;
  }
  cached->processor_ = &processor;
  cached->owners_ = arrays;
  cached->wanted_ = std::move(wanted);
  return cached;
}

void CachedRuns::place() {
  if (is_placed_) return;
  const TraceRange trace("find or make copies");
  memories_.clear();
  placed_.clear();
  unfilled_.clear();
  missing_.assign(arrays_.size(), {});
  for (const Wanted& each : wanted_) place(each);
  // A copy that was found has read nothing, and so has not looked for a change.
  for (const auto& array : arrays_) array->reading({}, processor_->options().verify, [] {});
  is_placed_ = true;
}

void CachedRuns::fill(const Arrived& arrived) {
  place();
  if (!unfilled_.empty()) read_missing(arrived);
  for (const std::size_t number : unfilled_) memories_[number].keep();
  unfilled_.clear();
  arrived(arrays_.size());
}

// Array by array, so that short runs of several copies share a buffer.
void CachedRuns::read_missing(const Arrived& arrived) const {
  const TraceRange trace("fill copies");
  ReadQueue reads;
  std::vector<std::uint64_t> ends;
  std::uint64_t added = 0;
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    for (const Delivery& each : missing_[array]) {
      reads.add(readers_[array], each);
      added += each.part.bytes;
    }
    ends.push_back(added);
    arrived(std::ranges::upper_bound(ends, reads.arrived()) - ends.begin());
  }
  reads.finish();
}

bool CachedRuns::hold(const std::vector<Array>& arrays) {
  return std::ranges::all_of(arrays, [&](const Array& array) {
    const StoredArray& stored = *arrays_.emplace_back(current_version(array));
    if (!stored.is_settled()) return false;
    const auto [use, edit] = stored.use_for_map();
    uses_.push_back(use);
    return edit == nullptr;
  });
}

void CachedRuns::place(const Wanted& wanted) {
  std::vector<CopiedRun> runs;
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    const ArrayRecord& record = arrays_[array]->record();
    for (const Extent blocks : wanted.runs[array])
      runs.push_back({array, record.id, record.in_place.revision, record.bytes, blocks});
  }
  Placed& placed = placed_.emplace_back();
  if (runs.empty()) return;
  const auto take_from = [&](const ContextCache::Item& copy) {
    std::optional<Placed> found = find_in(copy, runs);
    if (found) placed = std::move(*found);
    return found.has_value();
  };
  CachedMemory& memory = memories_.emplace_back(*processor_, owners_[wanted.owner], wanted.kind);
  if (memory.reuse_if(take_from)) return;
  take_from(memory.allocate(bytes_of(wanted), "a copy of it", runs));
  std::byte* target = memory.data();
  for (const CopiedRun& run : runs) {
    missing_[run.array].push_back(
        {run.blocks.overlap({0, arrays_[run.array]->record().bytes}), target});
    target += run.blocks.bytes;
  }
  unfilled_.push_back(memories_.size() - 1);
}

}  // namespace pmgpu::detail
