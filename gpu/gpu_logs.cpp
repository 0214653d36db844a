#include <pmgpu/log.cuh>

#include "access/records/kernel_logs.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/served_streams.hpp"

namespace pmgpu {

using namespace detail;

LogAppender::LogAppender(const Gpu& gpu, const Log& log, const LogBufferOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<KernelAppender>(gpu.processor(), log, options.buffer_bytes)) {}

LogAppender::LogAppender(LogAppender&&) noexcept = default;
LogAppender& LogAppender::operator=(LogAppender&&) noexcept = default;
LogAppender::~LogAppender() = default;

void LogAppender::launch(cudaStream_t stream, const std::function<void(AppendRef)>& use) const {
  launch_served(device_, stream, state_or_fail(state_, "appender"),
                [&](const appends::Link& link) { use(AppendRef(link)); });
}

void LogAppender::wait(cudaStream_t stream) const {
  wait_served(device_, stream, state_or_fail(state_, "appender"));
}

LogFollower::LogFollower(const Gpu& gpu, const Log& log, std::uint64_t first,
                         const LogBufferOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<KernelFollower>(gpu.processor(), log, first, options.buffer_bytes)) {}

LogFollower::LogFollower(LogFollower&&) noexcept = default;
LogFollower& LogFollower::operator=(LogFollower&&) noexcept = default;
LogFollower::~LogFollower() = default;

void LogFollower::launch(cudaStream_t stream, const std::function<void(FollowRef)>& use) const {
  launch_served(device_, stream, state_or_fail(state_, "follower"),
                [&](const follows::Link& link) { use(FollowRef(link)); });
}

std::uint64_t LogFollower::wait(cudaStream_t stream) const {
  wait_served(device_, stream, state_or_fail(state_, "follower"));
  return state_->next();
}

}  // namespace pmgpu
