#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/mapping.hpp"

namespace pmgpu::detail {

/// The parts of a file that the kernel holds in memory. Any thread may call it.
class PageCache {
 public:
  explicit PageCache(const File& file) : file_(file) {}

  /// False also where the kernel does not tell, as to a user who may not write the file.
  [[nodiscard]] bool holds(Extent extent);
  /// The parts of `extent` that it may hold: all of it where the kernel does not tell.
  [[nodiscard]] std::vector<Extent> may_hold(Extent extent);
  /// Asks the kernel to read it in, and does not wait.
  void fetch(Extent extent) const;
  /// Pages that are dirty or mapped stay.
  void drop(Extent extent) const;

 private:
  std::shared_ptr<Mapping> view_through(std::uint64_t end);

  const File& file_;
  std::mutex mutex_;  // guards the rest
  std::shared_ptr<Mapping> view_;
  bool hidden_ = false;
};

}  // namespace pmgpu::detail
