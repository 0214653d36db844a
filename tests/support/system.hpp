#pragma once

#include <functional>

#include "support/support.hpp"

namespace pmgpu::test {

// Each has the kernel refuse calls from this thread and those that it starts, for good, as a
// container's filter does. Use them in a child.

void refuse_io_uring();
void refuse_o_direct();
/// pread and pwrite that start in this range of any file give EIO. It lies below 4 GiB.
void fail_io_between(std::uint64_t begin, std::uint64_t end);

/// Runs `body` in a forked child, and passes if no expectation failed there.
testing::AssertionResult in_child(const std::function<void()>& body);

/// How far `body` raises the resident memory of this process, at its peak.
std::uint64_t peak_memory_of(const std::function<void()>& body);

}  // namespace pmgpu::test
