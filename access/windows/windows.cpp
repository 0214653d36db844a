#include "access/windows/windows.hpp"

#include <algorithm>
#include <deque>

#include "access/maps/array_map.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/transfer/host_copies.hpp"
#include "access/windows/cached_runs.hpp"
#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

/// The wanted blocks among `words`, which start at block `first`. Runs join across gaps of up to
/// `gap` blocks.
std::vector<Extent> wanted_runs(std::span<const std::uint32_t> words, std::uint64_t first,
                                std::uint64_t gap) {
  std::vector<Extent> runs;
  for (std::uint64_t i = 0; i < words.size(); ++i) {
    if (words[i] == 0) continue;
    const std::uint64_t offset = (first + i) * kBlockBytes;
    if (runs.empty() || offset > runs.back().end() + (gap * kBlockBytes))
      runs.push_back({offset, 0});
    runs.back().bytes = offset + kBlockBytes - runs.back().offset;
  }
  return runs;
}

/// Without the padding of the array's last block.
Extent within(const StoredArray& array, Extent run) {
  return run.overlap({0, array.record().bytes});
}

WindowPlan plan_for_all_of(const std::vector<Array>& arrays, Hold hold,
                           std::optional<std::uint64_t> cached_beside) {
  WindowPlan plan{.hold = hold, .cached_beside = cached_beside};
  std::uint64_t largest = 0;
  for (const Array& array : arrays) {
    plan.runs.push_back({{0, array.bytes()}});
    largest = std::max(largest, round_up(array.bytes(), kBlockBytes));
  }
  plan.buffers = [=](std::uint64_t left) { return WindowBuffers::of_blocks(left, 0, largest); };
  return plan;
}

}  // namespace

const std::byte* Placed::at(std::size_t array, std::uint64_t offset) const {
  const auto& [start, address] = *std::prev(std::ranges::partition_point(
      runs_, [&](const auto& run) { return run.first <= Start(array, offset); }));
  return address + (offset - start.second);
}

WindowReader::WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
                           const WindowPlan& plan)
    : processor_(std::move(processor)) {
  for (const Array& array : arrays) arrays_.push_back(version_for(*processor_, array, plan.use));
  std::uint64_t bytes = 0;
  for (const std::vector<Extent>& runs : plan.runs) bytes += total_bytes(runs);
  if (plan.cached_beside && bytes >= kLeastStaged && cache_all(arrays, *plan.cached_beside)) return;
  path_ = choose_path(*processor_, request_to_read(arrays_, plan.use), [&](Path path) {
    holds(plan.hold, bytes, path) ? map_all(plan, path) : allocate_buffers(plan, path);
  });
}

WindowReader::WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
                           Hold hold, std::optional<std::uint64_t> cached_beside)
    : WindowReader(std::move(processor), arrays, plan_for_all_of(arrays, hold, cached_beside)) {}

WindowReader::~WindowReader() = default;

bool WindowReader::holds(Hold hold, std::uint64_t bytes, Path path) const {
  if (path == Path::page_cache) {
    // Asked for all at once, so that nothing is read in only to be dropped when more is refused.
    const Budget& host = processor_->host_budget();
    if (hold == Hold::in_place && processor_->options().path == Path::automatic) {
      host.require(2 * bytes, "holding it, and as much again for the work,");
    }
    host.require(bytes, "holding it");
    return true;
  }
  if (path == Path::p2p && hold == Hold::if_it_fits) {
    // Its pool comes first.
    static_cast<void>(processor_->buffer_pool({path, Mode::read}));
    return bytes <= processor_->own_budget().left() / 2;
  }
  return path == Path::mapped || hold == Hold::always;
}

bool WindowReader::cache_all(const std::vector<Array>& arrays, std::uint64_t beside) {
  if (!CachedRuns::may_serve(*processor_)) return false;
  std::vector<CachedRuns::Wanted> wanted;
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    wanted.push_back({"all blocks", ArrayRuns(arrays.size()), array});
    if (arrays[array].bytes() > 0)
      wanted.back().runs[array] = {arrays_[array]->record().all_blocks()};
  }
  cached_ = CachedRuns::make(*processor_, arrays, std::move(wanted), beside);
  try {
    if (cached_) cached_->fill();
  } catch (const Error& error) {
    if (!CachedRuns::is_refusal(error)) throw;
    cached_.reset();
  }
  if (!cached_) return false;
  path_ = cached_->path();
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    held_.add(array, 0,
              arrays[array].bytes() > 0 ? cached_->placed()[array].at(array, 0) : nullptr);
  }
  return true;
}

