#include "access/processor/context_cache.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {
namespace {

struct CachesOfProcess {
  pid_t process = getpid();
  std::mutex mutex;  // guards the list
  std::vector<std::weak_ptr<ContextCache>> list;

  /// A forked child starts its own, since the parent's may be locked for good. None is destroyed.
  static CachesOfProcess& get() {
    static std::atomic<CachesOfProcess*> current{nullptr};
    CachesOfProcess* known = current;
    if (known != nullptr && known->process == getpid()) return *known;
    auto fresh = std::make_unique<CachesOfProcess>();
    return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  /// The newest first.
  std::vector<std::shared_ptr<ContextCache>> alive() {
    std::vector<std::shared_ptr<ContextCache>> caches;
    const std::scoped_lock guard(mutex);
    for (const auto& each : std::views::reverse(list)) {
      if (auto cache = each.lock()) caches.push_back(std::move(cache));
    }
    return caches;
  }
};

}  // namespace

std::shared_ptr<ContextCache> ContextCache::make() {
  auto cache = std::make_shared<ContextCache>();
  CachesOfProcess& all = CachesOfProcess::get();
  const std::scoped_lock guard(all.mutex);
  std::erase_if(all.list, [](const auto& each) { return each.expired(); });
  all.list.push_back(cache);
  return cache;
}

std::uint64_t ContextCache::idle_bytes_of_process(const Pool& pool) {
  std::uint64_t bytes = 0;
  for (const auto& cache : CachesOfProcess::get().alive()) bytes += cache->idle_bytes_in(pool);
  return bytes;
}

void ContextCache::trim_process(Device memory, std::uint64_t most_idle) {
  for (const auto& cache : CachesOfProcess::get().alive())
    most_idle -= cache->trim(memory, most_idle);
}

bool ContextCache::drop_of_process_if(const Choice& is_to_go) {
  bool any_went = false;
  for (const auto& cache : CachesOfProcess::get().alive()) any_went |= cache->drop_if(is_to_go);
  return any_went;
}

bool ContextCache::drop_idle_of_process() {
  return drop_of_process_if([](const Label&, const Entry& entry) { return entry.is_idle(); });
}

bool ContextCache::drop_idle_registrations_of_process() {
  return drop_of_process_if([](const Label& label, const Entry& entry) {
    return entry.is_idle() && label.processor && entry.item->pool.holds != Pool::Holds::copies;
  });
}

ContextCache::Key ContextCache::key_of(const StoredArray& array, const Label& label,
                                       std::uint64_t offset) {
  return {reinterpret_cast<std::uintptr_t>(array.store().get()), array.record().id, label, offset};
}

bool ContextCache::shows(const Entry& entry, const StoredArray& array) {
  // While the entry's store lives, no other has its address.
  return entry.is_reachable() && entry.revision == array.record().in_place.revision &&
         entry.array_bytes == array.record().bytes &&
         entry.data_offset == array.record().data_offset;
}

ContextCache::Entries::iterator ContextCache::drop(Entries::iterator entry, Dropped& dropped) {
  dropped.push_back(std::move(entry->second.item));
  return entries_.erase(entry);
}

ContextCache::Found ContextCache::find(const StoredArray& array, const Label& label, Extent part) {
  if (is_inherited() || !array.is_settled()) return {};
  const Key key = key_of(array, label, part.offset);
  const std::scoped_lock guard(mutex_);
  auto place = entries_.upper_bound(key);
  if (place == entries_.begin()) return {};
  auto& [found, entry] = *--place;
  if (found != key_of(array, label, found.offset) || !shows(entry, array) ||
      !entry.item->part.contains(part)) {
    return {};
  }
  entry.last_use = ++uses_;
  Found result{entry.item, array.store()->trust().covers(entry.item->read_at)};
  if (!result.is_trusted) entries_.erase(place);
  return result;
}

void ContextCache::keep(const StoredArray& array, const Label& label,
                        std::shared_ptr<const Item> item, std::uint64_t limit) {
  if (is_inherited() || !array.is_settled() || item->part.bytes == 0) return;
  // A map that is left would make the namespace look as if it were in use.
  array.store()->call_on_closing([] {
    drop_of_process_if([](const Label&, const Entry& entry) { return entry.store.expired(); });
  });
  const Key key = key_of(array, label, item->part.offset);
  const auto weigh = [&](const Item& other) {
    return other.pool == item->pool ? other.memory_bytes() : 0;
  };
  Dropped dropped;
  const std::scoped_lock guard(mutex_);
  std::uint64_t total = item->memory_bytes();
  for (auto place = entries_.begin(); place != entries_.end();) {
    const auto& [other, entry] = *place;
    const bool is_replaced =
        other.store == key.store && other.array_id == key.array_id &&
        (!shows(entry, array) ||
         (other.label == label && entry.item->part.overlap(item->part).bytes > 0));
    if (!is_replaced) total += weigh(*entry.item);
    place = is_replaced ? drop(place, dropped) : std::next(place);
  }
  if (total > limit && !evict(total - limit, weigh, dropped)) return;
  const auto one_each = [](const Item&) { return std::uint64_t{1}; };
  if (entries_.size() == kMostItems && !evict(1, one_each, dropped)) return;

  const ArrayRecord& record = array.record();
  std::weak_ptr<const void> keeper = array.store();
  if (!record.reservations.empty()) keeper = record.reservations.front();
  entries_.emplace(key, Entry{std::move(item), array.store(), std::move(keeper),
                              record.in_place.revision, record.bytes, record.data_offset, ++uses_});
}

bool ContextCache::evict(std::uint64_t amount,
                         const std::function<std::uint64_t(const Item&)>& weigh, Dropped& dropped) {
  std::vector<Entries::iterator> idle;
  std::uint64_t weight = 0;
  for (auto place = entries_.begin(); place != entries_.end(); ++place) {
    const std::uint64_t own = place->second.is_idle() ? weigh(*place->second.item) : 0;
    if (own > 0) idle.push_back(place);
    weight += own;
  }
  if (weight < amount) return false;
  std::ranges::sort(idle, {}, [](Entries::iterator place) { return place->second.last_use; });
  for (auto next = idle.begin(); amount > 0; ++next) {
    amount -= std::min(amount, weigh(*(*next)->second.item));
    drop(*next, dropped);
  }
  return true;
}

std::uint64_t ContextCache::idle_bytes_in(const Pool& pool) const {
  if (is_inherited()) return 0;
  const std::scoped_lock guard(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [key, entry] : entries_) {
    if (entry.item->pool == pool && entry.is_idle()) bytes += entry.item->memory_bytes();
  }
  return bytes;
}

std::uint64_t ContextCache::trim(Device memory, std::uint64_t most_idle) {
  if (is_inherited()) return 0;
  const auto weigh = [&](const Item& item) {
    return item.pool.memory == memory ? item.memory_bytes() : 0;
  };
  Dropped dropped;
  const std::scoped_lock guard(mutex_);
  std::uint64_t idle = 0;
  for (const auto& [key, entry] : entries_) idle += entry.is_idle() ? weigh(*entry.item) : 0;
  if (idle > most_idle) evict(idle - most_idle, weigh, dropped);
  for (const auto& item : dropped) idle -= std::min(idle, weigh(*item));
  return idle;
}

bool ContextCache::drop_if(const Choice& is_to_go) {
  if (is_inherited()) return false;
  Dropped dropped;
  const std::scoped_lock guard(mutex_);
  for (auto place = entries_.begin(); place != entries_.end();)
    place = is_to_go(place->first.label, place->second) ? drop(place, dropped) : std::next(place);
  return !dropped.empty();
}

void ContextCache::drop_unreachable() {
  drop_if([](const Label&, const Entry& entry) { return !entry.is_reachable(); });
}

void ContextCache::drop_unreachable(Device processor) {
  drop_if([&](const Label& label, const Entry& entry) {
    return label.processor == processor && !entry.is_reachable();
  });
}

void ContextCache::clear() {
  drop_if([](const Label&, const Entry&) { return true; });
}

}  // namespace pmgpu::detail
