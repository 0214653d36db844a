#include "access/transfer/buffer_pool.hpp"

namespace pmgpu::detail {

BufferPool::BufferPool(StagingBuffers buffers, const std::function<void()>& set_up_thread)
    : buffers_(std::move(buffers)),
      turns_(buffers_.all.size() / (buffers_.are_paired ? 2 : 1)),
      workers_(static_cast<unsigned>(turns_.size()), set_up_thread) {}

std::unique_ptr<Workers::Job> BufferPool::start(Fence after, std::function<Step()> steps) {
  const auto running = std::make_shared<std::atomic<unsigned>>(0);
  return workers_.start(
      std::move(after), [this, running, steps = std::move(steps)]() -> Workers::Step {
        Step step = steps();
        if (!step) return nullptr;
        Workers::Step counted = [this, running, step = std::move(step)](unsigned worker) {
          run(step, worker, *running);
        };
        ++*running;
        return counted;
      });
}

void BufferPool::run(const Step& step, unsigned worker, std::atomic<unsigned>& running) {
  StagingBuffer& buffer =
      *buffers_.all[buffers_.are_paired ? (2 * worker) + (turns_[worker]++ % 2) : worker];
  std::exception_ptr failure;
  try {
    buffer.copier().finish_copy();
    step(buffer);
  } catch (...) {
    if (buffer.is_spoilt()) is_spoilt_ = true;
    failure = std::current_exception();
  }
  try {
    // On one stream, the last step to end can wait for the copies of all.
    if (!buffers_.are_paired) {
      buffer.copier().finish_copy();
    } else if (--running == 0) {
      buffer.copier().wait();
    }
  } catch (...) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pmgpu::detail
