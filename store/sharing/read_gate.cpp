#include "store/sharing/read_gate.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <thread>

#include "base/stopwatch.hpp"

namespace pmgpu::detail {
namespace {

constexpr double kEditPatienceSeconds = 1;
constexpr double kMapPatienceSeconds = 1;
constexpr double kLongestTurnSeconds = 4;

/// The holds of this process that yield.
class YieldingHolds {
 public:
  struct Entry {
    Uuid uuid;
    std::uint64_t array_id;
    std::thread::id thread;
    ViewLocks::Token flag;
  };

  static YieldingHolds& instance() {
    // Never destroyed: a hold in a static variable may outlive it.
    static auto* const kInstance = new YieldingHolds;
    return *kInstance;
  }

  ReadHold add(Entry entry) {
    const std::scoped_lock guard(mutex_);
    const auto place = entries_.insert(entries_.end(), std::move(entry));
    return {&*place, [this, place](const void*) {
              std::list<Entry> ending;
              const std::scoped_lock erasing(mutex_);
              ending.splice(ending.end(), entries_, place);
            }};
  }

  void end_for_this_thread(const Uuid& uuid, std::uint64_t array_id) {
    std::vector<ViewLocks::Token> ending;
    const std::scoped_lock guard(mutex_);
    for (Entry& entry : entries_) {
      if (entry.thread == std::this_thread::get_id() && entry.uuid == uuid &&
          entry.array_id == array_id)
        ending.push_back(std::move(entry.flag));
    }
  }

 private:
  YieldingHolds() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;  // no flag ends under it, since that takes other locks
  std::list<Entry> entries_;
};

/// For an eighth of the time that has been waited, so that little of it is lost.
void doze(const Stopwatch& waiting) {
  poll_interruption();
  std::this_thread::sleep_for(
      std::chrono::duration<double>(std::clamp(waiting.seconds() / 8, 20e-6, 10e-3)));
}

/// Until the result ends.
std::shared_ptr<const void> raise_flags(const RangeLocks& locks, Extent (*flag)(std::uint64_t),
                                        const std::vector<std::uint64_t>& ids) {
  std::shared_ptr<const void> raised(&locks, [&locks, flag, ids](const void*) {
    for (const std::uint64_t id : ids) locks.unlock(flag(id));
  });
  // Nobody takes a flag exclusively, so it is never refused.
  for (const std::uint64_t id : ids) static_cast<void>(locks.try_lock(flag(id), Mode::read));
  return raised;
}

}  // namespace

void wait_while(const std::function<bool()>& condition, double most_seconds) {
  for (const Stopwatch waiting; condition() && waiting.seconds() < most_seconds;) doze(waiting);
}

std::shared_ptr<const void> delay_new_reads(Store& store, const std::vector<std::uint64_t>& ids) {
  return raise_flags(store.locks(), changing_flag, ids);
}

bool is_edited_elsewhere(Store& store, std::uint64_t array_id) {
  return store.mode() == Mode::read && store.locks().held_by_others(use_lock(array_id), Mode::read);
}

ReadHold hold_off_changes(Store& store, std::uint64_t array_id, Yield yield) {
  const auto locks = store.view_locks();
  wait_while([&] { return locks->is_raised(waiting_flag(array_id)); }, kLongestTurnSeconds);
  ReadHold hold = locks->raise(reading_flag(array_id));
  if (yield != Yield::never) {
    hold = YieldingHolds::instance().add(
        {store.uuid(), array_id, std::this_thread::get_id(), std::move(hold)});
  }
  wait_while([&] { return locks->is_raised(changing_flag(array_id)); });

  const auto is_edited = [&] { return is_edited_elsewhere(store, array_id); };
  if (is_edited() && !store.revisions().is_in_long_edit(array_id)) {
    wait_while(is_edited, kEditPatienceSeconds);
    if (is_edited()) store.revisions().note_long_edit(array_id);
  }
  return hold;
}

// Reads that overlap would keep the writer out for ever, so it asks new ones to wait. But an old
// one may depend on a new one, so it asks only in turns, which grow until they outlast the reads.
ChangeGate pass_gate(Store& store, const std::function<std::vector<std::uint64_t>()>& find_ids) {
  const RangeLocks& locks = store.locks();
  std::shared_ptr<const void> asking;
  double last_read = 0;
  double turn_start = 0;
  double turn_seconds = 0.1;
  for (const Stopwatch waiting;; doze(waiting)) {
    Writer writer(store);
    const std::vector<std::uint64_t> ids = find_ids();
    for (const std::uint64_t id : ids)
      YieldingHolds::instance().end_for_this_thread(store.uuid(), id);
    auto flags = raise_flags(locks, changing_flag, ids);
    const double now = waiting.seconds();
    const auto is_read = [&](std::uint64_t id) {
      return locks.held_by_others(reading_flag(id)).has_value();
    };
    // A map may last for ever, but most are gone in a moment. One that stays refuses the change.
    const auto is_mapped_elsewhere = [&](std::uint64_t id) {
      return locks.held_by_others(use_lock(id)) && !store.view_locks()->holds(use_lock(id));
    };
    if (std::ranges::any_of(ids, is_read)) {
      last_read = now;
    } else if (now > last_read + kMapPatienceSeconds ||
               std::ranges::none_of(ids, is_mapped_elsewhere)) {
      return {std::move(writer), std::move(flags)};
    }
    if (!asking && now >= turn_start) {
      turn_start = now;
      asking = raise_flags(locks, waiting_flag, ids);
    } else if (asking && now >= turn_start + turn_seconds) {
      asking.reset();
      turn_start = now + (3 * turn_seconds);
      turn_seconds = std::min(2 * turn_seconds, kLongestTurnSeconds);
    }
  }
}

}  // namespace pmgpu::detail
