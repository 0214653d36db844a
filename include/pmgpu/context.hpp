#pragma once

#include <pmgpu/run_options.hpp>

namespace pmgpu {

/// Run options whose calls share threads, buffer pools and budgets, and what algorithms and queries
/// have mapped, verified and placed in memory. Pass it where RunOptions are taken; given plain
/// options, a call makes a context of its own. It starts nothing until a call needs that. Any
/// thread may use it, and what has borrowed it may outlive it.
///
/// Copies share too, even with another `on`, `gpu`, `path` or `verify`. One that names other
/// budgets or another `cache`, or is used in a forked child, stands for plain options.
class Context : public RunOptions {
 public:
  /// Options that were copied from a context go on sharing it.
  explicit Context(RunOptions options = {});

  /// Gives back the memory, maps and buffer pools that it keeps between calls. What a borrower is
  /// using goes with that borrower. It may wait for the GPU's other work.
  void release() const;
};

}  // namespace pmgpu
