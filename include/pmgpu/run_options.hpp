#pragma once

#include <memory>
#include <optional>
#include <string>

#include <pmgpu/path.hpp>

namespace pmgpu {

namespace detail {
class ContextState;
}

enum class On {
  automatic,  ///< a GPU if one can be used, and otherwise the CPU
  gpu,
  cpu,
};

/// Where an algorithm runs, and within what.
struct RunOptions {
  On on = On::automatic;
  /// The device's number, 0 by default. Naming one rules out the CPU.
  std::optional<int> gpu;
  AccessOptions access;
  /// Set by a Context.
  std::shared_ptr<detail::ContextState> shared = nullptr;
};

/// Where an algorithm did run.
struct Placement {
  On on = On::cpu;
  std::string processor;    ///< such as "NVIDIA H100" or "16 threads"
  std::string why_not_gpu;  ///< set when On::automatic fell to the CPU
};

}  // namespace pmgpu
