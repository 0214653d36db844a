#pragma once

// Steps of a scan over the ranks, which turn an engine's values into the results that users get.

#include <array>
#include <cstdint>
#include <limits>
#include <variant>

#include "base/threads/atomics.hpp"
#include "graph/algorithms/engines.hpp"
#include "graph/algorithms/sssp_steps.hpp"

namespace pmgpu::detail {

struct Depths {
  using Value = std::uint32_t;
  using Result = std::uint32_t;
  PMGPU_HOST_DEVICE static Result result_of(Value depth) { return depth; }
};

struct Distances {
  using Value = Distance;
  using Result = double;
  static constexpr double kUnreached = std::numeric_limits<double>::infinity();
  PMGPU_HOST_DEVICE static Result result_of(Value distance) {
    if (distance == kNoKey) return kUnreached;
    return length_of(distance);
  }
};

struct Scores {
  using Value = Mass;
  using Result = double;
  PMGPU_HOST_DEVICE static Result result_of(Value mass) { return fraction_of(mass); }
};

/// FindFirsts and Label then turn each root into a label.
struct Roots {
  using Value = Vertex;
  using Result = VertexId;
  PMGPU_HOST_DEVICE static Result result_of(Value root) { return root; }
};

/// What a run has found, for each position.
template <class Kind>
struct Found {
  const typename Kind::Value* values = nullptr;
  Vertex count = 0;
  /// Of the positions from `count` on, but for the source, whose result is 0.
  typename Kind::Result otherwise{};
  Vertex source = kNoVertex;
};

struct FindStrayPositions : OnAll {
  const Vertex* positions;
  Vertex vertices;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex rank) const {
    return {.chosen = positions[rank] >= vertices};
  }
};

template <class Kind>
struct Arrange : OnAll {
  /// Its first value is read even if its count is 0.
  Found<Kind> found;
  const Vertex* positions;
  typename Kind::Result* results;

  // With no branch, since isolated vertices come at random, and loads should overlap.
  PMGPU_HOST_DEVICE StepResult operator()(Vertex rank) const {
    using Result = typename Kind::Result;
    const Vertex position = positions[rank];
    const Vertex has_value = position < found.count ? 1 : 0;
    const Vertex loaded = position * has_value;
    const std::array<Result, 2> either{position == found.source ? Result{0} : found.otherwise,
                                       Kind::result_of(found.values[loaded])};
    results[rank] = either[has_value];
    return {};
  }
};

struct Labelling {
  VertexId* results = nullptr;
  /// The root of all isolated vertices, which is past the real ones.
  Vertex isolated = 0;
  /// For each root, the first rank in its component, which has the smallest id. It is inverted, so
  /// that the pages of those that are no roots stay untouched zeros.
  Vertex* firsts = nullptr;
  /// Null if they count up from `first_id`.
  const VertexId* ids = nullptr;
  std::uint64_t first_id = 0;
};

struct FindFirsts : OnAll {
  Labelling labelling;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex rank) const {
    relaxed::raise(labelling.firsts[labelling.results[rank]], ~rank);
    return {};
  }
};

struct Label : OnAll {
  Labelling labelling;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex rank) const {
    VertexId& result = labelling.results[rank];
    const std::array<Vertex, 2> either{~labelling.firsts[result], rank};
    const Vertex first = either[result == labelling.isolated ? 1 : 0];
    result = labelling.ids != nullptr ? labelling.ids[first]
                                      : static_cast<VertexId>(labelling.first_id + first);
    return {};
  }
};

/// Any of them, so that code without CUDA can hand one to either processor.
struct ResultStep {
  std::variant<FindStrayPositions, Arrange<Depths>, Arrange<Distances>, Arrange<Scores>,
               Arrange<Roots>, FindFirsts, Label>
      step;
};

}  // namespace pmgpu::detail
