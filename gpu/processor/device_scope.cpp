#include "gpu/processor/device_scope.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <array>

namespace pmgpu::detail {
namespace {

/// Loaded at run time, so that programs start on a machine without a driver.
template <class Function, class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const kDriver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  auto* const function = kDriver != nullptr ? dlsym(kDriver, name) : nullptr;
  return function != nullptr && reinterpret_cast<Function*>(function)(arguments...) == CUDA_SUCCESS;
}

#define PMGPU_CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

}  // namespace

// A failure here shows in the first checked call that follows.
DeviceScope::DeviceScope(int device) noexcept : device_(device), previous_(device) {
  if (cudaGetDevice(&previous_) != cudaSuccess || (previous_ == 0 && device_ == 0)) return;
  restores_ = true;
  PMGPU_CALL_DRIVER(cuCtxGetCurrent, &previous_context_);
  if (previous_ != device_) cudaSetDevice(device_);
}

DeviceScope::~DeviceScope() {
  if (!restores_) return;
  if (previous_ != device_ && has_context(previous_)) cudaSetDevice(previous_);
  // Other copies of the runtime, such as PyTorch's, take a current context for the user's choice.
  PMGPU_CALL_DRIVER(cuCtxSetCurrent, previous_context_);
}

bool has_context(int device) noexcept {
  CUdevice handle = 0;
  unsigned flags = 0;
  int active = 0;
  return PMGPU_CALL_DRIVER(cuDeviceGet, &handle, device) &&
         PMGPU_CALL_DRIVER(cuDevicePrimaryCtxGetState, handle, &flags, &active) && active != 0;
}

int device_of(const void* address) noexcept {
  // Unlike the call for one attribute, this takes host memory without an error that tools report.
  unsigned type = 0;
  int device = -1;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> values{&type, &device};
  const bool has_answered =
      PMGPU_CALL_DRIVER(cuPointerGetAttributes, 2U, names.data(), values.data(),
                        reinterpret_cast<CUdeviceptr>(address));
  return has_answered && type != 0 ? device : -1;
}

#undef PMGPU_CALL_DRIVER

}  // namespace pmgpu::detail
