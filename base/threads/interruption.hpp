#pragma once

#include <functional>

namespace pmgpu::detail {

/// While it lives, this thread's long loops call `poll`, whose exception cancels their work. It is
/// for work that may stop anywhere, which a commit may not.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> poll);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  std::function<void()> outer_;
};

/// Does nothing outside an Interruptible.
void poll_interruption();

}  // namespace pmgpu::detail
