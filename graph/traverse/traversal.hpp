#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "access/processor/arena.hpp"
#include "access/windows/windows.hpp"
#include "graph/traverse/edge_cache.hpp"
#include "graph/traverse/placed_index.hpp"
#include "graph/traverse/worklist.hpp"
#include "graph/vertex_budget.hpp"

namespace pmgpu::detail {

/// A stored graph's lists, read through windows by one processor's operators.
template <class Operators>
class Traversal {
 public:
  /// Adds its needs to `arena`, which open() allocates. `main` is the side that the edge cache
  /// holds.
  Traversal(const Graph& graph, const std::shared_ptr<Processor>& processor, Arena& arena,
            Lists main, std::optional<Lists> other = {})
      : graph_(graph),
        processor_(processor),
        operators_(processor),
        vertices_(connected_vertices(graph)),
        sides_{stored_side(graph, main)},
        cache_(*processor, graph.group().array(member::lists(sides_[0]))) {
    const Lists second = stored_side(graph, other.value_or(main));
    if (second != sides_[0]) sides_.push_back(second);
    for (std::size_t slot = 0; slot < sides_.size(); ++slot) {
      lists_.push_back(graph.group().array(member::lists(sides_[slot])));
      most_blocks_ = std::max(most_blocks_, blocks(slot));
    }
    plan(arena, pass_vertices_);
    arena.plan(pass_tiles_.words, most_blocks_);
  }

  /// `owner` says whose state the arena is. `place_more` allocates `more` bytes of it elsewhere.
  void open(
      Arena& arena, std::string_view owner, std::uint64_t more = 0,
      const std::function<void()>& place_more = [] {}) {
    std::uint64_t bytes = arena.bytes() + more;
    for (const Lists side : sides_) bytes += PlacedIndex::bytes_for(graph_, side);
    // The CPU's windows come out of the same budget.
    if (!processor_->is_gpu())
      bytes += (kWindowBuffers * kBlockBytes) + (most_blocks_ * sizeof(std::uint32_t));
    require_vertex_budget(*processor_, bytes, owner);
    arena.allocate(*processor_, "the per-vertex state");
    for (const Lists side : sides_) indexes_.emplace_back(*processor_, operators_, graph_, side);
    place_more();
    // The cache is also to keep each vertex's offset, heads, degree and position.
    const std::uint64_t beside = (16 + (4 * Operators::kMostHeads)) * graph_.vertices();
    windows_ = std::make_unique<WindowReader>(processor_, lists_, Hold::if_it_fits, beside);
    if (windows_->copies()) {
      host_marks_charge_ = processor_->host_budget().charge(most_blocks_ * sizeof(std::uint32_t),
                                                            "the list of wanted blocks");
      host_marks_.resize(most_blocks_);
    }
    may_cache_ = EdgeCache::helps(*processor_, *windows_);
  }

  [[nodiscard]] Processor& processor() const { return *processor_; }
  [[nodiscard]] Vertex vertices() const { return vertices_; }
  [[nodiscard]] const PathChoice& path() const { return windows_->path(); }
  [[nodiscard]] ListIndex index(Lists side) const { return index_of(slot_of(side)); }
  [[nodiscard]] const Array& stored(Lists side) const { return lists_[slot_of(side)]; }
  [[nodiscard]] std::uint64_t list_bytes(Lists side) const { return stored(side).bytes(); }
  /// From the medium, so far. Copying reads whole blocks; through a map, kernels read just the
  /// marked tiles.
  [[nodiscard]] std::uint64_t bytes_read() const {
    if (windows_->is_cached()) return 0;
    return windows_->copies() ? windows_->copied_bytes() : marked_bytes_;
  }

  /// For a bitmap of the vertices.
  void plan(Arena& arena, Bitmap& bitmap) const {
    arena.plan(bitmap.words, ceil_div(vertices_, kWordBits));
  }
  void clear(Bitmap bitmap) const {
    processor_->fill(bitmap.words, 0, ceil_div(vertices_, kWordBits) * sizeof(std::uint32_t));
  }

