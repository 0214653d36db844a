#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <pmgpu/run_options.hpp>

#include "bench/harness/random_words.hpp"
#include "bench/kernels/graph_checks.hpp"

namespace pmgpu::bench {

/// All that the cases which run on either processor ask of the one that they measure.
struct Target {
  On on;
  /// Prepares a call that brings so many bytes from host memory to the processor.
  std::function<std::function<void()>(std::uint64_t bytes)> raw_pass;
  std::function<std::unique_ptr<GraphChecks>(const detail::EdgeModel&)> checks;
  /// As in kernels.hpp, at the processor's addresses.
  std::function<void(std::span<Word> words, std::uint64_t seed)> fill_random;
  std::function<Word(std::span<const Word> words)> sum_words;
  std::function<void(std::span<const Word> words)> load_words;
};

Target cpu_target();
/// Only in a build with CUDA.
Target gpu_target();

}  // namespace pmgpu::bench
