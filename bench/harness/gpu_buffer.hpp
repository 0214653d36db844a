#pragma once

#include <span>
#include <vector>

#include "base/os/huge_vector.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_processor.hpp"

namespace pmgpu::bench {

/// Zeroed memory on GPU 0. Its calls wait for the default stream.
template <class T>
class GpuBuffer {
 public:
  explicit GpuBuffer(std::uint64_t count)
      : count_(count),
        memory_(detail::GpuProcessor(0, {}).allocate(count * sizeof(T), "the case's buffer")) {
    clear();
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] std::span<T> span() const { return {data(), count_}; }

  void clear() const {
    detail::check_cuda(cudaMemset(data(), 0, count_ * sizeof(T)), "clear a buffer");
    detail::check_cuda(cudaStreamSynchronize(nullptr), "clear a buffer");
  }
  void upload(std::span<const T> values) const {
    detail::check_cuda(cudaMemcpy(data(), values.data(), values.size_bytes(), cudaMemcpyDefault),
                       "copy");
  }
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values = detail::zeros_in_huge_pages<T>(count_);
    detail::check_cuda(cudaMemcpy(values.data(), data(), count_ * sizeof(T), cudaMemcpyDefault),
                       "copy");
    return values;
  }
  [[nodiscard]] T front() const {
    T value{};
    detail::check_cuda(cudaMemcpy(&value, data(), sizeof value, cudaMemcpyDefault), "copy");
    return value;
  }

 private:
  std::uint64_t count_;
  detail::Address memory_;
};

}  // namespace pmgpu::bench
