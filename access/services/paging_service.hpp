#pragma once

#include <memory>

#include "access/services/ring_service.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Reads and verifies the pages that kernels ask for, into the frames that they name. Its failures
/// are its own, and leave the namespace as it is.
class PagingService final : public RingService {
 public:
  /// The array does not change while this lives. With no frames it only collects faults.
  PagingService(std::shared_ptr<Processor> processor, std::shared_ptr<const StoredArray> array,
                std::uint64_t elements, unsigned queues, std::shared_ptr<Mapping> frames);

 private:
  std::uint64_t answer(ring::HostQueue& queue, std::uint64_t first) override;
  [[nodiscard]] Error explain(ring::KernelFault fault, std::uint64_t subject) const override;

  const std::shared_ptr<Processor> processor_;
  const std::shared_ptr<const StoredArray> array_;
  const std::uint64_t elements_;
  const std::shared_ptr<Mapping> frames_;
};

}  // namespace pmgpu::detail
