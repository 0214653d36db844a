#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/array.hpp>

namespace pmgpu {

/// How a processor reaches an array, best first.
enum class Path {
  automatic,   ///< the best one that works
  mapped,      ///< the medium itself is addressed
  p2p,         ///< the drive reads and writes GPU memory itself, through cuFile
  page_cache,  ///< the file's pages in host memory are addressed, read-only
  staged,      ///< the bytes are copied through host memory
};

std::string_view to_string(Path path) noexcept;

struct PathChoice {
  struct PassedOver {
    Path path{};
    std::string reason;
  };
  Path path = Path::automatic;
  /// How a disk is reached, such as "io_uring, O_DIRECT", with the reason for anything less.
  std::string means;
  /// The better paths that could not be used. Empty when the caller named the path.
  std::vector<PassedOver> passed_over;
  /// The paths of the namespace's devices that serve it.
  std::vector<std::string> devices;
};

/// What has moved by one path. Reads count whole blocks of 4 KiB. A map counts once, at its size:
/// what kernels then load and store is not seen.
struct PathCounters {
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t requests = 0;
  /// The requests that found all their bytes in the page cache.
  std::uint64_t cache_hits = 0;
};

struct AccessOptions {
  /// A named path is used or is an error; there is no fallback.
  Path path = Path::automatic;
  /// The most GPU memory to allocate. 0 is 80% of what is free.
  std::uint64_t gpu_memory = 0;
  /// The most host memory to allocate or pin. 0 is half of what is available to the cgroup.
  std::uint64_t host_memory = 0;
  Verify verify = Verify::yes;
  /// How long a kernel waits for a host that makes no progress on its persists or pages. On a GPU
  /// with a display watchdog it is a second at most.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
  /// The most of a processor's own memory that a Context keeps filled between calls; by default a
  /// tenth. With 0 it keeps no maps either.
  std::optional<std::uint64_t> cache = std::nullopt;
};

}  // namespace pmgpu
