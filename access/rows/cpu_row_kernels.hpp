#pragma once

#include <algorithm>
#include <numeric>

#include "access/rows/row_kernels.hpp"
#include "base/checksum/checksum.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

/// The passes of the GPU's kernels, on the host's threads.
class CpuRowKernels : public RowKernels {
 public:
  void run(const RowWork& work, RowPass pass) override {
    parallel_for(work.items(pass), 512, [&](std::uint64_t begin, std::uint64_t end) {
      for (auto item = begin; item < end; ++item) work.run(pass, item);
    });
  }

  std::uint64_t scratch_bytes(std::uint64_t capacity) override { return 12 * capacity; }

  void sort(RowWork& work, std::span<std::byte> scratch) override {
    const std::uint64_t count = work.indices.count;
    auto* const rows = reinterpret_cast<std::uint64_t*>(scratch.data());
    auto* const places = reinterpret_cast<std::uint32_t*>(rows + count);
    std::iota(places, places + count, 0);
    std::sort(places, places + count, [&](std::uint32_t left, std::uint32_t right) {
      return std::pair(work.rows[left], left) < std::pair(work.rows[right], right);
    });
    for (std::uint64_t i = 0; i < count; ++i) rows[i] = work.rows[places[i]];
    work.rows = rows;
    work.places = places;
  }

  void checksum(const std::byte* data, std::span<const std::uint64_t> blocks,
                std::uint32_t* sums) override {
    for (const std::uint64_t block : blocks) {
      *sums++ = crc32c({data + (block * kBlockBytes), kBlockBytes});
    }
  }
};

}  // namespace pmgpu::detail
