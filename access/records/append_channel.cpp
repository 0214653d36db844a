#include "access/records/append_channel.hpp"

#include "base/text.hpp"

namespace pmgpu::detail {

AppendChannel::AppendChannel(Processor& processor, const std::string& name,
                             AppendService::Rows kind, std::uint64_t row_count,
                             std::uint64_t record_bytes, std::shared_ptr<LogWriter> writer)
    : processor_(processor),
      memory_(processor.allocate_to_pin((row_count * sizeof(std::uint64_t)) + record_bytes,
                                        "the records of " + quote(name) + " on their way")),
      address_(processor.attach(memory_)),
      state_(ring_state(processor, sizeof(appends::KernelState))),
      service_(std::make_shared<AppendService>(processor, name, kind, row_count, memory_,
                                               std::move(writer))),
      ring_(processor, service_, Pollers::threads),
      link_{.ring = ring_.link(),
            .state = reinterpret_cast<appends::KernelState*>(state_.get()),
            .rows = reinterpret_cast<std::uint64_t*>(address_.get()),
            .row_count = row_count,
            .memory = reinterpret_cast<std::uint64_t*>(address_.get()) + row_count} {}

AppendChannel::~AppendChannel() {
  try {
    settle([&] { ring_.wait_for_launches(); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only wait() tells of it
  }
}

void AppendChannel::settle(const std::function<void()>& wait_for_work) {
  std::uint64_t tickets = 0;
  ring_.settle([&] {
    wait_for_work();
    processor_.download(&link_.ring.kernel->tickets,
                        std::as_writable_bytes(std::span(&tickets, 1)));
  });
  service_->finish(tickets);
}

}  // namespace pmgpu::detail
