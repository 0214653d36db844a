#pragma once

#include <span>
#include <string>

#include <pmgpu/medium.hpp>

#include "base/medium/bulk_io.hpp"

namespace pmgpu::detail {

/// Why this process cannot use io_uring; empty if it can.
std::string uring_refusal();

/// Runs the requests together on this thread's own ring, and returns when none is in flight.
/// `moved` starts as zeros and gets the bytes that each has moved. The caller finishes a request
/// that is short, failed or never ran with a plain call, which also gives it the error.
void run_on_uring(int descriptor, Mode direction, std::span<const IoPiece> requests,
                  std::span<std::uint64_t> moved);

}  // namespace pmgpu::detail
