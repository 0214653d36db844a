#pragma once

// Atomic operations on words of 32 or 64 bits, for either processor.

#include <atomic>
#include <bit>
#include <cstdint>
#include <type_traits>

#include <pmgpu/detail/host_device.hpp>
#ifdef __NVCC__
#include <cuda/atomic>
#endif

/// The end of a kernel, or of a round, is what makes these visible.
namespace pmgpu::detail::relaxed {

template <class Word>
using Native = std::conditional_t<sizeof(Word) == 8, unsigned long long, unsigned>;

/// It may be a value that the word held earlier.
template <class Word>
PMGPU_HOST_DEVICE Word peek(Word& word) {
#ifdef __CUDA_ARCH__
  return word;
#else
  return std::atomic_ref(word).load(std::memory_order_relaxed);
#endif
}

/// These return the word as it was.
template <class Word>
PMGPU_HOST_DEVICE Word add(Word& word, std::type_identity_t<Word> value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<Native<Word>*>(&word), value);
#else
  return std::atomic_ref(word).fetch_add(value, std::memory_order_relaxed);
#endif
}

/// Adds 1. The threads of a warp that call it together, for one word, share one operation.
PMGPU_HOST_DEVICE inline std::uint64_t count_up(std::uint64_t& word) {
#ifdef __CUDA_ARCH__
  const unsigned callers = __activemask();
  unsigned lower_lanes = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
  const unsigned before = __popc(callers & lower_lanes);
  const std::uint64_t base = before == 0 ? add(word, __popc(callers)) : 0;
  return __shfl_sync(callers, base, __ffs(static_cast<int>(callers)) - 1) + before;
#else
  return add(word, 1);
#endif
}

PMGPU_HOST_DEVICE inline std::uint32_t merge(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return atomicOr(&word, bits);
#else
  return std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed);
#endif
}

/// To the bits of a double.
PMGPU_HOST_DEVICE inline double add_real(std::uint64_t& word, double value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<double*>(&word), value);
#else
  std::uint64_t seen = peek(word);
  while (!std::atomic_ref(word).compare_exchange_weak(
      seen, std::bit_cast<std::uint64_t>(std::bit_cast<double>(seen) + value),
      std::memory_order_relaxed)) {
  }
  return std::bit_cast<double>(seen);
#endif
}

template <class Word>
PMGPU_HOST_DEVICE Word replace(Word& word, Word expected, Word value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<Native<Word>*>(&word), expected, value);
#else
  std::atomic_ref(word).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

/// For a word that only falls. True if this call lowered it.
template <class Word>
PMGPU_HOST_DEVICE bool lower(Word& word, std::type_identity_t<Word> value) {
  Word seen = peek(word);
#ifdef __CUDA_ARCH__
  return value < seen && value < atomicMin(reinterpret_cast<Native<Word>*>(&word), value);
#else
  while (value < seen) {
    if (std::atomic_ref(word).compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
#endif
}

/// For a word that only rises.
template <class Word>
PMGPU_HOST_DEVICE void raise(Word& word, std::type_identity_t<Word> value) {
  Word seen = peek(word);
#ifdef __CUDA_ARCH__
  if (value > seen) atomicMax(reinterpret_cast<Native<Word>*>(&word), value);
#else
  while (value > seen &&
         !std::atomic_ref(word).compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

template <class Word>
PMGPU_HOST_DEVICE void store(Word& word, std::type_identity_t<Word> value) {
#ifdef __CUDA_ARCH__
  word = value;
#else
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
#endif
}

}  // namespace pmgpu::detail::relaxed

/// Who reads what replace() stored also sees all that its thread wrote before.
namespace pmgpu::detail::ordered {

template <class Word>
PMGPU_HOST_DEVICE Word load(Word& word) {
#ifdef __CUDA_ARCH__
  return cuda::atomic_ref<Word, cuda::thread_scope_device>(word).load(cuda::memory_order_acquire);
#else
  return std::atomic_ref(word).load(std::memory_order_acquire);
#endif
}

/// Returns the word as it was.
template <class Word>
PMGPU_HOST_DEVICE Word replace(Word& word, Word expected, Word value) {
#ifdef __CUDA_ARCH__
  cuda::atomic_ref<Word, cuda::thread_scope_device>(word).compare_exchange_strong(
      expected, value, cuda::memory_order_acq_rel);
#else
  std::atomic_ref(word).compare_exchange_strong(expected, value, std::memory_order_acq_rel);
#endif
  return expected;
}

}  // namespace pmgpu::detail::ordered
