#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "access/processor/processor.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/workers.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {

/// One is worked on, one is filled, and one keeps the drive busy between the two.
inline constexpr std::size_t kWindowBuffers = 3;
inline constexpr std::uint64_t kLargestWindow = 64_MiB;

/// A window on its way, and what gives the processor its work once it is there.
struct Filling {
  std::unique_ptr<Workers::Job> job;
  std::function<void()> use;
};

/// Uses windows in order while later ones are read. `fill_next` starts the next window in a buffer,
/// which is free after the fence, or gives no job at the end. `fence` marks the work given so far.
inline void read_ahead(std::size_t buffers,
                       const std::function<Filling(std::size_t buffer, Fence free)>& fill_next,
                       const std::function<Fence()>& fence) {
  std::deque<Filling> fillings;
  for (std::size_t buffer = 0; buffer < buffers; ++buffer) {
    fillings.push_back(fill_next(buffer, fence()));
  }
  for (std::size_t turn = 0; fillings.front().job; ++turn) {
    poll_interruption();
    {
      const TraceRange trace("wait for a window");
      fillings.front().job->wait();
    }
    fillings.front().use();
    fillings.pop_front();
    fillings.push_back(fill_next(turn % buffers, fence()));
  }
}

}  // namespace pmgpu::detail
