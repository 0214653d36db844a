#include "access/records/keyed_transfers.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "access/paths/path_choice.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/transfer/array_writer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/handles.hpp"
#include "store/keyed/open_keyed_store.hpp"

namespace pmgpu::detail {
namespace {

OpenKeyedStore& open_store_of(const KeyedStore& store) {
  static_cast<void>(store.name());  // it throws for one that has been moved from
  return *Handles::state(store);
}

/// Asking the driver takes longer than a small value, so those that adjoin are asked about once.
void require_within_reach(const Processor& processor, const KeyedStore& store,
                          std::vector<RecordView> buffers) {
  std::erase_if(buffers, std::ranges::empty);
  std::ranges::sort(buffers, {}, &RecordView::data);
  for (std::size_t i = 0; i < buffers.size();) {
    RecordView run = buffers[i];
    for (++i; i < buffers.size() && buffers[i].data() == run.data() + run.size(); ++i)
      run = {run.data(), run.size() + buffers[i].size()};
    if (processor.can_address(run)) continue;
    fail(Errc::invalid_argument, "a buffer for {} is neither memory of {} nor pinned for it",
         quote(store.name()), processor.name());
  }
}

void wait_for_fence(Processor& processor, Fence fence) {
  if (fence) processor.workers().start_each(std::move(fence), 0, nullptr)->wait();
}

/// All at once, so that the link does not idle between them.
void fill_segments(const std::shared_ptr<Processor>& processor,
                   std::span<const NewSegment> segments) {
  std::deque<ArrayWriter> writers;
  std::vector<std::unique_ptr<Workers::Job>> jobs;
  for (const NewSegment& segment : segments) {
    const Extent all{0, segment.data->record().bytes};
    choose_path(*processor,
                {segment.data->name(), segment.data->medium(), Mode::write, Use::one_pass},
                [&](Path path) { writers.emplace_back(processor, segment.data, all, path); });
    writers.back().begin();
    const auto locate = [&segment](Extent part) {
      std::vector<SourcePiece> pieces;
      segment.for_each_piece(part, [&](std::uint64_t at, RecordView bytes, NewSegment::Piece kind) {
        pieces.push_back({at, bytes, kind != NewSegment::Piece::body});
      });
      return pieces;
    };
    jobs.push_back(writers.back().start(all, locate, nullptr));
  }
  for (const auto& job : jobs) job->wait();
  for (ArrayWriter& writer : writers) writer.close();
}

}  // namespace

void put_from(const std::shared_ptr<Processor>& processor, const KeyedStore& store,
              std::span<const std::string_view> keys, std::span<const RecordView> values,
              Fence values_ready) {
  // So few take one sync in a slab, where a segment takes a commit.
  constexpr std::size_t kFewValues = 16;
  constexpr std::uint64_t kFewBytes = 64_KiB;
  OpenKeyedStore& open = open_store_of(store);
  std::uint64_t bytes = 0;
  for (const RecordView value : values) bytes += value.size();
  require_within_reach(*processor, store, {values.begin(), values.end()});
  wait_for_fence(*processor, std::move(values_ready));
  if (values.size() > kFewValues || bytes > kFewBytes) {
    return open.put(keys, values,
                    {.fill = [&](auto segments) { fill_segments(processor, segments); }});
  }
  std::deque<std::vector<std::byte>> copies;
  std::vector<RecordView> on_host;
  for (const RecordView value : values) {
    on_host.emplace_back(copies.emplace_back(value.size()));
    if (!value.empty()) processor->download(value.data(), copies.back());
  }
  open.put(keys, on_host, {});
}

void get_into(Processor& processor, const KeyedStore& store, std::span<const std::string_view> keys,
              const KeyedStore::Allocate& allocate, const std::function<Fence()>& mark) {
  OpenKeyedStore& open = open_store_of(store);
  const FoundValues found = open.reader.find_values(keys, allocate);
  std::vector<RecordView> targets(found.values.size());
  std::ranges::transform(found.values, targets.begin(), &FoundValue::target);
  require_within_reach(processor, store, std::move(targets));
  const std::vector<std::uint64_t> starts = found.starts();
  wait_for_fence(processor, mark());

  std::map<const Segment*, std::vector<Delivery>> by_segment;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const FoundValue& value = found.values[i];
    if (value.target.empty()) continue;
    if (value.in_slab.empty()) {
      by_segment[&found.segment_of(value)].push_back(
          {{starts[i], value.target.size()}, value.target.data()});
    } else {
      processor.upload(value.target.data(),
                       std::span(value.in_slab).subspan(starts[i]).first(value.target.size()));
    }
  }
  std::deque<ArrayReader> readers;
  std::vector<std::unique_ptr<Workers::Job>> jobs;
  std::map<const BufferPool*, std::vector<ArrayReader::Wanted>> by_pool;
  for (auto& [segment, wanted] : by_segment) {
    const auto array = copy_for(
        processor, std::make_shared<const StoredArray>(found.log().member(segment->data_member())),
        Use::one_pass);
    choose_path(processor, request_to_read({array}, Use::one_pass),
                [&](Path path) { readers.emplace_back(processor, array, path); });
    if (const BufferPool* const pool = readers.back().pool()) {
      by_pool[pool].push_back({&readers.back(), std::move(wanted)});
    } else {
      jobs.push_back(readers.back().start(std::move(wanted), nullptr));
    }
  }
  for (auto& [pool, wanted] : by_pool)
    jobs.push_back(ArrayReader::start_together(std::move(wanted)));
  found.require_their_keys();
  for (const auto& job : jobs) job->wait();
  processor.wait();
}

}  // namespace pmgpu::detail
