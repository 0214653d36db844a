#include "access/processor/context.hpp"

#include <unistd.h>

#include "access/processor/host_memory.hpp"

namespace pmgpu {

Context::Context(RunOptions options) : RunOptions(std::move(options)) {
  if (!shared || !shared->serves(access)) shared = std::make_shared<detail::ContextState>(access);
}

namespace detail {

ContextState::ContextState(const AccessOptions& options)
    : process_(getpid()),
      gpu_memory_(options.gpu_memory),
      host_budget_("host", options.host_memory) {}

bool ContextState::serves(const AccessOptions& options) const {
  return getpid() == process_ && options.gpu_memory == gpu_memory_ &&
         options.host_memory == host_budget_.limit();
}

std::shared_ptr<DeviceState> ContextState::device(std::optional<int> gpu) {
  const std::scoped_lock guard(mutex_);
  std::shared_ptr<DeviceState>& state = devices_[gpu];
  if (!state) state = std::make_shared<DeviceState>();
  return state;
}

Budget make_host_budget(std::uint64_t limit, const std::optional<Context>& context) {
  if (limit == 0 && context && context->access.host_memory != 0) {
    const RunOptions& options = *context;
    return Context(options).shared->host_budget().open_account(options.access.host_memory);
  }
  return {"host", limit != 0 ? limit : available_host_memory() / 2};
}

}  // namespace detail
}  // namespace pmgpu
