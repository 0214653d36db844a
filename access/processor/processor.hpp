#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/error.hpp>
#include <pmgpu/path.hpp>

#include "access/paths/counters.hpp"
#include "access/processor/context.hpp"
#include "access/processor/copier.hpp"
#include "base/budget.hpp"
#include "base/os/mapping.hpp"
#include "base/threads/fence.hpp"

namespace pmgpu::detail {

class CuFileDriver;

/// An address in a processor's own address space, valid while a copy of this lives.
using Address = std::shared_ptr<std::byte>;

/// Host memory that a processor can address. It lasts as long as `address`.
struct PinnedMemory {
  std::byte* host = nullptr;
  Address address;
};

/// What Processor::attach throws for a read-only mapping, on a GPU that pins only for writing.
class NoReadOnlyPinning : public Error {
 public:
  NoReadOnlyPinning() : Error(Errc::path_unavailable, "this GPU cannot pin memory read-only") {}
};

/// Memory, and its charge against a budget, which may end before it does.
struct ChargedMemory {
  Budget::Charge charge;
  Address address;
};

/// The CPU or one GPU, as whoever computes on arrays. All that differs between them in reaching an
/// array is here, so the logic of paths, maps and windows is written once.
///
/// Each borrower of a context has one. Its options, counters, order of work and accounts in the
/// budgets are its own; all that is slow to make is the context's.
class Processor {
 public:
  explicit Processor(const Context& context, std::optional<int> gpu = {});
  /// With a context of its own.
  explicit Processor(const AccessOptions& options);
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  [[nodiscard]] const AccessOptions& options() const { return options_; }
  [[nodiscard]] const Budget& host_budget() const { return host_budget_; }
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual bool is_gpu() const = 0;
  /// Its folder in sysfs; empty for the CPU.
  [[nodiscard]] virtual std::filesystem::path pci_folder() const { return {}; }
  [[nodiscard]] int numa_node() const;
  /// Whether work that runs for a few seconds is killed, as on a GPU that drives a display.
  [[nodiscard]] virtual bool has_watchdog() const { return false; }
  [[nodiscard]] Counters& counters() { return counters_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }

  /// Makes host memory addressable, or throws Errc::path_unavailable with the reason. Before that,
  /// all contexts give up the registrations that they keep.
  [[nodiscard]] Address attach(const std::shared_ptr<Mapping>& mapping);
  /// Sums each block of `mapping`, which is attached at `address`.
  virtual void checksum(const Mapping& mapping, const std::byte* address,
                        std::span<std::uint32_t> sums) = 0;
  /// Returns once the work that was given to this processor has finished.
  virtual void wait() = 0;
  /// Marks that work instead.
  [[nodiscard]] virtual Fence fence() = 0;

  /// The processor's own memory. Calls on it take effect in the order of the processor's work.
  [[nodiscard]] virtual const Budget& own_budget() const = 0;
  /// Before the processor's refusal is final, all contexts give up what they keep.
  [[nodiscard]] Address allocate(std::uint64_t bytes, std::string_view purpose);
  [[nodiscard]] ChargedMemory allocate_apart(std::uint64_t bytes, std::string_view purpose);
  /// For users that let go of it without waiting for their work; `wait_for_users` is false if it
  /// cannot. The last small one is kept for the next of its size, since a GPU takes as long to
  /// allocate it as to gather rows into it.
  [[nodiscard]] Address allocate_for_loan(std::uint64_t bytes, std::string_view purpose,
                                          std::function<bool()> wait_for_users);
  /// Whether its work may be given this pointer. The CPU takes any.
  [[nodiscard]] virtual bool can_address(std::span<const std::byte> /*memory*/) const {
    return true;
  }
  /// Whether it is host memory that only upload() and download() reach.
  [[nodiscard]] virtual bool is_pageable(std::span<const std::byte> /*memory*/) const {
    return false;
  }
  virtual void fill(void* target, std::uint8_t value, std::uint64_t bytes) = 0;
  /// Both return once the host memory may be used again.
  virtual void upload(void* target, std::span<const std::byte> source) = 0;
  virtual void download(const void* source, std::span<std::byte> target) = 0;
  [[nodiscard]] virtual std::unique_ptr<Copier> make_copier() = 0;
  /// They share one stream, if there are streams.
  [[nodiscard]] virtual std::vector<std::unique_ptr<Copier>> make_copiers(unsigned count);

