#pragma once

// What kernels give to logs and keyed stores, and get from them.

#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu {

/// Bytes that a kernel can address. Those at a multiple of 8 are copied fastest.
struct ByteView {
  const void* data = nullptr;
  std::uint64_t size = 0;

  template <class T>
  PMGPU_HOST_DEVICE static ByteView of(const T& object) {
    return {&object, sizeof object};
  }
  /// False for what was not found.
  PMGPU_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
};

/// The answer to a kernel's change. Unless it is true, nothing has changed.
struct [[nodiscard]] Receipt {
  enum class Status : std::uint8_t {
    accepted,
    exists,    ///< an insert has found its key
    full,      ///< this launch has too little room left
    too_long,  ///< a key or a record is past its limit
    failed,    ///< the host's next call throws the cause
  };

  Status status = Status::accepted;
  /// For the ref that gave it. A default receipt stands for nothing, and is durable.
  std::uint64_t ticket = 0;

  PMGPU_HOST_DEVICE explicit operator bool() const { return status == Status::accepted; }
};

}  // namespace pmgpu
