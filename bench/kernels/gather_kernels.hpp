#pragma once

// Each call waits for its kernel. The spans are the GPU's.

#include <cstdint>
#include <span>

#include <pmgpu/paged.cuh>

namespace pmgpu::bench {

/// Copies rows of 128 bytes in the order of `indices`, 16 bytes to a thread.
void load_rows_directly(const std::uint64_t* table, std::span<const std::uint64_t> indices,
                        std::uint64_t* target);

/// A warp reads each of the pages, which are a multiple of 8, and adds up its words.
void sum_pages(const Paged<std::uint64_t>& words, std::span<const std::uint64_t> pages,
               std::uint64_t* sums);

}  // namespace pmgpu::bench