  /// Over the vertices, or over any other `count` items.
  template <class Step>
  Tally scan(const Step& step, std::optional<std::uint32_t> count = {}) const {
    return operators_.scan(count.value_or(vertices_), step);
  }

  /// Calls `visit(vertex, piece)` for the tiles in `range` of the lists of `visit.wanted(word)`.
  /// False if there was none.
  template <class Visit>
  bool visit_lists(Lists side, TileRange range, const Visit& visit) {
    const Pass pass = begin_pass(slot_of(side), range);
    const Tally marked = scan(MarkTiles<Visit>{pass, visit}, pass.index.owners);
    return finish_pass(slot_of(side), pass, marked, visit);
  }

  /// All of the main side, for a visit that wants every vertex. Only the first in a row sweeps
  /// them.
  template <class Visit>
  void visit_every_list(const Visit& visit) {
    const bool vertices_are_set = every_list_is_set_;
    const Pass pass = begin_pass(0, {});
    finish_pass(0, pass, vertices_are_set ? mark_every_tile() : scan(MarkTiles<Visit>{pass, visit}),
                visit);
    every_list_is_set_ = true;
  }

  /// Some of the main side, with no sweep: `mark(pass)` sets the pass's vertices, marks their
  /// tiles, and returns the tally of mark_tiles().
  template <class Mark, class Visit>
  void visit_marked(const Mark& mark, const Visit& visit) {
    const Pass pass = begin_pass(0, {});
    finish_pass(0, pass, mark(pass), visit);
  }
  [[nodiscard]] Bitmap pass_vertices() const { return pass_vertices_; }

  /// Runs rounds on the main side for as long as single threads can read their lists in place, and
  /// returns the counts then. `counts` is the one that `work` has now.
  template <class Step>
  WorklistCounts run_rounds(const Worklist& work, WorklistCounts counts, const Step& step) {
    const std::uint32_t rounds_per_launch = processor_->has_watchdog() ? 32 : 512;
    cache_once_it_pays();
    if (windows_->copies() && index_of(0).first_cached_block > 0) return counts;
    const ResidentLists lists{index_of(0),
                              reinterpret_cast<const std::uint32_t*>(windows_->mapped(0)),
                              reinterpret_cast<const std::uint32_t*>(cache_.window().data)};
    const Rounds<Step> rounds{
        work, lists, step, indexes_[0].hubs(), counts.current, counts.current + rounds_per_launch};
    if (!rounds.may_run(counts.round(counts.current))) return counts;
    operators_.run_rounds(rounds);
    const WorklistCounts after = fetch(*processor_, work.counts);
    marked_bytes_ += after.bytes_read - counts.bytes_read;
    waits_ += after.current - counts.current;
    return after;
  }

  /// Other allocations come first, since it takes all that is left.
  void fill_cache() {
    reuse_cache();
    if (!std::exchange(may_cache_, false)) return;
    cache_.fill(operators_, *windows_, host_marks(0));
    if (cache_.window().blocks == 0) return;
    marked_bytes_ += lists_[0].bytes() - (cache_.window().first_block * kBlockBytes);
  }
  /// What has been read so far was for setting up, and is no sign that a cache would pay.
  void end_set_up() {
    processor_->wait();
    set_up_bytes_ = bytes_read();
    waits_ = 0;
  }

 private:
  [[nodiscard]] std::size_t slot_of(Lists side) const {
    return stored_side(graph_, side) == sides_[0] ? 0 : 1;
  }
  [[nodiscard]] ListIndex index_of(std::size_t slot) const {
    ListIndex index = indexes_[slot].index();
    if (slot == 0 && cache_.window().blocks > 0)
      index.first_cached_block = cache_.window().first_block;
    return index;
  }
  [[nodiscard]] std::uint64_t blocks(std::size_t slot) const {
    return ceil_div(lists_[slot].bytes(), kBlockBytes);
  }
  std::span<std::uint32_t> host_marks(std::size_t slot) {
    return std::span(host_marks_).first(windows_->copies() ? blocks(slot) : 0);
  }

