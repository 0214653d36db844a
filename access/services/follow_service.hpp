#pragma once

#include <deque>
#include <memory>

#include <pmgpu/detail/follow_ring.hpp>
#include <pmgpu/log.hpp>

#include "access/services/ring_service.hpp"

namespace pmgpu::detail {

/// The host's side of pmgpu/detail/follow_ring.hpp. Its failures are its own.
class FollowService final : public RingService {
 public:
  /// `memory` has a follows::HostState, and room for records behind it.
  FollowService(const Processor& processor, Log log, std::uint64_t first,
                std::shared_ptr<Mapping> memory);

  /// Tells kernels where the log ends now.
  void look_for_end();

 private:
  std::uint64_t answer(ring::HostQueue& queue, std::uint64_t fed) override;
  [[nodiscard]] Error explain(ring::KernelFault fault, std::uint64_t subject) const override;
  /// False unless it fits now.
  bool feed(std::uint64_t count, RecordView record);

  const Log log_;
  const std::uint64_t first_;
  const std::shared_ptr<Mapping> memory_;
  follows::HostState& state_;
  const std::span<std::byte> buffer_;

  // The thread's own. Positions count on past the buffer's end.
  LogRecords read_;
  std::size_t fed_of_read_ = 0;
  std::deque<std::uint64_t> in_use_;  // the position of each record that is not free yet
  std::uint64_t position_ = 0;
};

}  // namespace pmgpu::detail
