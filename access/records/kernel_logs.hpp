#pragma once

// A log as a processor's threads append to it and follow it. Any thread may call these.

#include <functional>
#include <memory>

#include <pmgpu/log.hpp>

#include "access/records/append_channel.hpp"
#include "access/services/follow_service.hpp"

namespace pmgpu::detail {

class KernelAppender {
 public:
  /// `buffer_bytes` is as LogBufferOptions has it.
  KernelAppender(std::shared_ptr<Processor> processor, const Log& log, std::uint64_t buffer_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  void launch(const std::function<void(const appends::Link&)>& give_work,
              const std::function<Fence()>& mark);
  void settle(const std::function<void()>& wait_for_work) { channel_->settle(wait_for_work); }

 private:
  const std::shared_ptr<Processor> processor_;
  const std::string name_;
  std::unique_ptr<AppendChannel> channel_;
};

class KernelFollower {
 public:
  KernelFollower(std::shared_ptr<Processor> processor, const Log& log, std::uint64_t first,
                 std::uint64_t buffer_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  void launch(const std::function<void(const follows::Link&)>& give_work,
              const std::function<Fence()>& mark);
  void settle(const std::function<void()>& wait_for_work) { ring_.settle(wait_for_work); }
  /// The number of the first record that no kernel has taken.
  [[nodiscard]] std::uint64_t next() const;

 private:
  const std::shared_ptr<Processor> processor_;
  const std::string name_;
  const std::shared_ptr<Mapping> memory_;
  const Address address_;
  const Address state_;
  const std::shared_ptr<FollowService> service_;
  KernelRing ring_;
  const follows::Link link_;
};

}  // namespace pmgpu::detail
