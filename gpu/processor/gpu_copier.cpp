#include "gpu/processor/gpu_copier.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/kernels/copy_kernel.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/registration.hpp"

namespace pmgpu::detail {
namespace {

using Event = std::shared_ptr<CUevent_st>;

/// An event that wakes its waiter holds up the next copy on its stream, which costs a stream of
/// 2 MiB copies a tenth of the link.
enum class Waiter : bool { is_woken, polls };

Event make_event(int device, Waiter waiter) {
  const unsigned waking = waiter == Waiter::is_woken ? cudaEventBlockingSync : 0U;
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, waking | cudaEventDisableTiming), "create an event");
  return {event, destroy_on(device, cudaEventDestroy)};
}

bool has_happened(const Event& event, std::string_view action) {
  const cudaError_t status = cudaEventQuery(event.get());
  if (status == cudaErrorNotReady) return false;
  check_cuda(status, action);
  return true;
}

struct Tables {
  std::array<Copy, Copier::kMostCopies> copies;
  std::array<std::uint32_t, Copier::kMostSums> sums;
};

std::shared_ptr<CUstream_st> make_urgent_stream(int device) {
  int least = 0;
  int greatest = 0;
  check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest), "query the GPU");
  cudaStream_t created = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&created, cudaStreamNonBlocking, greatest),
             "create a stream");
  return {created, destroy_on(device, cudaStreamDestroy)};
}

class GpuCopier final : public Copier {
 public:
  GpuCopier(int device, PinnedMemory tables, std::shared_ptr<CUstream_st> stream, Waiter waiter)
      : device_(device),
        tables_(std::move(tables)),
        stream_(std::move(stream)),
        waiter_(waiter),
        done_(make_event(device, waiter)) {}

  void start_copy(std::span<const Copy> copies) override {
    // A call to the copy engine costs as much as moving this many bytes.
    constexpr std::uint64_t kWorthACall = 256_KiB;
    const DeviceScope scope(device_);
    finish_copy();  // which may be using the table
    std::size_t small = 0;
    starting([&] {
      if (copies.size() <= kMostCalls) return queue_together(copies);
      for (const Copy& each : copies) {
        if (each.bytes < kWorthACall) {
          on_host().copies.at(small++) = each;
        } else {
          queue(each);
        }
      }
      if (small > 0) launch_copies({on_gpu().copies.data(), small}, stream_.get());
    });
  }

  void finish_copy() override {
    if (!std::exchange(is_busy_, false)) return;
    const DeviceScope scope(device_);
    constexpr std::string_view kAction = "finish a copy on the GPU";
    if (waiter_ == Waiter::is_woken) return check_cuda(cudaEventSynchronize(done_.get()), kAction);
    while (!has_happened(done_, kAction))
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  void download(const std::byte* source, std::span<std::byte> target) override {
    const DeviceScope scope(device_);
    starting([&] { queue({source, target.data(), target.size()}); });
    finish_copy();
  }

  void upload(std::span<const std::byte> source, std::byte* target) override {
    const DeviceScope scope(device_);
    starting([&] { queue({source.data(), target, source.size()}); });
    finish_copy();
  }

  void fold(std::span<std::byte> blocks, std::span<std::byte> row) override {
    const DeviceScope scope(device_);
    starting([&] {
      launch_fold(blocks, row.size(), stream_.get());
      queue({blocks.data(), row.data(), row.size()});
    });
    finish_copy();
  }

  void checksum(const std::byte* blocks, std::span<std::uint32_t> sums) override {
    const DeviceScope scope(device_);
    starting([&] {
      if (!sums.empty()) launch_checksums(blocks, sums.size(), on_gpu().sums.data(), stream_.get());
    });
    finish_copy();
    std::copy_n(on_host().sums.begin(), sums.size(), sums.begin());
  }

  [[nodiscard]] void* stream() const override { return stream_.get(); }

  [[nodiscard]] std::shared_ptr<void> enter() const override {
    auto scope = std::make_shared<DeviceScope>(device_);
    cudaSetDevice(device_);  // a new thread has the device, but not yet its context
    return scope;
  }

 private:
  /// So few go to the copy engine however short, since a kernel would wait for one that fills the
  /// GPU.
  static constexpr std::size_t kMostCalls = 8;

  [[nodiscard]] Tables& on_host() const { return *reinterpret_cast<Tables*>(tables_.host); }
  [[nodiscard]] Tables& on_gpu() const { return *reinterpret_cast<Tables*>(tables_.address.get()); }

  void queue(const Copy& each) const {
    check_cuda(
        cudaMemcpyAsync(each.target, each.source, each.bytes, cudaMemcpyDefault, stream_.get()),
        "copy GPU memory");
  }

  /// The engine pauses between calls.
  void queue_together(std::span<const Copy> copies) const {
#if CUDART_VERSION >= 13000
    std::array<void*, kMostCalls> targets{};
    std::array<const void*, kMostCalls> sources{};
    std::array<std::size_t, kMostCalls> sizes{};
    std::size_t count = 0;
    for (const Copy& each : copies) {
      if (each.bytes == 0) continue;
      targets[count] = each.target;
      sources[count] = each.source;
      sizes[count++] = each.bytes;
    }
    if (count > 1) {
      cudaMemcpyAttributes all{.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
      std::size_t first = 0;
      return check_cuda(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), count,
                                             &all, &first, 1, stream_.get()),
                        "copy GPU memory");
    }
#endif
    for (const Copy& each : copies) queue(each);
  }

  /// If `queue_work` throws, it waits for what was queued: the buffers are reused next.
  template <class Call>
  void starting(const Call& queue_work) {
    try {
      queue_work();
      check_cuda(cudaEventRecord(done_.get(), stream_.get()), "record an event");
    } catch (...) {
      cudaStreamSynchronize(stream_.get());
      throw;
    }
    is_busy_ = true;
  }

  int device_;
  PinnedMemory tables_;
  std::shared_ptr<CUstream_st> stream_;
  Waiter waiter_;
  Event done_;
  bool is_busy_ = false;
};

}  // namespace

std::vector<std::unique_ptr<Copier>> make_gpu_copiers(int device, int numa_node, unsigned count) {
  const auto memory = Mapping::for_device(count * sizeof(Tables), numa_node);
  const Address address = register_mapping(memory, device);
  const DeviceScope scope(device);
  // Its kernels are short, and a drive waits for them.
  const auto stream = make_urgent_stream(device);
  const Waiter waiter = count > 1 ? Waiter::polls : Waiter::is_woken;
  std::vector<std::unique_ptr<Copier>> copiers;
  for (std::size_t at = 0; at < memory->bytes().size(); at += sizeof(Tables)) {
    copiers.push_back(std::make_unique<GpuCopier>(
        device, PinnedMemory{&memory->bytes()[at], {address, address.get() + at}}, stream, waiter));
  }
  return copiers;
}

Fence fence_on(int device, cudaStream_t stream, std::string action) {
  const DeviceScope scope(device);
  const Event event = make_event(device, Waiter::polls);
  check_cuda(cudaEventRecord(event.get(), stream), action);
  return [device, event, action = std::move(action)] {
    const DeviceScope asking(device);
    return has_happened(event, action);
  };
}

}  // namespace pmgpu::detail
