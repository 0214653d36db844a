#pragma once

// Unordered atomic operations on words of 32 or 64 bits, for either processor. The end of an
// operator, or of a round, is what makes them visible.

#include <atomic>
#include <cstdint>
#include <type_traits>

#include <pmgpu/detail/host_device.hpp>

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
