#include "graph/arc_scan.hpp"

#include <algorithm>
#include <vector>

#include "graph/layout.hpp"

namespace pmgpu::detail {
namespace {

/// Reads an array of T from the front, through a buffer.
template <class T>
class ForwardReader {
 public:
  explicit ForwardReader(Array array) : array_(std::move(array)) {}

  /// `index` never falls. The rest of its tile is there too.
  const T* at(std::uint64_t index) {
    constexpr std::uint64_t kStep = 4_MiB / sizeof(T);
    if (index >= first_ + buffer_.size()) {
      first_ = round_down(index, kStep);
      buffer_.resize(std::min(kStep, (array_.bytes() / sizeof(T)) - first_));
      array_.read(first_ * sizeof(T), std::as_writable_bytes(std::span(buffer_)));
    }
    return &buffer_[index - first_];
  }

 private:
  Array array_;
  std::uint64_t first_ = 0;
  std::vector<T> buffer_;
};

}  // namespace

void scan_arcs(const Graph& graph, Lists side,
               const std::function<void(Vertex, Vertex, double)>& use) {
  const Array lists = graph.group().array(member::lists(stored_side(graph, side)));
  const Array offsets = graph.group().array(member::offsets(stored_side(graph, side)));
  const Vertex connected = connected_vertices(graph);
  const unsigned bytes_per_weight = weight_bytes(graph, side);
  const auto require = [&](bool condition) {
    require_well_formed(condition, graph.group(), "lists");
  };
  require(offsets.bytes() == (connected + 1ULL) * sizeof(std::uint64_t) &&
          lists.bytes() % kTileBytes == 0);

  ForwardReader<std::uint32_t> words(lists);
  ForwardReader<std::uint64_t> ends(offsets);
  for (Vertex v = 0; v < connected; ++v) {
    const std::uint64_t start = *ends.at(v);
    const std::uint64_t stop = *ends.at(v + 1ULL);
    require(start <= stop && stop <= lists.bytes());
    for (std::uint64_t at = start; at < stop; at += kTileBytes - (at % kTileBytes)) {
      const std::uint64_t tile = at / kTileBytes;
      Piece::of(words.at(tile * kTileWords), tile, start, stop, connected)
          .for_each_arc(bytes_per_weight, [&](Vertex target, double weight) {
            use(v, target, weight);
            return true;
          });
    }
  }
}

}  // namespace pmgpu::detail
