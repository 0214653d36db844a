#include "access/records/kernel_logs.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "store/handles.hpp"
#include "store/logs/open_log.hpp"

namespace pmgpu::detail {
namespace {

std::uint64_t buffer_size(const Processor& processor, std::uint64_t named, std::uint64_t usual) {
  const Budget& host = processor.host_budget();
  host.require(named, "a log's buffer");
  return std::bit_ceil(std::max<std::uint64_t>(
      named != 0 ? named : std::min(usual, std::bit_floor(host.limit() / 8)), 4_KiB));
}

}  // namespace

KernelAppender::KernelAppender(std::shared_ptr<Processor> processor, const Log& log,
                               std::uint64_t buffer_bytes)
    : processor_(std::move(processor)), name_(log.name()) {
  const std::shared_ptr<OpenLog>& open = Handles::state(log);
  open->store->require_writable();
  const std::uint64_t bytes = buffer_size(*processor_, buffer_bytes, 256_MiB);
  channel_ = std::make_unique<AppendChannel>(*processor_, name_, AppendService::Rows::of_log,
                                             bytes / ring::kLineBytes, bytes,
                                             std::shared_ptr<LogWriter>(open, &open->writer));
}

void KernelAppender::launch(const std::function<void(const appends::Link&)>& give_work,
                            const std::function<Fence()>& mark) {
  channel_->ring().service()->require_sound();
  channel_->ring().launch([&] { give_work(channel_->link()); }, mark);
}

KernelFollower::KernelFollower(std::shared_ptr<Processor> processor, const Log& log,
                               std::uint64_t first, std::uint64_t buffer_bytes)
    : processor_(std::move(processor)),
      name_(log.name()),
      memory_(processor_->allocate_to_pin(
          sizeof(follows::HostState) + buffer_size(*processor_, buffer_bytes, 16_MiB),
          "following log " + quote(name_))),
      address_(processor_->attach(memory_)),
      state_(ring_state(*processor_, sizeof(follows::KernelState))),
      service_(std::make_shared<FollowService>(*processor_, log, first, memory_)),
      ring_(*processor_, service_, Pollers::threads),
      link_{.ring = ring_.link(),
            .host = reinterpret_cast<follows::HostState*>(address_.get()),
            .state = reinterpret_cast<follows::KernelState*>(state_.get()),
            .memory = reinterpret_cast<unsigned char*>(address_.get()) + sizeof(follows::HostState),
            .first = first} {
  static_cast<void>(log.read(first, 1));  // it throws for a number that the log does not have
}

void KernelFollower::launch(const std::function<void(const follows::Link&)>& give_work,
                            const std::function<Fence()>& mark) {
  // The thread reads ahead, and kernels still get what lies before its failure.
  service_->require_own_process();
  service_->look_for_end();
  ring_.launch([&] { give_work(link_); }, mark);
}

std::uint64_t KernelFollower::next() const {
  std::uint64_t taken = 0;
  processor_->download(&link_.state->taken, std::as_writable_bytes(std::span(&taken, 1)));
  return link_.first + taken;
}

}  // namespace pmgpu::detail
