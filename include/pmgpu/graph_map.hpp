#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <pmgpu/context.hpp>
#include <pmgpu/detail/tile.hpp>
#include <pmgpu/graph.hpp>

namespace pmgpu {

/// A vertex's place in the stored order, which is by falling degree; see GraphMap::positions().
using Position = std::uint32_t;

/// Which of several threads that share one list this is, such as {lane, 32} in a warp.
struct ListShare {
  unsigned rank = 0;
  unsigned threads = 1;
};

/// A graph's neighbour lists for a kernel, or for host code if they were mapped for the CPU. Pass
/// it by value. It is good while its GraphMap lives.
class GraphRef {
 public:
  [[nodiscard]] PMGPU_HOST_DEVICE Position vertices() const { return vertices_; }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t degree(Position v) const {
    return v < connected_ ? degrees_[v] : 0;
  }

  /// Calls `visit(neighbour)`, in ascending order.
  template <class Visit>
  PMGPU_HOST_DEVICE void for_each_neighbour(Position v, Visit&& visit, ListShare share = {}) const {
    walk(v, Forward<Visit&, false>{visit}, share);
  }

  /// Calls `visit(neighbour, weight)`. The weight is 1 unless Lists::weighted was mapped.
  template <class Visit>
  PMGPU_HOST_DEVICE void for_each_arc(Position v, Visit&& visit, ListShare share = {}) const {
    walk(v, Forward<Visit&, true>{visit}, share);
  }

 private:
  friend class GraphMap;

  template <class Visit, bool WithWeight>
  struct Forward {
    Visit visit;

    PMGPU_CALLS_MACHINE
    PMGPU_HOST_DEVICE bool operator()(Position neighbour, [[maybe_unused]] double weight) const {
      if constexpr (WithWeight) {
        visit(neighbour, weight);
      } else {
        visit(neighbour);
      }
      return true;
    }
  };

  template <class Visit>
  PMGPU_HOST_DEVICE void walk(Position v, const Visit& visit, ListShare share) const {
    if (v >= connected_) return;
    const std::uint64_t start = offsets_[v];
    const std::uint64_t stop = offsets_[v + 1] < list_bytes_ ? offsets_[v + 1] : list_bytes_;
    for (std::uint64_t tile = (start / detail::kTileBytes) + share.rank;
         start < stop && tile * detail::kTileBytes < stop; tile += share.threads) {
      detail::Piece::of(lists_ + (tile * detail::kTileWords), tile, start, stop, connected_)
          .for_each_arc(weight_bytes_, visit);
    }
  }

  const std::uint32_t* lists_ = nullptr;
  const std::uint64_t* offsets_ = nullptr;
  const std::uint32_t* degrees_ = nullptr;
  std::uint64_t list_bytes_ = 0;
  Position vertices_ = 0;
  Position connected_ = 0;
  unsigned weight_bytes_ = 0;
};

/// One side of a graph's lists, verified and addressable by one processor, for algorithms of your
/// own. It maps as Gpu::map does: where the medium cannot be registered it is a copy, within the
/// budgets.
class GraphMap {
 public:
  /// On::automatic may fall to the CPU, so for a kernel name On::gpu.
  explicit GraphMap(const Graph& graph, Lists lists = Lists::out,
                    const RunOptions& options = {.on = On::gpu});
  GraphMap(GraphMap&&) noexcept;
  GraphMap& operator=(GraphMap&&) noexcept;
  ~GraphMap();

  [[nodiscard]] GraphRef ref() const;
  /// Of each vertex, in the order of Graph::ids().
  [[nodiscard]] std::vector<Position> positions() const;
  [[nodiscard]] const Placement& placement() const;
  [[nodiscard]] const PathChoice& path() const;

 private:
  struct State;
  [[nodiscard]] const State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace pmgpu
