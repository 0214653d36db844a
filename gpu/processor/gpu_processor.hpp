#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// One GPU. Its work goes on a stream of its own, which does not wait for the default stream.
class GpuProcessor final : public Processor {
 public:
  /// Both throw Errc::no_gpu with the reason.
  explicit GpuProcessor(const Context& context);
  GpuProcessor(int device, const AccessOptions& options);

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] std::filesystem::path pci_folder() const override;
  [[nodiscard]] bool has_watchdog() const override;
  void checksum(const Mapping& mapping, const std::byte* address,
                std::span<std::uint32_t> sums) override;
  void wait() override;
  Fence fence() override;

  [[nodiscard]] const Budget& own_budget() const override { return budget_; }
  [[nodiscard]] bool can_address(std::span<const std::byte> memory) const override;
  [[nodiscard]] bool is_pageable(std::span<const std::byte> memory) const override;
  void fill(void* target, std::uint8_t value, std::uint64_t bytes) override;
  void upload(void* target, std::span<const std::byte> source) override;
  void download(const void* source, std::span<std::byte> target) override;
  std::unique_ptr<Copier> make_copier() override;
  std::vector<std::unique_ptr<Copier>> make_copiers(unsigned count) override;

 private:
  Address attach_once(const std::shared_ptr<Mapping>& mapping) override;
  Address allocate_uncharged(std::uint64_t bytes, std::string_view purpose) override;
  [[nodiscard]] std::uint64_t own_memory_bytes() const override;
  [[nodiscard]] std::function<void()> thread_set_up() const override;
  void copy(void* target, const void* source, std::uint64_t bytes);

  int device_;
  OpenGpu& gpu_;  // the context's
  Budget budget_;
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace pmgpu::detail
