#include "gpu/processor/registration.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "gpu/processor/cuda_calls.hpp"

namespace pmgpu::detail {
namespace {

/// One mapping, pinned for every device.
class Registration {
 public:
  Registration() = default;
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    for (std::byte* chunk : chunks_) {
      if (cudaHostUnregister(chunk) != cudaSuccess) cudaGetLastError();
    }
  }

  void pin(const Mapping& mapping, std::uint64_t chunk_bytes) {
    const unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped |
                           (mapping.mode() == Mode::read ? cudaHostRegisterReadOnly : 0U);
    const std::span<std::byte> pages = mapping.pages();
    chunks_.reserve(ceil_div(pages.size(), chunk_bytes));
    for (std::uint64_t at = 0; at < pages.size(); at += chunk_bytes) {
      const std::uint64_t bytes = std::min(chunk_bytes, pages.size() - at);
      const auto status = attempt_cuda([&] { return cudaHostRegister(&pages[at], bytes, flags); });
      if (status != cudaSuccess) {
        fail(Errc::path_unavailable, "the CUDA driver refused to register {}{}: {}",
             format_size(bytes), mapping.mode() == Mode::read ? " read-only" : "",
             take_cuda_error(status));
      }
      chunks_.push_back(&pages[at]);
    }
  }

  /// Where the current device sees `host`.
  [[nodiscard]] std::byte* device_address(const std::byte* host) const {
    std::byte* const base = translate(chunks_.front());
    for (std::byte* chunk : chunks_) {
      if (translate(chunk) - base != chunk - chunks_.front()) {
        fail(Errc::path_unavailable, "this GPU does not see the registered chunks side by side");
      }
    }
    return base + (host - chunks_.front());
  }

  unsigned users = 0;

 private:
  static std::byte* translate(std::byte* host) {
    void* device = nullptr;
    check_cuda(cudaHostGetDevicePointer(&device, host, 0), "find registered memory on the GPU");
    return static_cast<std::byte*>(device);
  }

  std::vector<std::byte*> chunks_;
};

// Counting and unregistering share a mutex, so a mapping is never registered while its last user
// is still on the way out.
struct Table {
  std::mutex mutex;
  std::map<const Mapping*, Registration> entries;
};

Table& table() {
  // Never destroyed: a map in a static variable may outlive it.
  static auto* const kInstance = new Table;
  return *kInstance;
}

void release(const Mapping& mapping, int device) {
  const DeviceScope scope(device);
  if (cudaDeviceSynchronize() != cudaSuccess) cudaGetLastError();
  const std::scoped_lock guard(table().mutex);
  if (--table().entries[&mapping].users == 0) table().entries.erase(&mapping);
}

bool pins_read_only(int device) {
  int supported = 0;
  check_cuda(cudaDeviceGetAttribute(&supported, cudaDevAttrHostRegisterReadOnlySupported, device),
             "query the GPU");
  return supported != 0 && std::getenv(kNoReadOnlyPinningVariable) == nullptr;
}

}  // namespace

std::uint64_t default_chunk_bytes() {
  const std::uint64_t ram = sysconf(_SC_PHYS_PAGES) * page_size();
  return std::clamp(round_down(ram / 2, 1_GiB), 1_GiB, 256_GiB);
}

Address register_mapping(const std::shared_ptr<Mapping>& mapping, int device,
                         std::uint64_t chunk_bytes) {
  if (mapping->mode() == Mode::read && !pins_read_only(device)) throw NoReadOnlyPinning();
  const DeviceScope scope(device);
  std::byte* address = nullptr;
  {
    const std::scoped_lock guard(table().mutex);
    Registration& entry = table().entries[mapping.get()];
    try {
      if (entry.users == 0) entry.pin(*mapping, chunk_bytes);
      address = entry.device_address(mapping->bytes().data());
    } catch (...) {
      if (entry.users == 0) table().entries.erase(mapping.get());
      throw;
    }
    ++entry.users;
  }
  return {address, [mapping, device](std::byte*) { release(*mapping, device); }};
}

}  // namespace pmgpu::detail
