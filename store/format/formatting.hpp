#pragma once

#include <pmgpu/namespace.hpp>

#include "base/medium/medium.hpp"
#include "store/format/superblock.hpp"

namespace pmgpu::detail {

/// For a stamp or a device. It is never 0.
std::uint64_t draw_id();

/// The size that a namespace gets where `asked` is wanted; 0 asks for little, or a whole device.
std::uint64_t choose_size(const Medium& medium, std::uint64_t asked);

/// Whether it was an empty file, and formatting it stopped before the first commit. It then still
/// counts as empty.
bool is_half_formatted(Medium& file);

/// Checks that `medium` may be overwritten, sizes it and durably wipes its header. Returns the
/// superblock of generation 0, from which the first commit follows.
Superblock prepare_for_format(Medium& medium, const CreateOptions& options);

/// Throws if a partition table or a file system lies over the first superblock. The second one may
/// have survived that, and is no licence to write.
void require_not_reused(Medium& medium);

/// Locks it. Throws unless it holds a namespace, however damaged, that nobody has open.
void claim_for_destroying(Medium& medium);
/// A crash leaves the namespace whole or gone.
void blank_device(Medium& device);

}  // namespace pmgpu::detail
