#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <span>
#include <stdexcept>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// GPU memory for the rest of the program, with `byte` in every byte.
template <class T>
std::span<T> gpu_buffer(std::size_t count, int byte = 0) {
  void* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  check(cudaMemset(data, byte, count * sizeof(T)));
  return {static_cast<T*>(data), count};
}

/// Waits for the default stream.
template <class T>
T fetch(const T* on_gpu) {
  T value{};
  check(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}
