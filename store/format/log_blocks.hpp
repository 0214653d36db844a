#pragma once

// The catalog's log on the medium: two copies of blocks that each check themselves, and then the
// superblock's tail. A block is written once, when it is full, so that no torn write reaches an
// earlier commit.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/superblock.hpp"

namespace pmgpu::detail {

/// What the blocks of a log of so many bytes take.
std::uint64_t log_block_bytes(std::uint64_t log_bytes);

/// Makes `superblock` that of an empty log, begun by its own commit.
void begin_log_at(std::array<std::uint64_t, 2> offsets, std::uint64_t capacity,
                  Superblock& superblock);
[[nodiscard]] bool log_has_room(const Superblock& superblock, std::uint64_t bytes);
/// Writes the blocks that `entries` fill, and only then changes `superblock`.
void append_to_log(Medium& medium, std::span<const std::byte> entries, Superblock& superblock);

struct StoredLog {
  std::vector<std::byte> bytes;
  /// The numbers of the blocks that are damaged in each copy.
  std::array<std::vector<std::uint64_t>, 2> bad_blocks;
};

/// From the end of the blocks of `known`, an earlier superblock of the same log, or all of it. In
/// format 1 it is the catalog. Empty if some of it is in neither copy.
std::optional<StoredLog> read_log(Medium& medium, const Superblock& superblock,
                                  const Superblock* known = nullptr);

}  // namespace pmgpu::detail
