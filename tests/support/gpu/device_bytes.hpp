#pragma once

#include <cuda_runtime_api.h>

#include "support/support.hpp"

namespace pmgpu::test {

/// A buffer in GPU memory.
class DeviceBytes {
 public:
  explicit DeviceBytes(const Bytes& bytes) : size_(bytes.size()) {
    EXPECT_EQ(cudaMalloc(&data_, size_), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(data_, bytes.data(), size_, cudaMemcpyHostToDevice), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }
  DeviceBytes(const DeviceBytes&) = delete;
  DeviceBytes& operator=(const DeviceBytes&) = delete;
  ~DeviceBytes() { cudaFree(data_); }

  [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(data_); }
  [[nodiscard]] std::span<std::uint8_t> span() const { return {data(), size_}; }

  /// After all work on the GPU.
  [[nodiscard]] Bytes to_host() const {
    Bytes bytes(size_);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(bytes.data(), data_, size_, cudaMemcpyDeviceToHost), cudaSuccess);
    return bytes;
  }

 private:
  void* data_ = nullptr;
  std::size_t size_;
};

}  // namespace pmgpu::test
