#include "access/edited_map.hpp"

#include <algorithm>

#include "access/path_choice.hpp"
#include "access/transfer.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

/// A failure of the work, or a complaint of it, becomes the store's.
bool has_passed(const Fence& fence, Store& store, const PersistService* service) {
  bool passed = true;
  store.or_fail_for_good([&] { passed = !fence || fence(); });
  if (passed && service != nullptr) service->report_failure();
  return passed;
}

}  // namespace

EditedMap::EditedMap(std::shared_ptr<Processor> processor, const ElementType& type,
                     std::unique_ptr<EditHold> hold)
    : processor_(std::move(processor)), type_(type), hold_(std::move(hold)), edit_(hold_->edit()) {
  const TraceRange trace("map an edit");
  try {
    part_ = hold_->part(type, 0, std::nullopt);
    if (part_.end() > ring::kLargestArray) {
      fail(Errc::invalid_argument, "array {} can be mapped for editing only in its first {}",
           quote(name()), format_size(ring::kLargestArray));
    }
    path_ = choose_path(*processor_, {name(), edit_->array().medium(), Mode::write, Use::map},
                        [&](Path path) {
                          if (part_.bytes > 0) attached_ = attach_edit(*processor_, *edit_, path);
                        });
  } catch (...) {
    hold_->cancel();
    throw;
  }
}

// Detaching waits for kernels that still run, which may need the ring and must not outlast the
// hold.
EditedMap::~EditedMap() {
  attached_.address.reset();
  close_ring();
}

std::byte* EditedMap::data() const {
  return attached_.address ? attached_.at(part_.offset) : nullptr;
}

void EditedMap::open_ring() {
  const bool is_copy = !attached_.memory || attached_.memory->backing() == Backing::copy;
  const bool fence_only =
      !attached_.memory || (!is_copy && !edit_->store().medium().stores_need_flush());
  // A core flushes about a third of what the link carries. Writes want one queue, to share syncs.
  const unsigned queues = is_copy || fence_only ? 1 : std::clamp(thread_count() / 2, 1U, 8U);
  auto charge = processor_->host_budget().charge(queues * sizeof(ring::HostQueue),
                                                 "the persist ring of array " + quote(name()));
  using std::chrono::milliseconds;
  const milliseconds timeout = std::clamp(processor_->options().persist_timeout, milliseconds(1),
                                          milliseconds(1'000'000'000));
  const milliseconds patience =
      processor_->has_watchdog() ? std::min(timeout, milliseconds(1000)) : timeout;
  const auto service = std::make_shared<PersistService>(
      edit_->store().shared_from_this(), attached_.memory,
      PersistService::Settings{name(), queues, processor_->numa_node(), patience, timeout});
  edit_->store().listen_to(service);
  host_queues_ = processor_->attach(service->queues());
  kernel_queues_ = processor_->allocate(queues * sizeof(ring::KernelQueue), "a persist ring");
  processor_->fill(kernel_queues_.get(), 0, queues * sizeof(ring::KernelQueue));
  processor_->wait();
  link_ = {.host = reinterpret_cast<ring::HostQueue*>(host_queues_.get()),
           .kernel = reinterpret_cast<ring::KernelQueue*>(kernel_queues_.get()),
           .queues = queues,
           .fence_only = fence_only,
           .patience_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds(patience).count())};
  try {
    if (!fence_only) service->start();
  } catch (...) {
    service->stop();
    throw;
  }
  ring_charge_ = std::move(charge);
  service_ = service;
}

void EditedMap::close_ring() noexcept {
  leases_.clear();
  if (service_) service_->stop();
}

std::shared_ptr<PersistService> EditedMap::service() const {
  const std::scoped_lock guard(mutex_);
  return service_;
}

void EditedMap::launch(const std::function<void(const ring::Target&)>& give_work,
                       const std::function<Fence()>& mark) {
  settle([] {});
  Workers& workers = processor_->workers();
  std::unique_lock lock(mutex_);
  if (!service_) open_ring();
  while (!leases_.empty() && leases_.front()->done()) leases_.pop_front();
  auto lease = service_->lease();
  const ring::Target target{link_, part_.offset, part_.bytes / type_.bytes, type_.bytes};
  lock.unlock();

  // Work that was started before a failure needs the ring as well.
  std::exception_ptr failure;
  try {
    give_work(target);
  } catch (...) {
    failure = std::current_exception();
  }
  Fence work_done;
  try {
    edit_->store().or_fail_for_good([&] { work_done = mark(); });
  } catch (...) {
    lock.lock();
    endless_lease_ = std::move(lease);  // the service tells any kernel that runs of the failure
    throw;
  }
  auto job = workers.start_each(
      [this, service = service(), work_done, lease = std::move(lease)]() mutable {
        auto held = std::move(lease);
        const bool passed = has_passed(work_done, edit_->store(), service.get());
        if (!passed) lease = std::move(held);
        return passed;
      },
      0, nullptr);
  lock.lock();
  leases_.push_back(std::move(job));
  if (failure) std::rethrow_exception(failure);
}

void EditedMap::settle(const std::function<void()>& wait_for_work) const {
  Store& store = edit_->store();
  if (store.is_inherited()) store.require_sound();
  store.or_fail_for_good(wait_for_work);
  if (const auto own = service()) own->report_failure();
  store.require_sound();
}

void EditedMap::persist(Range elements) const {
  const TraceRange trace("persist");
  const std::uint64_t bytes = edit_->write_back(hold_->part(type_, elements.first, elements.count));
  processor_->counters().add(path_.path, Mode::write, bytes, {.requests = 1});
  edit_->store().sync();
}

Transfer EditedMap::start_persisting(Range elements, Fence stores_done) const {
  constexpr std::uint64_t kStepBytes = 16_MiB;
  const Extent part = hold_->part(type_, elements.first, elements.count);
  const std::uint64_t steps = std::max<std::uint64_t>(1, ceil_div(part.bytes, kStepBytes));
  // The transfer may outlive this map, so it borrows nothing from it.
  Fence after = [edit = edit_, own = service(), stores_done = std::move(stores_done)] {
    return has_passed(stores_done, edit->store(), own.get());
  };
  const auto step = [=, edit = edit_, path = path_.path, &counters = processor_->counters(),
                     left =
                         std::make_shared<std::atomic<std::uint64_t>>(steps)](std::uint64_t index) {
    const TraceRange trace("persist");
    const Extent share = part.overlap({part.offset + (index * kStepBytes), kStepBytes});
    counters.add(path, Mode::write, edit->write_back(share), {.requests = 1});
    if (--*left == 0) edit->store().sync();
  };
  return transfer_of(processor_, path_,
                     processor_->workers().start_each(std::move(after), steps, step));
}

void EditedMap::close() {
  const TraceRange trace("close an edit");
  close_ring();
  hold_->close();
}

}  // namespace pmgpu::detail