  void reuse_cache() {
    if (may_cache_ && !std::exchange(has_looked_for_cache_, true)) may_cache_ = !cache_.reuse();
  }

  /// One search may read far less than the cache would, so it is filled only once the medium has
  /// cost as much. Waiting for the medium once costs about as much as reading kWaitBytes.
  void cache_once_it_pays() {
    constexpr std::uint64_t kWaitBytes = 128_KiB;
    reuse_cache();
    const std::uint64_t spent = bytes_read() - set_up_bytes_ + (waits_ * kWaitBytes);
    if (spent > cache_.room() * kBlockBytes) fill_cache();
  }

  Pass begin_pass(std::size_t slot, TileRange range) {
    cache_once_it_pays();
    every_list_is_set_ = false;
    // A pass clears its own marks, unless it fails halfway.
    if (std::exchange(marks_may_remain_, true)) {
      processor_->fill(pass_tiles_.words, 0, most_blocks_ * sizeof(std::uint32_t));
    }
    return {index_of(slot), range, pass_vertices_, pass_tiles_};
  }

  Tally mark_every_tile() {
    const std::uint64_t bytes = lists_[0].bytes();
    if (bytes == 0) return {};
    const std::uint64_t last = blocks(0) - 1;
    processor_->fill(pass_tiles_.words, 0xFF, last * sizeof(std::uint32_t));
    place(*processor_, pass_tiles_.words + last, bits_below(bytes / kTileBytes, last));
    const bool has_cache = cache_.window().blocks > 0;
    const std::uint64_t on_medium = has_cache ? cache_.window().first_block * kBlockBytes : bytes;
    return {.cost = on_medium, .extra = bytes - on_medium};
  }

  template <class Visit>
  bool finish_pass(std::size_t slot, const Pass& pass, const Tally& marked, const Visit& visit) {
    const Window cached = marked.extra > 0 ? cache_.window() : Window{};
    if (marked.cost > 0 && !windows_->copies()) {
      const std::uint64_t uncached = std::min(blocks(slot), pass.index.first_cached_block);
      operators_.traverse({windows_->mapped(slot), 0, uncached}, cached, pass, visit);
    } else {
      // This clears the marks of the cached blocks, so the medium is not asked for them.
      if (marked.extra > 0) operators_.traverse({}, cached, pass, visit);
      if (marked.cost > 0) traverse_copies(slot, pass, visit);
    }
    if (marked.cost > 0) ++waits_;
    marks_may_remain_ = false;
    marked_bytes_ += marked.cost;
    return marked.cost + marked.extra > 0;
  }

  template <class Visit>
  void traverse_copies(std::size_t slot, const Pass& pass, const Visit& visit) {
    const auto wanted_blocks = [&]() -> std::span<const std::uint32_t> {
      processor_->download(pass_tiles_.words, std::as_writable_bytes(host_marks(slot)));
      return host_marks(slot);
    };
    windows_->for_each_window(slot, wanted_blocks, [&](const Window& window) {
      operators_.traverse(window, {}, pass, visit);
    });
  }

  Graph graph_;
  std::shared_ptr<Processor> processor_;
  Operators operators_;
  Vertex vertices_;
  std::vector<Lists> sides_;
  std::vector<Array> lists_;
  std::vector<PlacedIndex> indexes_;
  std::uint64_t most_blocks_ = 0;
  Bitmap pass_vertices_;
  Bitmap pass_tiles_;
  bool marks_may_remain_ = true;
  bool every_list_is_set_ = false;
  Budget::Charge host_marks_charge_;
  std::vector<std::uint32_t> host_marks_;
  std::unique_ptr<WindowReader> windows_;
  EdgeCache cache_;
  bool may_cache_ = false;
  bool has_looked_for_cache_ = false;
  std::uint64_t marked_bytes_ = 0;
  std::uint64_t set_up_bytes_ = 0;
  std::uint64_t waits_ = 0;
};

}  // namespace pmgpu::detail
