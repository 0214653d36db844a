#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "access/windows.hpp"
#include "graph/arena.hpp"
#include "graph/list_index.hpp"

namespace pmgpu::detail {

/// A stored graph's lists, read through windows by one processor's operators.
template <class Operators>
class Traversal {
 public:
  /// Adds its needs to `arena`, which the caller allocates before open().
  Traversal(const Graph& graph, const std::shared_ptr<Processor>& processor, Arena& arena)
      : graph_(graph),
        processor_(processor),
        operators_(processor),
        vertices_(connected_vertices(graph)) {
    lists_.push_back(graph.group().array(member::lists(Direction::out)));
    if (graph.directed()) lists_.push_back(graph.group().array(member::lists(Direction::in)));
    for (std::size_t slot = 0; slot < lists_.size(); ++slot) {
      indexes_[slot].vertices = vertices_;
      arena.plan(indexes_[slot].offsets, std::uint64_t{vertices_} + 1);
      arena.plan(indexes_[slot].block_owners, blocks(slot) + 1);
      most_blocks_ = std::max(most_blocks_, blocks(slot));
    }
    arena.plan(pass_vertices_.words, ceil_div(vertices_, kWordBits));
    arena.plan(pass_tiles_.words, most_blocks_);
  }

  void open() {
    windows_ = std::make_unique<WindowReader>(processor_, lists_);
    if (windows_->copies()) {
      host_marks_charge_ = processor_->host_budget().charge(most_blocks_ * sizeof(std::uint32_t),
                                                            "the list of wanted blocks");
      host_marks_.resize(most_blocks_);
    }
    load_list_index(*processor_, graph_, Direction::out, indexes_[0]);
    if (graph_.directed()) load_list_index(*processor_, graph_, Direction::in, indexes_[1]);
  }

  [[nodiscard]] Vertex vertices() const { return vertices_; }
  [[nodiscard]] const PathChoice& path() const { return windows_->path(); }
  [[nodiscard]] const ListIndex& index(Direction direction) const {
    return indexes_[slot_of(direction)];
  }
  [[nodiscard]] std::uint64_t list_bytes(Direction direction) const {
    return lists_[slot_of(direction)].bytes();
  }
  /// So far. Copying reads whole blocks; through a map, kernels read just the marked tiles.
  [[nodiscard]] std::uint64_t bytes_read() const {
    return windows_->copies() ? windows_->copied_bytes() : marked_bytes_;
  }

  template <class Step>
  Tally scan(const Step& step) const {
    return operators_.scan(vertices_, step);
  }

  /// Calls `visit(vertex, piece)` for the tiles in `range` of the lists of `visit.wanted(word)`.
  /// False if there was none.
  template <class Visit>
  bool visit_lists(Direction direction, TileRange range, const Visit& visit) {
    const std::size_t slot = slot_of(direction);
    // A pass clears its own marks, unless it fails halfway.
    if (std::exchange(marks_may_remain_, true)) {
      processor_->fill(pass_tiles_.words, 0, most_blocks_ * sizeof(std::uint32_t));
    }
    const Pass pass{indexes_[slot], range, pass_vertices_, pass_tiles_};
    const std::uint64_t bytes = scan(MarkTiles<Visit>{pass, visit}).cost;
    const auto wanted_blocks = [&]() -> std::span<const std::uint32_t> {
      const auto marks = std::span(host_marks_).first(blocks(slot));
      processor_->download(pass_tiles_.words, std::as_writable_bytes(marks));
      return marks;
    };
    if (bytes > 0) {
      windows_->for_each_window(slot, wanted_blocks, [&](const Window& window) {
        operators_.traverse(window, pass, visit);
      });
    }
    marks_may_remain_ = false;
    marked_bytes_ += bytes;
    return bytes > 0;
  }

 private:
  [[nodiscard]] std::size_t slot_of(Direction direction) const {
    return direction == Direction::in && graph_.directed() ? 1 : 0;
  }
  [[nodiscard]] std::uint64_t blocks(std::size_t slot) const {
    return ceil_div(lists_[slot].bytes(), kBlockBytes);
  }

  Graph graph_;
  std::shared_ptr<Processor> processor_;
  Operators operators_;
  Vertex vertices_;
  std::vector<Array> lists_;
  std::array<ListIndex, 2> indexes_;
  std::uint64_t most_blocks_ = 0;
  Bitmap pass_vertices_;
  Bitmap pass_tiles_;
  bool marks_may_remain_ = true;
  Budget::Charge host_marks_charge_;
  std::vector<std::uint32_t> host_marks_;
  std::unique_ptr<WindowReader> windows_;
  std::uint64_t marked_bytes_ = 0;
};

}  // namespace pmgpu::detail
