#pragma once

#include <functional>
#include <memory>

#include "access/paths/staging_buffer.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// Lanes with a thread each, taken in turn: while some wait for the drive, others sum or copy.
/// Any thread may call it.
class Ring {
 public:
  using Step = std::function<void(Lane&)>;

  Ring(Lanes lanes, const std::function<void()>& set_up_thread)
      : lanes_(std::move(lanes)),
        workers_(static_cast<unsigned>(lanes_.all.size()), set_up_thread) {}

  [[nodiscard]] std::uint64_t lane_bytes() const { return lanes_.bytes_each; }

  [[nodiscard]] std::uint64_t bytes() const { return lane_bytes() * lanes_.all.size(); }

  /// As for Workers.
  [[nodiscard]] std::unique_ptr<Workers::Job> start(Fence after, std::function<Step()> steps) {
    return workers_.start(std::move(after), [this, steps = std::move(steps)]() -> Workers::Step {
      Step step = steps();
      if (!step) return nullptr;
      return [this, step = std::move(step)](unsigned worker) { step(*lanes_.all[worker]); };
    });
  }

 private:
  Lanes lanes_;
  Workers workers_;
};

}  // namespace pmgpu::detail
