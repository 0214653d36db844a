#pragma once

// The locks on a namespace as a whole.

#include "base/medium/medium.hpp"

namespace pmgpu::detail {

/// Both throw Errc::busy, and never wait.
void lock_for(const Medium& medium, Mode mode);
void lock_out_everyone(const Medium& medium);

/// Only a courtesy, so it is bounded: a reader that is too slow notices the commit and retries.
void pause_for_readers(const Medium& medium);

}  // namespace pmgpu::detail
