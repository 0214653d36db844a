#pragma once

#include <sys/mman.h>

#include <cstddef>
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

}  // namespace pmgpu::detail
