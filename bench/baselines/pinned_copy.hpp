#pragma once

#include <cstdint>

#include "access/processor/processor.hpp"

namespace pmgpu::bench {

/// The baseline of the link: cudaMemcpy between pinned host memory and the GPU, of random data.
class PinnedCopy {
 public:
  explicit PinnedCopy(std::uint64_t bytes);

  void to_gpu() const;
  void from_gpu() const;

 private:
  std::uint64_t bytes_;
  detail::Address device_;
  detail::PinnedMemory host_;
};

}  // namespace pmgpu::bench
