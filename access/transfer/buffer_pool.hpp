#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "access/paths/staging_buffer.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// Threads with a buffer or two each: while some wait for the drive, others sum or copy. Any thread
/// may call it.
class BufferPool {
 public:
  /// It may end with Copier::start_copy(). Its job is not over until that copy is.
  using Step = std::function<void(StagingBuffer&)>;

  BufferPool(StagingBuffers buffers, const std::function<void()>& set_up_thread);

  [[nodiscard]] std::uint64_t buffer_bytes() const { return buffers_.bytes_each; }

  [[nodiscard]] std::uint64_t bytes() const { return buffer_bytes() * buffers_.all.size(); }
  /// Whether one of its buffers is.
  [[nodiscard]] bool is_spoilt() const { return is_spoilt_; }

  /// As for Workers.
  [[nodiscard]] std::unique_ptr<Workers::Job> start(Fence after, std::function<Step()> steps);

 private:
  /// `running` counts the steps of its job that have been handed out and have not ended.
  void run(const Step& step, unsigned worker, std::atomic<unsigned>& running);

  StagingBuffers buffers_;
  std::vector<unsigned> turns_;  // each is its thread's own
  std::atomic<bool> is_spoilt_ = false;
  Workers workers_;
};

}  // namespace pmgpu::detail
