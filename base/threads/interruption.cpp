#include "base/threads/interruption.hpp"

#include <utility>

namespace pmgpu::detail {
namespace {

thread_local std::function<void()> current_poll;

}  // namespace

Interruptible::Interruptible(std::function<void()> poll)
    : outer_(std::exchange(current_poll, std::move(poll))) {}

Interruptible::~Interruptible() { current_poll = std::move(outer_); }

void poll_interruption() {
  if (!current_poll) return;
  // A signal handler that the poll runs may start work of its own, such as a last commit.
  const std::function<void()> poll = current_poll;
  const Interruptible paused(nullptr);
  poll();
}

}  // namespace pmgpu::detail