void WindowReader::map_all(const WindowPlan& plan, Path path) {
  // Half of what Linux lets a process map.
  constexpr std::size_t kMostMaps = 32'768;
  std::size_t count = 0;
  for (const std::vector<Extent>& runs : plan.runs) count += runs.size();
  if (count > kMostMaps && path != Path::p2p) {
    fail(Errc::path_unavailable, "it would take {} maps, and {} are the most", count, kMostMaps);
  }
  const Reuse reuse =
      plan.use == Use::map && count <= ContextCache::kMostItems ? Reuse::yes : Reuse::no;
  std::vector<ReadMap> maps;
  Placed held;
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    for (const Extent run : plan.runs[array]) {
      maps.emplace_back(*processor_, arrays_[array], within(*arrays_[array], run), path,
                        Holder::reader, reuse);
      held.add(array, run.offset, maps.back().data());
    }
  }
  maps_ = std::move(maps);
  held_ = std::move(held);
}

void WindowReader::allocate_buffers(const WindowPlan& plan, Path path) {
  const bool in_own_memory = path == Path::p2p || plan.stages_in_own_memory;
  std::vector<ArrayReader> readers;
  for (const auto& array : arrays_) {
    if (in_own_memory) readers.emplace_back(*processor_, array, path);
  }
  const WindowBuffers buffers =
      plan.buffers((in_own_memory ? processor_->own_budget() : processor_->host_budget()).left());
  const std::uint64_t bytes = buffers.count * buffers.bytes_each;
  const std::string_view purpose = plan.use == Use::one_pass ? "a window of it" : "its windows";
  memory_ = in_own_memory ? PinnedMemory{.address = processor_->allocate(bytes, purpose)}
                          : processor_->allocate_pinned(bytes, "staging it");
  buffers_ = buffers;
  readers_ = std::move(readers);
}

WindowReader::Filling WindowReader::fill(WindowRequest request, std::size_t buffer, Fence free) {
  const StoredArray& array = *arrays_[request.array];
  std::byte* const start = memory_.address.get();
  Filling filling{std::move(request.use)};
  std::uint64_t place = buffer * buffers_.bytes_each;
  for (const Extent span : request.spans) {
    filling.placed.add(request.array, span.offset, start + place);
    place += span.bytes;
  }
  std::vector<Delivery> wanted;
  for (const Extent run : request.only.empty() ? request.spans : request.only) {
    const auto at = filling.placed.at(request.array, run.offset) - start;
    wanted.push_back(readers_.empty() ? Delivery{run, memory_.host + at}
                                      : Delivery{within(array, run), start + at});
    copied_bytes_ += within(array, run).bytes;
  }
  filling.job = readers_.empty()
                    ? start_staging(*processor_, array, std::move(wanted), std::move(free))
                    : readers_[request.array].start(std::move(wanted), std::move(free));
  return filling;
}

void WindowReader::serve(const std::function<std::optional<WindowRequest>()>& next,
                         const std::function<Fence()>& fence) {
  std::deque<Filling> fillings;
  std::size_t turn = 0;
  const auto use_oldest = [&] {
    poll_interruption();
    {
      const TraceRange trace("wait for a window");
      fillings.front().job->wait();
    }
    fillings.front().use(fillings.front().placed);
    fillings.pop_front();
  };
  while (std::optional<WindowRequest> request = next()) {
    if (!copies()) {
      poll_interruption();
      request->use(held_);
      continue;
    }
    fillings.push_back(
        fill(std::move(*request), turn++ % buffers_.count, fence ? fence() : processor_->fence()));
    if (fillings.size() == buffers_.count) use_oldest();
  }
  while (!fillings.empty()) use_oldest();
}

void WindowReader::for_each_window(std::size_t array, const WantedBlocks& wanted,
                                   const std::function<void(const Window&)>& use) {
  const std::uint64_t blocks = arrays_.at(array)->record().blocks();
  if (blocks == 0) return;
  poll_interruption();
  if (!copies()) return use({mapped(array), 0, blocks});

  // A drive reads a few more blocks sooner than it starts another request.
  const std::uint64_t gap = arrays_[array]->medium().disk() != nullptr ? 4 : 0;
  const std::span<const std::uint32_t> words = wanted();
  std::uint64_t block = 0;
  serve([&]() -> std::optional<WindowRequest> {
    while (block < blocks && words[block] == 0) ++block;
    if (block == blocks) return std::nullopt;
    const std::uint64_t first = block;
    const std::uint64_t count = std::min(window_bytes() / kBlockBytes, blocks - first);
    block += count;
    const auto use_blocks = [=, &use](const Placed& placed) {
      use({placed.at(array, first * kBlockBytes), first, count});
    };
    return WindowRequest{use_blocks,
                         array,
                         {{first * kBlockBytes, count * kBlockBytes}},
                         wanted_runs(words.subspan(first, count), first, gap)};
  });
}

}  // namespace pmgpu::detail
