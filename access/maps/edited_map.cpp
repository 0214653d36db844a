#include "access/maps/edited_map.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "access/services/persist_service.hpp"
#include "access/transfer/transfer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {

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
  const bool is_copy = !attached_.memory || attached_.memory->writes_blocks();
  const bool fence_only =
      !attached_.memory || (!is_copy && !edit_->array().medium().stores_need_flush());
  // A core flushes about a third of what the link carries. Writes want one queue, to share syncs.
  const unsigned queues = is_copy || fence_only ? 1 : std::clamp(thread_count() / 2, 1U, 8U);
  const auto service = std::make_shared<PersistService>(
      *processor_, edit_->store().shared_from_this(), attached_.memory, name(), queues);
  edit_->store().listen_to(service);
  ring_ = std::make_unique<KernelRing>(*processor_, service,
                                       fence_only ? Pollers::none : Pollers::threads);
}

void EditedMap::close_ring() noexcept {
  if (ring_) ring_->close();
}

std::shared_ptr<RingService> EditedMap::service() const {
  const std::scoped_lock guard(mutex_);
  return ring_ ? ring_->service() : nullptr;
}

void EditedMap::launch(const std::function<void(const ring::Target&)>& give_work,
                       const std::function<Fence()>& mark) {
  settle([] {});
  std::unique_lock lock(mutex_);
  if (!ring_) open_ring();
  lock.unlock();
  ring_->launch(
      [&] { give_work({ring_->link(), part_.offset, part_.bytes / type_.bytes, type_.bytes}); },
      mark);
}

void EditedMap::settle(const std::function<void()>& wait_for_work) const {
  Store& store = edit_->store();
  if (store.is_inherited()) store.require_sound();
  store.or_fail_for_good(wait_for_work);
  if (const auto own = service()) own->collect_fault();
  store.require_sound();
}

void EditedMap::persist(Range elements) const {
  const TraceRange trace("persist");
  const std::uint64_t bytes = edit_->write_back(hold_->part(type_, elements.first, elements.count));
  processor_->counters().add(path_.path, Mode::write, bytes, {.requests = 1});
  edit_->sync();
}

Transfer EditedMap::start_persisting(Range elements, Fence stores_done) const {
  constexpr std::uint64_t kStepBytes = 16_MiB;
  const Extent part = hold_->part(type_, elements.first, elements.count);
  const std::uint64_t steps = std::max<std::uint64_t>(1, ceil_div(part.bytes, kStepBytes));
  // The transfer may outlive this map, so it borrows nothing from it.
  Fence after = [edit = edit_, own = service(), stores_done = std::move(stores_done)] {
    bool passed = true;
    edit->store().or_fail_for_good([&] { passed = !stores_done || stores_done(); });
    if (passed && own) own->collect_fault();
    return passed;
  };
  const auto step = [=, edit = edit_, path = path_.path, &counters = processor_->counters(),
                     left =
                         std::make_shared<std::atomic<std::uint64_t>>(steps)](std::uint64_t index) {
    const TraceRange trace("persist");
    const Extent share = part.overlap({part.offset + (index * kStepBytes), kStepBytes});
    counters.add(path, Mode::write, edit->write_back(share), {.requests = 1});
    if (--*left == 0) edit->sync();
  };
  return transfer_of(processor_, path_,
                     processor_->workers().start_each(std::move(after), steps, step));
}

void EditedMap::close() {
  const TraceRange trace("close an edit");
  close_ring();
  detach_during(std::move(attached_.address), part_.bytes, [&] { hold_->close(); });
}

}  // namespace pmgpu::detail
