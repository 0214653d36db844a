#pragma once

#include <memory>

#include <pmgpu/transfer.hpp>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// Whoever works on the windows of a stream, through a queue that runs in order.
class WindowUser {
 public:
  WindowUser() = default;
  WindowUser(const WindowUser&) = delete;
  WindowUser& operator=(const WindowUser&) = delete;
  virtual ~WindowUser() = default;

  /// Each only queues its work.
  virtual void use(std::byte* window, Range elements) = 0;
  virtual void zero(std::byte* window, std::uint64_t bytes) = 0;
  /// Marks the work that is queued so far.
  [[nodiscard]] virtual Fence fence() = 0;
  /// Both throw if the work failed. settle() also waits for work that was queued elsewhere.
  virtual void wait() = 0;
  virtual void settle() = 0;
};

/// Both return once the last window's work is done. Their memory is within the budgets.
PathChoice stream_from(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const Array& array, const StreamOptions& options, WindowUser& user);
PathChoice stream_into(const std::shared_ptr<Processor>& processor, const ElementType& type,
                       const NewArray& array, const StreamOptions& options, WindowUser& user);

}  // namespace pmgpu::detail
