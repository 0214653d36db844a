#pragma once

#include <pmgpu/detail/paged_reader.hpp>

#include "access/maps/paged_array.hpp"
#include "support/access/host_kernels.hpp"

namespace pmgpu::test {

/// Calls `kernel(reader, thread)` on each thread, as Paged::launch would, and waits as Paged::wait.
template <class T, class Kernel>
void run_paged(PagedArray& array, unsigned threads, const Kernel& kernel) {
  array.launch(
      [&](const paging::Source& source) {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (unsigned thread = 0; thread < threads; ++thread) {
          running.emplace_back([&, thread] {
            source.sets == nullptr ? kernel(paging::Reader<T, HostMachine, true>(source), thread)
                                   : kernel(paging::Reader<T, HostMachine, false>(source), thread);
          });
        }
      },
      [] { return nullptr; });
  array.settle([] {});
}

}  // namespace pmgpu::test
