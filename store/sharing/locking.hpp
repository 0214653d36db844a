#pragma once

// The locks on a namespace as a whole.

#include "base/medium/medium.hpp"

namespace pmgpu::detail {

/// Both throw Errc::busy, and never wait.
void lock_for(const Medium& medium, Mode mode);
void lock_out_everyone(const Medium& medium);

}  // namespace pmgpu::detail
