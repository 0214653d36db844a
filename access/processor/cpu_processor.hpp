#pragma once

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// The host's own threads. Their work is done by the time the call that gave it returns.
class CpuProcessor : public Processor {
 public:
  using Processor::Processor;

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] bool is_gpu() const override { return false; }
  void checksum(const Mapping& mapping, const std::byte* address,
                std::span<std::uint32_t> sums) override;
  void wait() override {}
  Fence fence() override { return nullptr; }

  [[nodiscard]] const Budget& own_budget() const override { return host_budget(); }
  void fill(void* target, std::uint8_t value, std::uint64_t bytes) override;
  void upload(void* target, std::span<const std::byte> source) override;
  void download(const void* source, std::span<std::byte> target) override;
  std::unique_ptr<Copier> make_copier() override;

 protected:
  Address attach_once(const std::shared_ptr<Mapping>& mapping) override;
  Address allocate_uncharged(std::uint64_t bytes, std::string_view purpose) override;
  [[nodiscard]] std::uint64_t own_memory_bytes() const override;
};

}  // namespace pmgpu::detail
