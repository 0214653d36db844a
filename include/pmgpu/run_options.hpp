#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <pmgpu/path.hpp>

namespace pmgpu {

namespace detail {
class ContextState;
}

enum class On {
  automatic,  ///< a GPU if one can be used, unless `runs` shows that the CPU is done sooner
  gpu,
  cpu,
};

/// Where an algorithm runs, and within what.
struct RunOptions {
  On on = On::automatic;
  /// The device's number, 0 by default. Naming one rules out the CPU.
  std::optional<int> gpu;
  AccessOptions access;
  /// How often the algorithm or query will run, or how many iterations PageRank will take. Without
  /// it, the work is taken to repay a GPU.
  std::optional<std::uint64_t> runs = std::nullopt;
  /// A GPU that the program uses already. It is the default for `gpu`, and has no start to repay.
  std::optional<int> gpu_in_use = std::nullopt;
  /// Set by a Context.
  std::shared_ptr<detail::ContextState> shared = nullptr;
};

/// Where an algorithm did run.
struct Placement {
  On on = On::cpu;
  std::string processor;    ///< such as "NVIDIA H100" or "16 threads"
  std::string why_not_gpu;  ///< set when On::automatic took the CPU
};

}  // namespace pmgpu
