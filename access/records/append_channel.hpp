#pragma once

#include <functional>
#include <memory>

#include <pmgpu/detail/append_ring.hpp>

#include "access/services/append_service.hpp"
#include "access/services/kernel_ring.hpp"

namespace pmgpu::detail {

/// An append ring with its memory and its thread. Any thread may call it. The processor outlives
/// it.
class AppendChannel {
 public:
  AppendChannel(Processor& processor, const std::string& name, AppendService::Rows kind,
                std::uint64_t row_count, std::uint64_t record_bytes,
                std::shared_ptr<LogWriter> writer);
  AppendChannel(const AppendChannel&) = delete;
  AppendChannel& operator=(const AppendChannel&) = delete;
  /// Finishes, if it can.
  ~AppendChannel();

  [[nodiscard]] const appends::Link& link() const { return link_; }
  [[nodiscard]] KernelRing& ring() { return ring_; }
  /// As KernelRing::settle(), and then waits until all that has been posted is durable.
  void settle(const std::function<void()>& wait_for_work);

 private:
  Processor& processor_;
  const std::shared_ptr<Mapping> memory_;
  const Address address_;
  const Address state_;
  const std::shared_ptr<AppendService> service_;
  KernelRing ring_;
  const appends::Link link_;
};

}  // namespace pmgpu::detail
