#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/build/list_writer.hpp"

namespace pmgpu::detail {

/// Encodes a second copy of the hubs' lightest arcs, which SSSP reads in place of their lists.
class LightListWriter {
 public:
  static constexpr std::uint64_t kHubDegree = 64;
  static constexpr std::uint64_t kSampleSize = 1024;

  /// A fair one of so many weights, which may be none.
  static std::vector<double> sample(std::uint64_t count,
                                    const std::function<double(std::uint64_t index)>& weight_at);
  /// The weight that about one in 16 lies below. The sample is not empty.
  static double limit_for(std::vector<double> sample);

  LightListWriter(Vertex hubs, Vertex vertices, double limit, unsigned weight_bytes,
                  const Scratch& scratch)
      : hubs_(hubs), limit_(limit), lists_(hubs, vertices, weight_bytes, scratch) {}

  /// As a RunSink, for all arcs of the graph.
  void append(std::span<const Arc> arcs, std::span<const double> weights);
  void widen(unsigned weight_bytes, const Scratch& scratch) { lists_.widen(weight_bytes, scratch); }

  [[nodiscard]] double limit() const { return limit_; }
  /// Of repeated edges the lightest stays, so far more can be light than the sample promised.
  [[nodiscard]] bool is_worth_storing() const { return lists_.arcs() <= hub_arcs_ / 4; }
  void store(NewGroup& group) { lists_.store(group, kLightLists); }

 private:
  Vertex hubs_;
  double limit_;
  ListWriter lists_;
  std::uint64_t hub_arcs_ = 0;
};

}  // namespace pmgpu::detail
