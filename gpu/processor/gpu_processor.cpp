#include "gpu/processor/gpu_processor.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "access/transfer/host_copies.hpp"
#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/os/numa.hpp"
#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/registration.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kSumsPerLaunch = 1_GiB / kBlockBytes;

cudaDeviceProp require_usable(int device) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) {
    fail(Errc::no_gpu, "no GPU can be used: no NVIDIA driver is installed");
  }
  int count = 0;
  if (const auto status = count_gpus(count); status != cudaSuccess) {
    fail(Errc::no_gpu, "no GPU can be used: {}", take_cuda_error(status));
  }
  if (device < 0 || device >= count) {
    fail(Errc::no_gpu, "there is no GPU {}: this machine has {}, counted from 0", device, count);
  }
  const DeviceScope scope(device);
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "query the GPU");
  if (const auto status = probe_kernel_image(); status != cudaSuccess) {
    fail(Errc::no_gpu, "GPU {} ({}, sm_{}{}) cannot run this build: {}", device, properties.name,
         properties.major, properties.minor, take_cuda_error(status));
  }
  return properties;
}

std::filesystem::path find_on_bus(int device) {
  std::array<char, 32> address{};
  check_cuda(cudaDeviceGetPCIBusId(address.data(), address.size(), device), "query the GPU");
  return pci_device_folder(address.data());
}

std::uint64_t default_gpu_budget(int device) {
  const DeviceScope scope(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "query the GPU's memory");
  const ContextCache::Pool kept{ContextCache::Pool::Holds::copies, device};
  return (free + ContextCache::idle_bytes_of_process(kept)) / 5 * 4;
}

}  // namespace

struct OpenGpu {
  OpenGpu(int device, std::uint64_t limit)
      : properties(require_usable(device)),
        pci_folder(find_on_bus(device)),
        budget("GPU", limit),
        sums_memory(Mapping::anonymous(kSumsPerLaunch * sizeof(std::uint32_t))),
        sums_address(register_mapping(sums_memory, device)) {}

  static OpenGpu& of(ProcessorState& state, int device, std::uint64_t limit) {
    const std::scoped_lock guard(state.mutex);
    if (!state.gpu) state.gpu = std::make_shared<OpenGpu>(device, limit);
    return *state.gpu;
  }

  cudaDeviceProp properties;
  std::filesystem::path pci_folder;
  Budget budget;
  std::mutex sums_mutex;  ///< guards the contents of the buffer that the checksum kernel fills
  std::shared_ptr<Mapping> sums_memory;
  Address sums_address;
};

GpuProcessor::GpuProcessor(const Context& context)
    : Processor(context, context.gpu.value_or(0)),
      device_(context.gpu.value_or(0)),
      gpu_(OpenGpu::of(device_state(), device_, options().gpu_memory)),
      budget_(options().gpu_memory != 0
                  ? gpu_.budget.open_account(options().gpu_memory)
                  : Budget::of_free_memory("GPU", default_gpu_budget(device_))) {
  const DeviceScope scope(device_);
  cudaStream_t created = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "create a stream");
  stream_ = {created, destroy_on(device_, cudaStreamDestroy)};
}

GpuProcessor::GpuProcessor(int device, const AccessOptions& options)
    : GpuProcessor(Context(RunOptions{On::gpu, device, options})) {}

std::string GpuProcessor::name() const { return gpu_.properties.name; }
std::uint64_t GpuProcessor::own_memory_bytes() const { return gpu_.properties.totalGlobalMem; }
std::filesystem::path GpuProcessor::pci_folder() const { return gpu_.pci_folder; }

bool GpuProcessor::has_watchdog() const {
  int limited = 0;
  check_cuda(cudaDeviceGetAttribute(&limited, cudaDevAttrKernelExecTimeout, device_),
             "query the GPU");
  return limited != 0;
}

Address GpuProcessor::attach_once(const std::shared_ptr<Mapping>& mapping) {
  return register_mapping(mapping, device_);
}

void GpuProcessor::checksum(const Mapping& mapping, const std::byte* address,
                            std::span<std::uint32_t> sums) {
  const DeviceScope scope(device_);
  const std::scoped_lock guard(gpu_.sums_mutex);
  const std::uint64_t whole_blocks = mapping.bytes().size() / kBlockBytes;
  for (std::uint64_t block = 0; block < whole_blocks; block += kSumsPerLaunch) {
    const std::uint64_t count = std::min(kSumsPerLaunch, whole_blocks - block);
    launch_checksums(address + (block * kBlockBytes), count,
                     reinterpret_cast<std::uint32_t*>(gpu_.sums_address.get()), stream());
    wait();
    std::memcpy(&sums[block], gpu_.sums_memory->bytes().data(), count * sizeof(std::uint32_t));
  }
  checksum_blocks(mapping.bytes().subspan(whole_blocks * kBlockBytes), sums.subspan(whole_blocks));
}

void GpuProcessor::wait() {
  const DeviceScope scope(device_);
  check_cuda(cudaStreamSynchronize(stream()), "finish work on the GPU");
}

std::function<void()> GpuProcessor::thread_set_up() const {
  return [device = device_, confine = Processor::thread_set_up()] {
    confine();
    cudaSetDevice(device);
    // Otherwise its waits would ruin a CUDA graph that another thread is capturing.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
  };
}

Fence GpuProcessor::fence() { return fence_on(device_, stream()); }

std::unique_ptr<Copier> GpuProcessor::make_copier() { return std::move(make_copiers(1).front()); }

std::vector<std::unique_ptr<Copier>> GpuProcessor::make_copiers(unsigned count) {
  return make_gpu_copiers(device_, numa_node(), count);
}

Address GpuProcessor::allocate_uncharged(std::uint64_t bytes, std::string_view purpose) {
  const DeviceScope scope(device_);
  void* memory = nullptr;
  const auto status = attempt_cuda([&] { return cudaMalloc(&memory, bytes); });
  if (status != cudaSuccess) {
    fail(status == cudaErrorMemoryAllocation ? Errc::over_budget : Errc::cuda,
         "{} needs {} of GPU memory, which the GPU refuses: {}", purpose, format_size(bytes),
         take_cuda_error(status));
  }
  return {static_cast<std::byte*>(memory), [device = device_](std::byte* allocated) {
            const DeviceScope owner(device);
            cudaFree(allocated);
          }};
}

bool GpuProcessor::can_address(std::span<const std::byte> memory) const {
  return is_on_gpu(device_, memory);
}

bool GpuProcessor::is_pageable(std::span<const std::byte> memory) const {
  return !memory.empty() && device_of(&memory.front()) < 0 && device_of(&memory.back()) < 0;
}

void GpuProcessor::fill(void* target, std::uint8_t value, std::uint64_t bytes) {
  const DeviceScope scope(device_);
  check_cuda(cudaMemsetAsync(target, value, bytes, stream()), "fill GPU memory");
}

void GpuProcessor::copy(void* target, const void* source, std::uint64_t bytes) {
  const DeviceScope scope(device_);
  // The GPU's side may be pinned host memory.
  check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream()),
             "copy GPU memory");
  wait();
}

void GpuProcessor::upload(void* target, std::span<const std::byte> source) {
  if (repays_staging(*this, source)) return upload_staged(*this, target, source);
  copy(target, source.data(), source.size());
}

void GpuProcessor::download(const void* source, std::span<std::byte> target) {
  if (repays_staging(*this, target)) return download_staged(*this, source, target);
  copy(target.data(), source, target.size());
}

}  // namespace pmgpu::detail
