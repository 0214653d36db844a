#pragma once

#include <cstdint>
#include <functional>

namespace pmgpu::detail {

/// Follows the CPU affinity and OMP_NUM_THREADS.
unsigned thread_count();
/// For the work that this thread starts.
void set_thread_count(unsigned threads);

/// Calls `body(begin, end)` for each piece of [0, count), `grain` long except the last, on all
/// threads. The first exception stops new pieces and is rethrown. A nested call runs serially.
/// An Interruptible of the calling thread may stop it between pieces.
void parallel_for(std::uint64_t count, std::uint64_t grain,
                  const std::function<void(std::uint64_t begin, std::uint64_t end)>& body);

/// Runs `aside` on another thread meanwhile, and waits for both. A failure of `work` comes first.
void run_beside(const std::function<void()>& aside, const std::function<void()>& work);

/// From now on parallel_for runs on this thread alone, which is already one of many.
void keep_parallel_for_serial();

}  // namespace pmgpu::detail
