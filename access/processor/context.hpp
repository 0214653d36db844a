#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <pmgpu/context.hpp>
#include <pmgpu/medium.hpp>

#include "access/processor/context_cache.hpp"
#include "base/budget.hpp"

namespace pmgpu::detail {

class BufferPool;
class Workers;
struct OpenGpu;

/// The speed that a pool is shaped for. Writes all take the first.
enum class Feed : bool { disk, memory };

struct PoolKind {
  Path path{};
  Mode direction{};
  Feed feed = Feed::disk;

  auto operator<=>(const PoolKind&) const = default;
};

/// What a context keeps for the CPU or for one GPU. Each part is made by the first processor that
/// needs it.
struct ProcessorState {
  std::mutex mutex;  ///< guards the rest
  std::map<PoolKind, std::shared_ptr<BufferPool>> newest_pools;
  std::shared_ptr<Workers> workers;
  std::shared_ptr<OpenGpu> gpu;
};

/// What the copies of a Context share. Any thread may call it.
class ContextState {
 public:
  explicit ContextState(const AccessOptions& options);

  /// Whether a call of this process with these options can share it.
  [[nodiscard]] bool serves(const AccessOptions& options) const;
  [[nodiscard]] const std::shared_ptr<ContextCache>& cache() const { return cache_; }
  /// No number stands for the CPU.
  [[nodiscard]] std::shared_ptr<ProcessorState> device(std::optional<int> gpu);
  /// For one borrower. Unless the budget is named, it is half of what is available now, which
  /// leaves out what others hold, and of what the caches can give up.
  [[nodiscard]] Budget open_host_account() const;
  void release();

 private:
  pid_t process_;
  std::uint64_t gpu_memory_;
  std::optional<std::uint64_t> cache_limit_;
  Budget host_budget_;
  std::shared_ptr<ContextCache> cache_ = ContextCache::make();
  std::mutex mutex_;  // guards the rest
  std::map<std::optional<int>, std::shared_ptr<ProcessorState>> devices_;
};

/// For a writer, which fills it: of `limit`, or if that is 0 an account in the context's budget,
/// for which the context gives up the host memory that it keeps. With neither it is half of what is
/// available now.
Budget make_host_budget(std::uint64_t limit, const std::optional<Context>& context);

}  // namespace pmgpu::detail
