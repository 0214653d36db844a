#pragma once

#include <cstdint>
#include <span>

#include "graph/build/list_writer.hpp"

namespace pmgpu::detail {

/// Holds the repeats of weighted arcs in scratch space, until their number is known.
class RepeatWriter {
 public:
  explicit RepeatWriter(const Scratch& scratch) : arcs_(scratch), weights_(scratch) {}

  /// In the stored order.
  void append(std::span<const Arc> arcs, std::span<const double> weights) {
    arcs_.append(std::as_bytes(arcs));
    weights_.append(std::as_bytes(weights));
  }
  [[nodiscard]] std::uint64_t count() const { return arcs_.size() / sizeof(Arc); }

  void store(NewGroup& group) const {
    copy_spool(arcs_, group.create<Arc>(member::kRepeatArcs, {count()}));
    copy_spool(weights_, group.create<double>(member::kRepeatWeights, {count()}));
  }

 private:
  Spool arcs_;
  Spool weights_;
};

}  // namespace pmgpu::detail
