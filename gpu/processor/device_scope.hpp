#pragma once

// CUDA's runtime makes a context, of some 500 MiB, on the thread's current GPU in nearly any call,
// and a new thread's is GPU 0. So every such call is made inside a DeviceScope.

struct CUctx_st;

namespace pmgpu::detail {

/// Makes a device current, and puts back what the caller had without making a context for it.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int previous_;
  bool restores_ = false;
  CUctx_st* previous_context_ = nullptr;
};

/// A deleter that calls `destroy` with `device` current, on whichever thread lets go last.
template <class Object, class Status>
auto destroy_on(int device, Status (*destroy)(Object*)) {
  return [device, destroy](Object* object) {
    const DeviceScope scope(device);
    destroy(object);
  };
}

// Neither of these makes a context.

/// Whether this process has the primary context of `device`.
bool has_context(int device) noexcept;
/// The GPU that has or has pinned `address`; -1 for other memory.
int device_of(const void* address) noexcept;

}  // namespace pmgpu::detail
