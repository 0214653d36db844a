#pragma once

// Finding damaged blocks, and getting their bytes from elsewhere. Nothing here writes. A *copy* is
// the one that leads its StoredArray. Offsets count from the array's start, and lie on blocks.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/parity/stripe_parity.hpp"

namespace pmgpu::detail {

/// Reads whole blocks, or up to the array's end, and returns the offsets of those that cannot be
/// read or verified, ascending.
[[nodiscard]] std::vector<std::uint64_t> read_past_damage(const StoredArray& copy,
                                                          std::uint64_t offset,
                                                          std::span<std::byte> out, Verify verify);
/// The same for any number, on all threads, without their bytes.
[[nodiscard]] std::vector<std::uint64_t> find_damage(const StoredArray& copy, Extent blocks,
                                                     Verify verify = Verify::yes);
/// Throws what a read of one of those does, unless it is whole by now.
void require_sound_block(const StoredArray& copy, std::uint64_t offset);

/// From any copy, or else from any copy's parity. It counts only if its checksum holds.
[[nodiscard]] std::optional<Page> rebuild_block(const StoredArray& array, std::uint64_t offset);

/// Gets null for a block that cannot be read. One that does not count, or whose checksum cannot be
/// told, passes for sound.
using UseParity = std::function<void(std::uint64_t column, const Page* block, bool is_sound)>;
void read_parity(const StoredArray& copy, std::uint64_t stripe, Columns columns,
                 const UseParity& use);
/// What a parity block should hold; empty if a member has damage that cannot be mended.
[[nodiscard]] std::optional<Page> compute_parity(const StoredArray& array, std::uint64_t number);

/// Whether an append may have changed its parity. Nothing else does so behind a reader's back.
[[nodiscard]] bool is_outgrown(const StoredArray& array);

}  // namespace pmgpu::detail
