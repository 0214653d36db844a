#pragma once

#include <memory>
#include <string>

#include "access/services/ring_service.hpp"
#include "store/in_place/edit_memory.hpp"

namespace pmgpu::detail {

/// Makes the ranges that kernels post durable. Its failures are the store's.
class PersistService final : public RingService, public FailureSource {
 public:
  PersistService(const Processor& processor, const std::shared_ptr<Store>& store,
                 std::shared_ptr<EditMemory> memory, const std::string& array_name,
                 unsigned queues);

  void report_failure() const noexcept override { collect_fault(); }

 private:
  std::uint64_t answer(ring::HostQueue& queue, std::uint64_t first) override;
  [[nodiscard]] Error explain(ring::KernelFault fault, std::uint64_t subject) const override;

  const std::shared_ptr<EditMemory> memory_;
  const std::string array_name_;
};

}  // namespace pmgpu::detail
