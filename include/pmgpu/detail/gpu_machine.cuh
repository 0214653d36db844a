#pragma once

// The GPU's side of the operations that the rings, the update log and the indexes ask for. Not
// part of the API.

#ifdef __CUDACC__

#include <cooperative_groups.h>

#include <cstdint>
#include <cstring>
#include <cuda/atomic>
#include <type_traits>

namespace pmgpu::detail {

/// Some lanes of a warp, with the calls of a cooperative group. The lowest has rank 0.
class WarpPeers {
 public:
  __device__ explicit WarpPeers(unsigned lanes) : lanes_(lanes) {}

  [[nodiscard]] __device__ unsigned thread_rank() const {
    unsigned below = 0;
#ifdef __CUDA_ARCH__
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
#endif
    return static_cast<unsigned>(__popc(lanes_ & below));
  }
  __device__ void sync() const { __syncwarp(lanes_); }
  /// From rank 0 only.
  [[nodiscard]] __device__ std::uint64_t shfl(std::uint64_t value, int /*rank*/) const {
    return __shfl_sync(lanes_, value, __ffs(static_cast<int>(lanes_)) - 1);
  }

 private:
  unsigned lanes_;
};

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

  // These also order the thread's other loads and stores. The last two return the word as it was.
  __device__ static Word load_ordered(Word& word) {
    return near(word).load(cuda::memory_order_acquire);
  }
  __device__ static Word add_ordered(Word& word, Word value) {
    return near(word).fetch_add(value, cuda::memory_order_acq_rel);
  }
  __device__ static Word replace_ordered(Word& word, Word expected, Word value) {
    near(word).compare_exchange_strong(expected, value, cuda::memory_order_acq_rel);
    return expected;
  }

  /// The lanes that are here together with the same two arguments.
  __device__ static WarpPeers peers(const void* owner, Word item) {
    const unsigned here = __activemask();
    return WarpPeers(__match_any_sync(here, reinterpret_cast<std::uintptr_t>(owner)) &
                     __match_any_sync(here, item));
  }

  /// Gives all threads of a group the value of its first, and synchronizes them.
  template <class Lanes>
  __device__ static Word share(const Lanes& lanes, Word value) {
    lanes.sync();
    return lanes.shfl(value, 0);
  }
  __device__ static Word share(const cooperative_groups::thread_block& block, Word value) {
    __shared__ Word shared;
    block.sync();
    if (block.thread_rank() == 0) shared = value;
    block.sync();
    return shared;
  }

  /// From host memory itself: the GPU's caches may hold what lay there before the host wrote it.
  template <class Piece>
  __device__ static Piece load_afresh(const Piece* place) {
    using Narrow = std::conditional_t<sizeof(Piece) == 1, unsigned char, unsigned short>;
    using Wide = std::conditional_t<sizeof(Piece) == 8, uint2, uint4>;
    using Native = std::conditional_t<sizeof(Piece) == 4, unsigned,
                                      std::conditional_t<(sizeof(Piece) < 4), Narrow, Wide>>;
    static_assert(sizeof(Native) == sizeof(Piece));
#ifdef __CUDA_ARCH__
    const Native loaded = __ldcv(reinterpret_cast<const Native*>(place));
#else
    const Native loaded = *reinterpret_cast<const Native*>(place);
#endif
    Piece piece;
    std::memcpy(&piece, &loaded, sizeof piece);
    return piece;
  }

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
