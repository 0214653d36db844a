#pragma once

// What is written. A block starts with a mark and a seed, and its other words follow from that seed
// and their offset.

#include <cstdint>
#include <optional>
#include <span>

#include "bench/harness/random_words.hpp"

namespace pmgpu::bench::io {

/// "pmgpu-io" in a file.
inline constexpr Word kMark = 0x6F69'2D75'7067'6D70;

/// Of whole blocks.
void fill_pattern(std::span<Word> words, std::uint64_t offset, Word seed);
/// The offset of the first word that is not the pattern's. With no seed, each block's own will do.
std::optional<std::uint64_t> find_difference(std::span<const Word> words, std::uint64_t offset,
                                             std::optional<Word> seed);

}  // namespace pmgpu::bench::io
