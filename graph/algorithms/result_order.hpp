#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graph/algorithms/result_steps.hpp"

namespace pmgpu::detail {

/// Puts what a run has found into the order of Graph::ids(). A GPU does so itself if half of what
/// its budget can spare is enough, and its context keeps the positions. Otherwise the host does, as
/// the positions stream past.
template <class Kind>
class ResultOrder {
 public:
  using Result = typename Kind::Result;

  ResultOrder(std::shared_ptr<Processor> processor, Graph graph, EngineMakers::ScanRanks scan,
              const Found<Kind>& found);

  [[nodiscard]] std::vector<Result> to_vector() const;
  /// `target` is in the memory of the processor or the host, and whole when this returns.
  void copy_into(std::span<Result> target) const;

 private:
  void copy_to_host(std::span<Result> results) const;
  void order_on_host(Result* results) const;
  void order_on_gpu(Result* results) const;
  /// False if there is no room for order_on_gpu(), and the `more` bytes that `work` allocates.
  [[nodiscard]] bool try_on_gpu(std::uint64_t more, const std::function<void()>& work) const;

  std::shared_ptr<Processor> processor_;
  Graph graph_;
  Vertex vertices_;
  EngineMakers::ScanRanks scan_;
  Found<Kind> found_;
};

}  // namespace pmgpu::detail
