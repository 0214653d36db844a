#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/mapping.hpp"

namespace pmgpu::detail {

template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  T* allocate(std::size_t count) {
    return reinterpret_cast<T*>(map_anonymous_pages(count * sizeof(T)).data());
  }
  void deallocate(T* elements, std::size_t count) { munmap(elements, count * sizeof(T)); }
  bool operator==(const HugePageAllocator&) const = default;
};

/// For a large table that is reached at random, where small pages would each miss the TLB.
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
