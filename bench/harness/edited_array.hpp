#pragma once

#include <algorithm>

#include <pmgpu/gpu.cuh>

#include "bench/harness/gpu_buffer.hpp"
#include "bench/harness/workspace.hpp"

namespace pmgpu::bench {

/// An array of zeros, mapped for editing.
template <class T>
class EditedArray {
 public:
  EditedArray(const std::string& place, std::uint64_t bytes, Path path = Path::mapped)
      : gpu(0, {.path = path}), space(place), map(gpu.map<T>(create(bytes))) {}

  [[nodiscard]] Array array() { return space.ns().array(space.object()); }

  /// What one does without pmgpu: copies all of it out, flushing each piece while the next moves.
  void copy_out(const T* on_gpu) const {
    const std::uint64_t step = std::min<std::uint64_t>(256_MiB / sizeof(T), map.size() / 8);
    std::vector<Transfer> flushes;
    for (std::uint64_t at = 0; at < map.size(); at += step) {
      detail::check_cuda(
          cudaMemcpyAsync(map.data() + at, on_gpu + at, step * sizeof(T), cudaMemcpyDefault),
          "copy");
      flushes.push_back(map.persist_async({at, step}, nullptr));
    }
    for (Transfer& flush : flushes) flush.wait();
  }

  const Gpu gpu;
  Workspace space;
  EditMap<T> map;
  /// For kernels to say so.
  GpuBuffer<int> wrong{1};

 private:
  Edit create(std::uint64_t bytes) {
    const Dtype dtype = detail::ElementType::of<T>().dtype.value_or(Dtype::uint8);
    Transaction transaction = space.ns().begin();
    transaction.create(space.object(), dtype, {bytes / size_of(dtype)});
    transaction.commit();
    return space.ns().edit(space.object());
  }
};

}  // namespace pmgpu::bench
