#pragma once

// The transfers and streams of Gpu, for a PretendGpu and arrays of bytes.

#include <cstring>

#include "access/transfer/transfer.hpp"
#include "access/windows/streaming.hpp"
#include "support/access/pretend_gpu.hpp"
#include "support/support.hpp"

namespace pmgpu::test {

using SharedGpu = std::shared_ptr<PretendGpu>;
inline const ElementType kByteType = ElementType::of<std::uint8_t>();

inline SharedGpu pretend_gpu(const AccessOptions& options = {}) {
  return std::make_shared<PretendGpu>(options);
}

inline Transfer prefetch(const SharedGpu& gpu, const Array& array, const std::vector<Range>& ranges,
                         Bytes& target) {
  return start_reading(gpu, kByteType, array, ranges, std::as_writable_bytes(std::span(target)),
                       gpu->fence());
}

inline Transfer offload(const SharedGpu& gpu, const NewArray& array, std::uint64_t first,
                        std::span<const std::uint8_t> source) {
  return start_writing(gpu, kByteType, array, first, std::as_bytes(source), gpu->fence());
}

inline Bytes read_whole(const SharedGpu& gpu, const Array& array) {
  Bytes bytes(array.size());
  prefetch(gpu, array, {{0, bytes.size()}}, bytes).wait();
  return bytes;
}

/// Gives the GPU `work` for each window.
class LateUser final : public WindowUser {
 public:
  LateUser(SharedGpu gpu, std::function<void(std::byte*, Range)> work)
      : gpu_(std::move(gpu)), work_(std::move(work)) {}

  void use(std::byte* window, Range elements) override {
    if (windows.size() == throw_at) throw Error(Errc::cuda, "the user gave up");
    windows.push_back(elements);
    gpu_->give([=, this] { work_(window, elements); });
  }
  void zero(std::byte* window, std::uint64_t bytes) override {
    gpu_->give([=] { std::memset(window, 0, bytes); });
  }
  Fence fence() override { return gpu_->fence(); }
  void wait() override { gpu_->wait(); }
  void settle() override { gpu_->wait(); }

  std::vector<Range> windows;
  std::size_t throw_at = SIZE_MAX;

 private:
  SharedGpu gpu_;
  std::function<void(std::byte*, Range)> work_;
};

/// Appends what it sees to `seen`.
inline PathChoice stream_out(const SharedGpu& gpu, const Array& array, Bytes& seen,
                             const StreamOptions& options = {}) {
  LateUser user(gpu, [&](std::byte* window, Range elements) {
    EXPECT_EQ(elements.first, options.first + seen.size());
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(window);
    seen.insert(seen.end(), bytes, bytes + elements.count);
  });
  return stream_from(gpu, kByteType, array, options, user);
}

}  // namespace pmgpu::test
