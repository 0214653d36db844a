#pragma once

// Each call waits for its kernel.

#include <cstdint>
#include <span>

#include "graph/edge_model.hpp"

namespace pmgpu::bench {

/// Sets word i to random_at(seed, i). The words are the GPU's, and an even number.
void fill_random(std::span<std::uint64_t> words, std::uint64_t seed);

/// Modulo 2^64.
std::uint64_t sum_words(std::span<const std::uint64_t> words);

/// Checks depths, by id and in host memory, against the model's edges drawn anew, so that it shares
/// nothing with the builder, the stored layout or the search. They are right if no edge spans more
/// than one level and every reached vertex but the source has a neighbour one level up.
bool depths_are_right(const detail::EdgeModel& model, std::span<const std::uint32_t> depths,
                      detail::Vertex source);

}  // namespace pmgpu::bench
