#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/os/mapping.hpp"

namespace pmgpu::detail {

template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  static constexpr std::size_t kLeastMapped = 64_KiB / sizeof(T);

  T* allocate(std::size_t count) {
    if (count < kLeastMapped) return std::allocator<T>().allocate(count);
    return reinterpret_cast<T*>(map_anonymous_pages(count * sizeof(T)).data());
  }
  void deallocate(T* elements, std::size_t count) {
    if (count < kLeastMapped) return std::allocator<T>().deallocate(elements, count);
    munmap(elements, count * sizeof(T));
  }
  bool operator==(const HugePageAllocator&) const = default;
};

/// For a large table that is reached at random, where small pages would each miss the TLB. Also
/// for one that any thread may grow: malloc would keep what was freed, once for each thread.
template <class T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

/// A plain vector, for a caller to keep. A large one faults in several times as fast this way.
template <class T>
std::vector<T> zeros_in_huge_pages(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  // From this size on, malloc gives a mapping of its own, which takes the advice away with it.
  if (const std::uint64_t bytes = count * sizeof(T); bytes >= 32_MiB) {
    const std::span pages = pages_around({reinterpret_cast<std::byte*>(values.data()), bytes});
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
    populate_pages(pages, Mode::write);
  }
  values.resize(count);
  return values;
}

}  // namespace pmgpu::detail
