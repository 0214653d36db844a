#include "gpu/processor/gpu_copier.hpp"

#include <algorithm>
#include <array>

#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/kernels/copy_kernel.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/registration.hpp"

namespace pmgpu::detail {
namespace {

using Event = std::shared_ptr<CUevent_st>;

Event make_sleeping_event(int device) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
             "create an event");
  return {event, destroy_on(device, cudaEventDestroy)};
}

class GpuCopier final : public Copier {
 public:
  GpuCopier(int device, int numa_node)
      : device_(device),
        memory_(Mapping::for_device(sizeof(Tables), numa_node)),
        address_(register_mapping(memory_, device)) {
    const DeviceScope scope(device_);
    int least = 0;
    int greatest = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest), "query the GPU");
    cudaStream_t created = nullptr;
    // Its kernels are short, and a drive waits for them.
    check_cuda(cudaStreamCreateWithPriority(&created, cudaStreamNonBlocking, greatest),
               "create a stream");
    stream_ = {created, destroy_on(device_, cudaStreamDestroy)};
    done_ = make_sleeping_event(device);
  }

  void copy(std::span<const Copy> copies) override {
    // A call to the copy engine costs as much as moving this many bytes.
    constexpr std::uint64_t kWorthACall = 256_KiB;
    const DeviceScope scope(device_);
    std::size_t small = 0;
    finishing([&] {
      for (const Copy& each : copies) {
        if (each.bytes < kWorthACall && copies.size() > 2) {
          on_host().copies.at(small++) = each;
        } else {
          queue(each);
        }
      }
      if (small > 0) launch_copies({on_gpu().copies.data(), small}, stream_.get());
    });
  }

  void download(const std::byte* source, std::span<std::byte> target) override {
    const DeviceScope scope(device_);
    finishing([&] { queue({source, target.data(), target.size()}); });
  }

  void checksum(const std::byte* blocks, std::span<std::uint32_t> sums) override {
    const DeviceScope scope(device_);
    finishing([&] {
      if (!sums.empty()) launch_checksums(blocks, sums.size(), on_gpu().sums.data(), stream_.get());
    });
    std::copy_n(on_host().sums.begin(), sums.size(), sums.begin());
  }

  [[nodiscard]] void* stream() const override { return stream_.get(); }

  [[nodiscard]] std::shared_ptr<void> enter() const override {
    auto scope = std::make_shared<DeviceScope>(device_);
    cudaSetDevice(device_);  // a new thread has the device, but not yet its context
    return scope;
  }

 private:
  struct Tables {
    std::array<Copy, kMostCopies> copies;
    std::array<std::uint32_t, kMostSums> sums;
  };
  [[nodiscard]] Tables& on_host() const {
    return *reinterpret_cast<Tables*>(memory_->bytes().data());
  }
  [[nodiscard]] Tables& on_gpu() const { return *reinterpret_cast<Tables*>(address_.get()); }

  void queue(const Copy& each) const {
    check_cuda(
        cudaMemcpyAsync(each.target, each.source, each.bytes, cudaMemcpyDefault, stream_.get()),
        "copy GPU memory");
  }

  /// Waits for what `queue_work` queued, even if it throws: the buffers are reused next.
  template <class Call>
  void finishing(const Call& queue_work) const {
    try {
      queue_work();
      check_cuda(cudaEventRecord(done_.get(), stream_.get()), "record an event");
    } catch (...) {
      cudaStreamSynchronize(stream_.get());
      throw;
    }
    check_cuda(cudaEventSynchronize(done_.get()), "finish a copy on the GPU");
  }

  int device_;
  std::shared_ptr<Mapping> memory_;
  Address address_;
  std::shared_ptr<CUstream_st> stream_;
  Event done_;
};

}  // namespace

std::unique_ptr<Copier> make_gpu_copier(int device, int numa_node) {
  return std::make_unique<GpuCopier>(device, numa_node);
}

Fence fence_on(int device, cudaStream_t stream, std::string action) {
  const DeviceScope scope(device);
  const Event event = make_sleeping_event(device);
  check_cuda(cudaEventRecord(event.get(), stream), action);
  return [device, event, action = std::move(action)] {
    const DeviceScope asking(device);
    const cudaError_t status = cudaEventQuery(event.get());
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, action);
    return true;
  };
}

}  // namespace pmgpu::detail
