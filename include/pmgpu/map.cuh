#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

#include <pmgpu/path.hpp>

namespace pmgpu {

namespace detail {

/// A map without its element type.
class MapState {
 public:
  MapState() = default;
  MapState(const MapState&) = delete;
  MapState& operator=(const MapState&) = delete;
  virtual ~MapState() = default;
  virtual void close(cudaStream_t stream) = 0;

  void* data = nullptr;
  std::uint64_t bytes = 0;
  PathChoice path;
};

}  // namespace detail

/// What a kernel takes: a pointer and a length. It is valid while its Map is open.
template <class T>
class Ref {
 public:
  Ref() = default;
  __host__ __device__ Ref(T* data, std::uint64_t size) : data_(data), size_(size) {}

  [[nodiscard]] __host__ __device__ T* data() const { return data_; }
  [[nodiscard]] __host__ __device__ std::uint64_t size() const { return size_; }
  __device__ T& operator[](std::uint64_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::uint64_t size_ = 0;
};

/// An array behind a plain device pointer. It keeps its array and namespace alive. Closing or
/// destroying it waits for all work on its GPU, since any kernel might be using the pointer.
template <class T>
class Map {
 public:
  /// Null once closed or moved from, and for no elements.
  [[nodiscard]] T* data() const { return state_ ? static_cast<T*>(state_->data) : nullptr; }
  [[nodiscard]] std::uint64_t size() const { return state_ ? state_->bytes / sizeof(T) : 0; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  [[nodiscard]] Ref<T> ref() const { return {data(), size()}; }
  [[nodiscard]] const PathChoice& path() const { return path_; }

  /// Waits for `stream`, and throws if a kernel failed, or if this thread has a CUDA error that it
  /// has not cleared, as a failed launch leaves. A writable map's contents then go to the
  /// medium with their checksums; unless this succeeds, its transaction will not commit. An edit
  /// is persisted and sealed.
  void close(cudaStream_t stream) {
    if (const auto closing = std::move(state_)) closing->close(stream);
  }

 protected:
  explicit Map(std::unique_ptr<detail::MapState> state)
      : path_(state->path), state_(std::move(state)) {}
  [[nodiscard]] detail::MapState* state() const { return state_.get(); }

 private:
  friend class Gpu;

  PathChoice path_;
  std::unique_ptr<detail::MapState> state_;
};

}  // namespace pmgpu
