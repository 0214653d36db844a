#pragma once

// What a processor does with each edge of some arrays, in any order and at once.

#include <cmath>
#include <cstdint>
#include <variant>

#include "base/threads/atomics.hpp"
#include "graph/build/arc_records.hpp"
#include "graph/build/edge_lists.hpp"

namespace pmgpu::detail {

/// Ids in order, each as a key that sorts without a sign.
struct SortedIds {
  static constexpr std::uint64_t kSign = 1ULL << 63U;

  const std::uint64_t* keys = nullptr;
  std::uint64_t count = 0;

  PMGPU_HOST_DEVICE static std::uint64_t key_of(VertexId id) {
    return static_cast<std::uint64_t>(id) ^ kSign;
  }

  /// Some rank even for an id that is not among them.
  [[nodiscard]] PMGPU_HOST_DEVICE Vertex rank_of(VertexId id) const {
    // Ids are distinct, so with few gaps between them there is little to search.
    const std::uint64_t key = key_of(id);
    const std::uint64_t last = count - 1;
    std::uint64_t low = keys[last] - key < last ? last - (keys[last] - key) : 0;
    for (std::uint64_t high = key - keys[0] < last ? key - keys[0] : last; low < high;) {
      const std::uint64_t middle = low + ((high - low) / 2);
      if (keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return static_cast<Vertex>(low);
  }
};

struct LoadIds {
  NumberList ids;
  std::uint64_t* keys;

  PMGPU_HOST_DEVICE void operator()(std::uint64_t i) const {
    keys[i] = SortedIds::key_of(ids.id(i));
  }
};

struct WeightTally {
  std::uint64_t heaviest = 0;  ///< of those that are natural numbers of 32 bits
  std::uint64_t has_others = 0;
  std::uint64_t first_invalid = UINT64_MAX;  ///< its edge
};

struct SurveyEdges {
  EdgeLists edges;
  SortedIds ids;
  std::uint64_t* degrees;
  WeightTally* tally;
  std::uint64_t first_edge;

  PMGPU_HOST_DEVICE void operator()(std::uint64_t i) const {
    relaxed::add(degrees[ids.rank_of(edges.sources.id(i))], 1);
    relaxed::add(degrees[ids.rank_of(edges.targets.id(i))], 1);
    if (edges.weights.count == 0) return;
    const double weight = edges.weights.weight(i);
    if (weight >= 0 && weight < 0x1p32 && weight == std::floor(weight)) {
      relaxed::raise(tally->heaviest, static_cast<std::uint64_t>(weight));
    } else if (std::isfinite(weight)) {
      relaxed::raise(tally->has_others, 1);
    } else {
      relaxed::lower(tally->first_invalid, first_edge + i);
    }
  }
};

/// Takes the arcs that leave a range of positions, in no order.
struct ArcCollector {
  /// Marks an arc that stands for its edge's reverse, where that has a weight.
  static constexpr Arc kReversed = 1ULL << 63U;

  Vertex first = 0;
  Vertex end = 0;
  Arc* arcs = nullptr;
  std::uint64_t* weight_keys = nullptr;  ///< null without weights
  std::uint64_t* count = nullptr;
  std::uint64_t capacity = 0;

  PMGPU_HOST_DEVICE void add(Vertex source, Vertex target, double weight = 0, Arc mark = 0) const {
    if (source < first || source >= end) return;
    const std::uint64_t at = relaxed::count_up(*count);
    if (at >= capacity) return;  // someone has changed the edges meanwhile
    arcs[at] = make_arc(source, target) | (weight_keys != nullptr ? mark : 0);
    if (weight_keys != nullptr) weight_keys[at] = WeightedArc::of(0, weight).weight_key;
  }
};

struct CollectArcs {
  EdgeLists edges;
  SortedIds ids;
  const Vertex* positions;
  ArcCollector collector;
  bool forwards;
  bool backwards;

  PMGPU_HOST_DEVICE void operator()(std::uint64_t i) const {
    const Vertex from = positions[ids.rank_of(edges.sources.id(i))];
    const Vertex to = positions[ids.rank_of(edges.targets.id(i))];
    const double weight = edges.weights.count > 0 ? edges.weights.weight(i) : 0;
    if (forwards) collector.add(from, to, weight);
    if (backwards) collector.add(to, from, weight, ArcCollector::kReversed);
  }
};

/// Any of them, so that code without CUDA can hand one to a GPU.
struct EdgeStep {
  std::variant<LoadIds, SurveyEdges, CollectArcs> step;
};

}  // namespace pmgpu::detail
