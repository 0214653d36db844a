#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <pmgpu/path.hpp>

#include "access/host_memory.hpp"
#include "base/budget.hpp"
#include "base/mapping.hpp"

namespace pmgpu::detail {

/// An address in a processor's own address space, valid while a copy of this lives.
using Address = std::shared_ptr<std::byte>;

/// The CPU or one GPU, as whoever computes on arrays. All that differs between them in reaching an
/// array is here, so the logic of paths, maps and windows is written once.
class Processor {
 public:
  explicit Processor(const AccessOptions& options)
      : options_(options), host_budget_(make_host_budget(options.host_memory)) {}
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  [[nodiscard]] const AccessOptions& options() const { return options_; }
  [[nodiscard]] const Budget& host_budget() const { return host_budget_; }
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual bool is_gpu() const = 0;

  /// Makes host memory addressable, or throws Errc::path_unavailable with the reason.
  [[nodiscard]] virtual Address attach(const std::shared_ptr<Mapping>& mapping) = 0;
  /// Sums each block of `mapping`, which is attached at `address`.
  virtual void checksum(const Mapping& mapping, const std::byte* address,
                        std::span<std::uint32_t> sums) = 0;
  /// Returns once the work that was given to this processor has finished.
  virtual void wait() = 0;

  /// The processor's own memory. Calls on it take effect in the order of the processor's work.
  [[nodiscard]] virtual const Budget& own_budget() const = 0;
  [[nodiscard]] virtual Address allocate(std::uint64_t bytes, std::string_view purpose) = 0;
  virtual void fill(void* target, std::uint8_t value, std::uint64_t bytes) = 0;
  /// Both return once the host memory may be used again.
  virtual void upload(void* target, std::span<const std::byte> source) = 0;
  virtual void download(const void* source, std::span<std::byte> target) = 0;

 private:
  AccessOptions options_;
  Budget host_budget_;
};

}  // namespace pmgpu::detail
