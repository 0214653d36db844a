#include "store/fail_stop.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

void FailStop::fail_for_good(const Error& error) noexcept {
  std::call_once(failing_, [&] {
    cause_ = error;
    failed_ = true;
  });
}

void FailStopDevices::require_own_process() const {
  if (!is_inherited()) return;
  fail(Errc::invalid_argument, "{} was opened before this process forked; open it again here",
       quote(name()));
}

DeviceSet& FailStopDevices::devices() const {
  require_own_process();
  return *devices_;
}

void FailStopDevices::listen_to(std::weak_ptr<const FailureSource> source) {
  const std::scoped_lock guard(listening_);
  std::erase_if(sources_, [](const auto& other) { return other.expired(); });
  sources_.push_back(std::move(source));
}

void FailStopDevices::require_sound() const {
  require_own_process();
  if (const Error* const error = cause()) throw Error(*error);
}

void FailStopDevices::require_writable() const {
  require_own_process();
  if (mode_ == Mode::read) {
    fail(Errc::read_only, "{} is open for reading; open it with Mode::write to change it",
         quote(name()));
  }
  std::unique_lock lock(listening_);
  const auto sources = sources_;
  lock.unlock();
  for (const auto& source : sources) {
    if (const auto alive = source.lock()) alive->report_failure();
  }
  const Error* const error = cause();
  if (error == nullptr) return;
  fail(Errc::read_only, "{} is read-only since an earlier failure ({}); close and reopen it",
       quote(name()), error->what());
}

void FailStopDevices::sync_one(unsigned device) {
  Medium& medium = devices_->own(device);
  // The kernel tells only one of two concurrent syncs that a page was lost.
  std::unique_lock one_at_a_time(devices_->syncing(device), std::defer_lock);
  const MediumKind kind = medium.kind();
  do {
    require_sound();  // the sync before may be stuck
  } while (kind != MediumKind::memory && kind != MediumKind::devdax &&
           !one_at_a_time.try_lock_until(std::chrono::system_clock::now() + kLookForFailure));
  require_sound();
  or_fail_for_good([&] { medium.sync(); });
}

void FailStopDevices::sync(DeviceMask devices) {
  require_sound();
  DeviceMask disks;
  for (const unsigned device : devices & devices_->present())
    devices_->own(device).is_on_disk() ? void(disks |= DeviceMask::of(device)) : sync_one(device);
  if (disks.count() == 1) sync_one(disks.first());
  if (disks.count() <= 1) return;
  const Interruptible paused(nullptr);
  const std::vector<unsigned> numbers = devices_->fastest_first(disks);
  parallel_for(numbers.size(), 1,
               [&](std::uint64_t index, std::uint64_t) { sync_one(numbers[index]); });
}

}  // namespace pmgpu::detail
