#include "graph/build/range_sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kArcsPerDownload = 1U << 23U;

/// Parts the lightest record of each arc from its repeats, as they come in order. An edge that is
/// given from both ends with one weight counts as often as from the end that has more of it.
class RepeatFilter {
 public:
  RepeatFilter(const RunSink& sink, const RunSink& repeat_sink)
      : sink_(sink), repeat_sink_(repeat_sink) {}

  /// Overwrites both, and `weights` arrives as keys.
  void put(std::span<Arc> arcs, std::span<double> weights) {
    std::size_t firsts = 0;
    for (std::size_t i = 0; i < arcs.size(); ++i) {
      const WeightedArc record{std::bit_cast<std::uint64_t>(weights[i]),
                               arcs[i] & ~ArcCollector::kReversed};
      const std::size_t way = record.arc == arcs[i] ? 0 : 1;
      const bool is_first = record.arc != last_.arc;
      if (is_first || record.weight_key != last_.weight_key) copies_ = {};
      last_ = record;
      if (++copies_[way] <= copies_[1 - way]) continue;
      if (is_first) {
        arcs[firsts] = record.arc;
        weights[firsts++] = record.weight();
      } else {
        repeats_.push_back(record.arc);
        repeat_weights_.push_back(record.weight());
        if (repeats_.size() == 1U << 16U) flush_repeats();
      }
    }
    if (firsts > 0) sink_(arcs.first(firsts), weights.first(firsts));
    flush_repeats();
  }

 private:
  void flush_repeats() {
    repeat_sink_(repeats_, repeat_weights_);
    repeats_.clear();
    repeat_weights_.clear();
  }

  const RunSink& sink_;
  const RunSink& repeat_sink_;
  WeightedArc last_{0, make_arc(kNoVertex, kNoVertex)};
  std::array<std::uint64_t, 2> copies_{};
  std::vector<Arc> repeats_;
  std::vector<double> repeat_weights_;
};

}  // namespace

std::uint64_t RangeSorter::capacity_in(std::uint64_t bytes, bool weighted) {
  // Two buffers, and a byte for each key to cover the scratch.
  return std::min(kMostKeys, bytes / ((2 * (weighted ? sizeof(WeightedArc) : sizeof(Arc))) + 1));
}

RangeSorter::RangeSorter(Processor& processor, BuildKernels& kernels, std::uint64_t capacity,
                         bool weighted, std::string_view purpose)
    : processor_(processor),
      kernels_(kernels),
      capacity_(capacity),
      scratch_bytes_(kernels.scratch_bytes(capacity)),
      landing_arcs_(std::min(
          {kArcsPerDownload, capacity,
           std::max(processor.host_budget().limit() / 8 / sizeof(WeightedArc), kBlockBytes)})) {
  memory_.plan(keys_.current, capacity);
  memory_.plan(keys_.spare, capacity);
  if (weighted) memory_.plan(weights_.current, capacity);
  if (weighted) memory_.plan(weights_.spare, capacity);
  memory_.plan(count_, 1);
  memory_.plan(scratch_, scratch_bytes_);
  memory_.allocate(processor, purpose);
  landing_ = processor.allocate_pinned(
      landing_arcs_ * (weighted ? sizeof(WeightedArc) : sizeof(Arc)), purpose);
}

std::uint64_t RangeSorter::sort_keys(std::uint64_t count, unsigned bits) {
  if (count == 0) return 0;
  DoubleBuffer no_values;
  kernels_.sort(keys_, no_values, count, bits, {scratch_, scratch_bytes_});
  kernels_.unique(keys_, count, count_, {scratch_, scratch_bytes_});
  return fetch(processor_, count_);
}

std::uint64_t RangeSorter::sort_range(ArcCollector collector, const Collect& collect,
                                      unsigned bits) {
  const TraceRange trace("sort a range of arcs");
  poll_interruption();
  processor_.fill(count_, 0, sizeof *count_);
  collect(collector);
  const std::uint64_t count = fetch(processor_, count_);
  if (count > capacity_) fail(Errc::changed, "the edges were changed while their graph was built");
  if (collector.weight_keys == nullptr || count == 0) return sort_keys(count, bits);
  kernels_.sort(weights_, keys_, count, 64, {scratch_, scratch_bytes_});
  kernels_.sort(keys_, weights_, count, bits, {scratch_, scratch_bytes_});
  return count;
}

void RangeSorter::sort_arcs(std::span<const std::uint64_t> ends, const Collect& collect,
                            const RunSink& sink, const RunSink& repeat_sink) {
  const auto bits = static_cast<unsigned>(32 + std::bit_width(ends.size() - 1));
  RepeatFilter filter(sink, repeat_sink);
  for (Vertex first = 0, end = 0; first < ends.size(); first = end) {
    for (std::uint64_t room = capacity_; end < ends.size() && ends[end] <= room;)
      room -= ends[end++];
    const std::uint64_t count = sort_range(
        {first, end, keys_.current, repeat_sink ? weights_.current : nullptr, count_, capacity_},
        collect, bits);
    const TraceRange trace("encode a range of arcs");
    for (std::uint64_t at = 0; at < count; at += landing_arcs_) {
      const std::span arcs(reinterpret_cast<Arc*>(landing_.host),
                           std::min(landing_arcs_, count - at));
      processor_.download(keys_.current + at, std::as_writable_bytes(arcs));
      if (!repeat_sink) {
        sink(arcs, {});
        continue;
      }
      const std::span weights(reinterpret_cast<double*>(landing_.host) + landing_arcs_,
                              arcs.size());
      processor_.download(weights_.current + at, std::as_writable_bytes(weights));
      filter.put(arcs, weights);
    }
  }
}

std::vector<std::uint64_t> ends_by_position(const VertexOrder& order,
                                            std::span<const std::uint64_t> degrees) {
  std::vector<std::uint64_t> ends = zeros_in_huge_pages<std::uint64_t>(order.connected);
  parallel_for(degrees.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t rank = begin; rank < end; ++rank) {
      if (degrees[rank] > 0) ends[order.positions[rank]] = degrees[rank];
    }
  });
  return ends;
}

}  // namespace pmgpu::detail