  /// For a large need, since the context's cache makes room for it.
  [[nodiscard]] Budget::Charge charge_host(std::uint64_t bytes, std::string_view purpose);
  /// On the processor's NUMA node, charged to the host budget.
  [[nodiscard]] PinnedMemory allocate_pinned(std::uint64_t bytes, std::string_view purpose);
  /// The same, but not attached yet, for a thread that may outlive the processor. It is all zeros.
  [[nodiscard]] std::shared_ptr<Mapping> allocate_to_pin(std::uint64_t bytes,
                                                         std::string_view purpose);
  /// The context keeps these from their first use. The path is `staged` or `p2p`.
  [[nodiscard]] BufferPool& buffer_pool(PoolKind kind);
  /// Whether it may set up a pool that no path needs, just for speed. Under a named host budget
  /// that could take the room of what is needed.
  [[nodiscard]] bool may_stage_freely() const { return is_gpu() && options_.host_memory == 0; }
  [[nodiscard]] Workers& workers();

  /// In the context's cache, of what was made on this processor with these options.
  [[nodiscard]] ContextCache::Found find_kept(const StoredArray& array, const std::string& kind,
                                              Extent part = {});
  void keep(const StoredArray& array, const std::string& kind,
            std::shared_ptr<const ContextCache::Item> item);
  [[nodiscard]] ContextCache::Pool pool_of_copies() const;
  [[nodiscard]] std::uint64_t limit_of(const ContextCache::Pool& pool) const;
  /// Shrinks the cache to what is left of the budgets. Taking an item from it needs no room, since
  /// that lowers both alike.
  void make_room();

  /// A cuFile to use in place of the installed one. It outlives the processor and its namespaces.
  void use_cufile(const CuFileDriver& driver) { cufile_ = &driver; }
  [[nodiscard]] const CuFileDriver* own_cufile() const { return cufile_; }

 protected:
  [[nodiscard]] virtual Address attach_once(const std::shared_ptr<Mapping>& mapping) = 0;
  /// Throws Errc::over_budget if the processor has too little.
  [[nodiscard]] virtual Address allocate_uncharged(std::uint64_t bytes,
                                                   std::string_view purpose) = 0;
  /// Of which the cache takes a tenth by default.
  [[nodiscard]] virtual std::uint64_t own_memory_bytes() const = 0;
  [[nodiscard]] ProcessorState& device_state() const { return *device_state_; }
  /// What a thread calls before it works for this processor. It may outlive the processor.
  [[nodiscard]] virtual std::function<void()> thread_set_up() const;

 private:
  struct Pools {
    /// The last one serves. Jobs may point at the others, and freeing one waits for the whole GPU.
    std::vector<std::shared_ptr<BufferPool>> used;
    std::string refusal;  ///< why this borrower tries to make no more
  };

  struct Spare {
    std::mutex mutex;  ///< guards the rest
    std::uint64_t bytes = 0;
    Address memory;
  };

  [[nodiscard]] ContextCache::Device own_memory() const;

  AccessOptions options_;
  int gpu_number_;
  Budget host_budget_;
  Counters counters_;
  const CuFileDriver* cufile_ = nullptr;
  std::shared_ptr<ProcessorState> device_state_;
  std::shared_ptr<ContextCache> cache_;
  std::map<PoolKind, Pools> pools_;  // guarded by the device state's mutex
  std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

}  // namespace pmgpu::detail
