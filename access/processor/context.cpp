#include "access/processor/context.hpp"

#include <unistd.h>

#include "base/os/host_memory.hpp"

namespace pmgpu {

Context::Context(RunOptions options) : RunOptions(std::move(options)) {
  if (!shared || !shared->serves(access)) shared = std::make_shared<detail::ContextState>(access);
}

void Context::release() const {
  if (shared && shared->serves(access)) shared->release();
}

namespace detail {

ContextState::ContextState(const AccessOptions& options)
    : process_(getpid()),
      gpu_memory_(options.gpu_memory),
      cache_limit_(options.cache),
      host_budget_("host", options.host_memory) {}

bool ContextState::serves(const AccessOptions& options) const {
  return getpid() == process_ && options.gpu_memory == gpu_memory_ &&
         options.host_memory == host_budget_.limit() && options.cache == cache_limit_;
}

std::shared_ptr<ProcessorState> ContextState::device(std::optional<int> gpu) {
  const std::scoped_lock guard(mutex_);
  std::shared_ptr<ProcessorState>& state = devices_[gpu];
  if (!state) state = std::make_shared<ProcessorState>();
  return state;
}

Budget ContextState::open_host_account() const {
  if (host_budget_.limit() != 0) return host_budget_.open_account(host_budget_.limit());
  const std::uint64_t kept =
      ContextCache::idle_bytes_of_process({ContextCache::Pool::Holds::copies, {}});
  return Budget::of_free_memory("host", (available_host_memory() + kept) / 2);
}

void ContextState::release() {
  cache_->clear();
  std::unique_lock lock(mutex_);
  const auto devices = devices_;
  lock.unlock();
  for (const auto& [gpu, state] : devices) {
    // They end outside the lock, since that waits for the GPU.
    decltype(state->newest_pools) pools;
    const std::scoped_lock guard(state->mutex);
    pools.swap(state->newest_pools);
  }
}

Budget make_host_budget(std::uint64_t limit, const std::optional<Context>& context) {
  if (limit != 0) return {"host", limit};
  if (context && context->access.host_memory != 0) {
    const RunOptions& options = *context;
    const auto shared = Context(options).shared;
    shared->cache()->trim({}, 0);
    return shared->open_host_account();
  }
  // Linux counts a file's pages as available even while a GPU pins them.
  const std::uint64_t available = available_host_memory();
  const std::uint64_t pinned =
      ContextCache::idle_bytes_of_process({ContextCache::Pool::Holds::file_pages, {}});
  return Budget::of_free_memory("host", (available - std::min(pinned, available / 2)) / 2);
}

}  // namespace detail
}  // namespace pmgpu
