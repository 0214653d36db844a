#pragma once

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// For what is about to be overwritten. Throws Errc::busy, naming the user, if another process has
/// it or one of its partitions open or mapped, or a loop device stands on it. Only root sees the
/// processes of other users, and nobody those outside this container.
void require_no_other_user(const File& target);

}  // namespace pmgpu::detail
