#pragma once

#include <libpmem2.h>

namespace pmgpu::detail {

/// One of libpmem2's objects, which is made into `pointer`.
template <class T, auto kDelete>
struct Pmem2Owned {
  Pmem2Owned() = default;
  Pmem2Owned(const Pmem2Owned&) = delete;
  Pmem2Owned& operator=(const Pmem2Owned&) = delete;
  ~Pmem2Owned() {
    if (pointer != nullptr) kDelete(&pointer);
  }
  T* pointer = nullptr;
};

using Pmem2Source = Pmem2Owned<pmem2_source, pmem2_source_delete>;

}  // namespace pmgpu::detail
