#include "graph/build/list_writer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "graph/build/forward_reader.hpp"

namespace pmgpu::detail {
namespace {

/// One thread's share. It starts on a tile of its own, which wastes a twentieth of a percent.
constexpr std::uint64_t kArcsPerChunk = 1U << 16U;

/// Of weights that may be absent.
std::span<const double> part_of(std::span<const double> weights, std::size_t at,
                                std::size_t count) {
  return weights.empty() ? weights : weights.subspan(at, count);
}

}  // namespace

void copy_spool(const Spool& spool, const NewArray& array) {
  constexpr std::uint64_t kStepBytes = 16_MiB;
  if (spool.size() == 0) return;
  const auto buffer = Mapping::anonymous(std::min(kStepBytes, spool.size()));
  for (std::uint64_t at = 0; at < spool.size(); at += kStepBytes) {
    const auto step = buffer->bytes().first(std::min(kStepBytes, spool.size() - at));
    parallel_for(step.size(), 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      spool.read(at + begin, step.subspan(begin, end - begin));
    });
    spool.discard(0, {at, step.size()});
    array.write<std::byte>(at, step);
  }
}

unsigned weight_bytes_for(std::span<const double> weights) {
  double heaviest = 0;
  for (const double weight : weights) {
    if (weight < 0 || weight != std::floor(weight)) return sizeof(double);
    heaviest = std::max(heaviest, weight);
  }
  if (heaviest > std::numeric_limits<std::uint32_t>::max()) return sizeof(double);
  if (heaviest > std::numeric_limits<std::uint16_t>::max()) return 4;
  return heaviest > std::numeric_limits<std::uint8_t>::max() ? 2 : 1;
}

ListWriter::ListWriter(Vertex owners, Vertex vertices, unsigned weight_bytes,
                       const Scratch& scratch)
    : vertices_(vertices),
      weight_bytes_(weight_bytes),
      offsets_(std::uint64_t{owners} + 1),
      degrees_(owners),
      encoders_(std::size_t{4} * thread_count(), ListEncoder(weight_bytes)),
      lists_(scratch) {}

void ListWriter::encode(std::span<const Arc> arcs, std::span<const double> weights,
                        std::optional<Arc> before, ListEncoder& encoder) {
  encoder.reset(arcs.size());
  for (std::size_t begin = 0, end = 0; begin < arcs.size(); begin = end) {
    const Vertex source = source_of(arcs[begin]);
    const bool starts_here = !before || source_of(*before) != source;
    for (; end < arcs.size() && source_of(arcs[end]) == source; before = arcs[end++]) {
      if (source >= degrees_.size() || target_of(arcs[end]) >= vertices_ || before >= arcs[end]) {
        fail(Errc::invalid_argument, "a graph's arcs must come in order, once each, and in range");
      }
    }
    const std::size_t offset =
        encoder.add_list(arcs.subspan(begin, end - begin), part_of(weights, begin, end - begin));
    if (starts_here) offsets_[source] = offset;
    std::atomic_ref(degrees_[source])
        .fetch_add(static_cast<std::uint32_t>(end - begin), std::memory_order_relaxed);
  }
  encoder.finish();
}

void ListWriter::append_batch(std::span<const Arc> arcs, std::span<const double> weights) {
  const auto arc_before = [&](std::uint64_t index) {
    return index == 0 ? last_arc_ : arcs[index - 1];
  };
  parallel_for(arcs.size(), kArcsPerChunk, [&](std::uint64_t begin, std::uint64_t end) {
    encode(arcs.subspan(begin, end - begin), part_of(weights, begin, end - begin),
           arc_before(begin), encoders_[begin / kArcsPerChunk]);
  });

  std::vector<std::uint64_t> starts(ceil_div(arcs.size(), kArcsPerChunk));
  for (std::size_t chunk = 0; chunk < starts.size(); ++chunk) {
    starts[chunk] = lists_.extend(encoders_[chunk].bytes().size());
  }
  parallel_for(arcs.size(), kArcsPerChunk, [&](std::uint64_t begin, std::uint64_t end) {
    const std::uint64_t start = starts[begin / kArcsPerChunk];
    lists_.write(start, encoders_[begin / kArcsPerChunk].bytes());
    const std::optional<Arc> before = arc_before(begin);
    for (Vertex v = before ? source_of(*before) + 1 : 0; v <= source_of(arcs[end - 1]); ++v) {
      offsets_[v] += start;
    }
  });
  last_arc_ = arcs.back();
}

void ListWriter::append(std::span<const Arc> arcs, std::span<const double> weights) {
  const std::uint64_t batch = encoders_.size() * kArcsPerChunk;
  for (std::uint64_t at = 0; at < arcs.size(); at += batch) {
    const std::uint64_t count = std::min(batch, arcs.size() - at);
    append_batch(arcs.subspan(at, count), part_of(weights, at, count));
  }
  arcs_ += arcs.size();
}

void ListWriter::finish_offsets() {
  offsets_.back() = lists_.size();
  for (std::size_t v = degrees_.size(); v-- > 0;) {
    if (degrees_[v] == 0) offsets_[v] = offsets_[v + 1];
  }
}

void ListWriter::widen(unsigned weight_bytes, const Scratch& scratch) {
  finish_offsets();
  ListWriter wider(static_cast<Vertex>(degrees_.size()), vertices_, weight_bytes, scratch);
  ForwardReader<std::uint32_t> words(
      lists_.size(), [&](std::uint64_t at, std::span<std::byte> out) { lists_.read(at, out); });
  std::vector<Arc> arcs;
  std::vector<double> weights;
  const auto flush = [&] {
    wider.append(arcs, weights);
    arcs.clear();
    weights.clear();
  };
  for (Vertex v = 0; v < degrees_.size(); ++v) {
    decode_list(words, offsets_[v], offsets_[v + 1], vertices_, weight_bytes_,
                [&](Vertex target, double weight) {
                  arcs.push_back(make_arc(v, target));
                  weights.push_back(weight);
                  if (arcs.size() == encoders_.size() * kArcsPerChunk) flush();
                });
  }
  flush();
  *this = std::move(wider);
}

void ListWriter::store(NewGroup& group, Lists side) {
  finish_offsets();
  store_member<std::uint64_t>(group, member::offsets(side), offsets_);
  if (side == Lists::out || side == Lists::in) {
    store_member<std::uint32_t>(group, member::degrees(side), degrees_);
  }
  copy_spool(lists_, group.create<std::uint8_t>(member::lists(side), {lists_.size()}));
}

}  // namespace pmgpu::detail
