#include "store/fail_stop_medium.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

void FailStop::fail_for_good(const Error& error) noexcept {
  std::call_once(failing_, [&] {
    cause_ = error;
    failed_ = true;
  });
}

Medium& FailStopMedium::medium() const {
  if (is_inherited()) {
    fail(Errc::invalid_argument, "{} was opened before this process forked; open it again here",
         quote(name()));
  }
  return *medium_;
}

void FailStopMedium::listen_to(std::weak_ptr<const FailureSource> source) {
  const std::scoped_lock guard(listening_);
  std::erase_if(sources_, [](const auto& other) { return other.expired(); });
  sources_.push_back(std::move(source));
}

void FailStopMedium::require_sound() const {
  static_cast<void>(medium());
  if (const Error* const error = cause()) throw Error(*error);
}

void FailStopMedium::require_writable() const {
  static_cast<void>(medium());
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

void FailStopMedium::sync() {
  // The kernel tells only one of two concurrent syncs that a page was lost.
  std::unique_lock one_at_a_time(syncing_, std::defer_lock);
  const MediumKind kind = medium_->kind();
  do {
    require_sound();  // the sync before may be stuck
  } while (kind != MediumKind::memory && kind != MediumKind::devdax &&
           !one_at_a_time.try_lock_until(std::chrono::system_clock::now() + kLookForFailure));
  require_sound();
  or_fail_for_good([&] { medium_->sync(); });
}

}  // namespace pmgpu::detail
