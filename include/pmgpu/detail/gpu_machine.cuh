#pragma once

// The GPU's side of the operations that persist_ring.hpp and update_log.hpp ask for. Not part of
// the API.

#ifdef __CUDACC__

#include <cooperative_groups.h>

#include <cstdint>
#include <cuda/atomic>

namespace pmgpu::detail {

struct GpuMachine {
  using Word = std::uint64_t;

  // Among the GPU's threads. These words carry no other data, so they need no ordering.
  __device__ static Word load(Word& word) { return near(word).load(cuda::memory_order_relaxed); }
  __device__ static void store(Word& word, Word value) {
    near(word).store(value, cuda::memory_order_relaxed);
  }
  __device__ static Word add(Word& word, Word value) { return atomicAdd(native(word), value); }
  __device__ static Word exchange(Word& word, Word value) {
    return atomicExch(native(word), value);
  }
  __device__ static void raise(Word& word, Word value) { atomicMax(native(word), value); }

  /// With the store that follows it, a release to the host.
  __device__ static void fence_for_host() {
    cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_system);
  }
  __device__ static void store_for_host(Word& word, Word value) {
    far(word).store(value, cuda::memory_order_relaxed);
  }
  __device__ static Word load_from_host(Word& word) {
    return far(word).load(cuda::memory_order_acquire);
  }

  __device__ static Word nanoseconds() {
    Word now = 0;
#ifdef __CUDA_ARCH__
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
#endif
    return now;
  }
  __device__ static void pause(Word duration_ns) {
    if (duration_ns > 0) __nanosleep(static_cast<unsigned>(duration_ns));
  }

  /// A question that overtakes the host's flush costs a second trip across the link, of over 1 us.
  __device__ static void let_host_answer() {
    constexpr long long kCycles = 800;
    for (const long long start = clock64(); clock64() - start < kCycles;) {
    }
  }

  /// Tells this warp from its neighbours in the grid.
  __device__ static std::uint32_t warp_number() {
    const unsigned block = blockIdx.x + (gridDim.x * (blockIdx.y + (gridDim.y * blockIdx.z)));
    const unsigned thread = threadIdx.x + (blockDim.x * (threadIdx.y + (blockDim.y * threadIdx.z)));
    return block + (thread / 32);
  }

 private:
  __device__ static cuda::atomic_ref<Word, cuda::thread_scope_device> near(Word& word) {
    return cuda::atomic_ref<Word, cuda::thread_scope_device>(word);
  }
  __device__ static cuda::atomic_ref<Word, cuda::thread_scope_system> far(Word& word) {
    return cuda::atomic_ref<Word, cuda::thread_scope_system>(word);
  }
  __device__ static unsigned long long* native(Word& word) {
    return reinterpret_cast<unsigned long long*>(&word);
  }
};

/// Gives all threads of the group the answer of its first, which they wait for.
__device__ inline bool answer_of_first(const cooperative_groups::thread_block& block, bool answer) {
  return __syncthreads_or(block.thread_rank() == 0 && answer ? 1 : 0) != 0;
}

template <class Lanes>
__device__ bool answer_of_first(const Lanes& lanes, bool answer) {
  lanes.sync();
  return lanes.shfl(answer ? 1 : 0, 0) != 0;
}

}  // namespace pmgpu::detail

#endif
