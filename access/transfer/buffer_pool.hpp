#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "access/paths/staging_buffer.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// Buffers with a thread each, taken in turn: while some wait for the drive, others sum or copy.
/// Any thread may call it.
class BufferPool {
 public:
  using Step = std::function<void(StagingBuffer&)>;

  BufferPool(StagingBuffers buffers, const std::function<void()>& set_up_thread)
      : buffers_(std::move(buffers)),
        workers_(static_cast<unsigned>(buffers_.all.size()), set_up_thread) {}

  [[nodiscard]] std::uint64_t buffer_bytes() const { return buffers_.bytes_each; }

  [[nodiscard]] std::uint64_t bytes() const { return buffer_bytes() * buffers_.all.size(); }
  /// Whether one of its buffers is.
  [[nodiscard]] bool is_spoilt() const { return is_spoilt_; }

  /// As for Workers.
  [[nodiscard]] std::unique_ptr<Workers::Job> start(Fence after, std::function<Step()> steps) {
    return workers_.start(std::move(after), [this, steps = std::move(steps)]() -> Workers::Step {
      Step step = steps();
      if (!step) return nullptr;
      return [this, step = std::move(step)](unsigned worker) { run(step, *buffers_.all[worker]); };
    });
  }

 private:
  void run(const Step& step, StagingBuffer& buffer) {
    try {
      step(buffer);
    } catch (...) {
      if (buffer.is_spoilt()) is_spoilt_ = true;
      throw;
    }
  }

  StagingBuffers buffers_;
  std::atomic<bool> is_spoilt_ = false;
  Workers workers_;
};

}  // namespace pmgpu::detail
