#include "store/keyed/cleaner.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <queue>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu::detail {
namespace {

/// Each round looks at every key, so it frees this share of the capacity where it can.
constexpr std::uint64_t kRoundsToACapacity = 32;

std::uint64_t stored_bytes_in(const ObjectRecord& object) {
  std::uint64_t bytes = 0;
  for (const auto& [member, array] : object.arrays) bytes += array.stored_bytes();
  return bytes;
}

}  // namespace

std::uint64_t Cleaner::footprint(std::uint64_t bytes, std::uint64_t longest_segment) const {
  // Its two arrays have the most parity if they are equally long.
  const auto of_one = [&](std::uint64_t part) {
    return part == 0 ? 0 : 2 * stored_array_bytes(*writer_.store(), ceil_div(part, 2));
  };
  return (bytes / longest_segment * of_one(longest_segment)) + of_one(bytes % longest_segment);
}

double Cleaner::overhead(const Usage& usage) const {
  return static_cast<double>(footprint(usage.longest_segment, usage.longest_segment)) /
         static_cast<double>(usage.longest_segment);
}

Cleaner::Usage Cleaner::measure(const Demand& demand) {
  const KeyedReader::Look now = reader_.look();
  const LogLayout& layout = now.version.layout;
  const std::uint64_t keys = now.index.table().size();
  Usage usage{
      .settings = KeyedSettings::of(name_, *now.view.object),
      .longest_segment = layout.longest_segment,
      .longest_slab = std::bit_floor(std::min(kLongestSlab, layout.longest_segment)),
      .stored = stored_bytes_in(*now.view.object),
      .index = stored_array_bytes(*writer_.store(),
                                  (keys + demand.records.size() + demand.more) * sizeof(KeyEntry)),
      .has_old_index = now.version.end() - layout.first > std::max<std::uint64_t>(keys / 2, 4096)};
  usage.needed = usage.stored + usage.index + usage.longest_slab +
                 (2 * footprint(usage.longest_segment, usage.longest_segment));
  usage.demanded = stored_bytes_of(*writer_.store(), demand.records, usage.longest_segment) +
                   footprint(demand.more * room_for(demand.bytes_each), usage.longest_segment);
  usage.needed += usage.demanded + writer_.store()->room_grants().total(reader_.id());
  const std::uint64_t live = footprint(now.index.live_bytes(), usage.longest_segment);
  usage.garbage = usage.stored - std::min(usage.stored, live);
  usage.is_wasteful = usage.stored > (2 * live) + (2 * usage.index) + (4 * usage.longest_slab);
  return usage;
}

Cleaner::Usage Cleaner::tidy(Usage usage, const Demand& demand) {
  if (usage.excess() == 0 && !usage.is_wasteful && !usage.has_old_index) return usage;
  // With no slab, nothing changes it but this thread.
  settle_log(writer_, name_);
  if (usage.has_old_index) save_index();
  do {
    usage = measure(demand);
  } while ((usage.excess() > 0 || usage.is_wasteful) && clean(usage));
  return usage;
}

Cleaner::Usage Cleaner::free_up(Usage usage, const Demand& demand) {
  const std::uint64_t slack = usage.settings.capacity / kRoundsToACapacity;
  const bool is_cache = usage.settings.is_cache;
  // Cleaning first would copy values that are about to go.
  if (is_cache && usage.excess() > usage.garbage) {
    settle_log(writer_, name_);
    evict(usage.excess() - usage.garbage + slack, usage);
    usage = measure(demand);
  }
  usage = tidy(usage, demand);
  while (is_cache && usage.excess() > 0 && evict(std::max(usage.excess() / 2, slack), usage))
    usage = tidy(measure(demand), demand);
  return usage;
}

Cleaner::Grant Cleaner::grant(std::uint64_t records, std::uint64_t bytes_each) {
  // A cache must not give up most of its values for what may never come.
  if (const KeyedSettings settings = reader_.settings(); settings.is_cache)
    records = std::min(records, settings.capacity / 4 / bytes_each);
  const Demand demand{.more = records, .bytes_each = bytes_each};
  const Usage usage = free_up(measure(demand), demand);
  const std::uint64_t each = ceil_div(usage.demanded, records) + sizeof(KeyEntry);
  records -= std::min(records, ceil_div(usage.excess(), each));
  return {records, records * each, records > 0 ? usage.longest_slab : 0};
}

std::uint64_t Cleaner::make_room(std::span<const NewRecord> records) {
  Usage usage = measure({records});
  const std::uint64_t capacity = usage.settings.capacity;
  // A cache must not give up its values in vain. An empty store may still have a short segment.
  const std::uint64_t least =
      usage.needed - usage.stored - usage.index + 64_KiB +
      stored_array_bytes(*writer_.store(), records.size() * sizeof(KeyEntry));
  if (usage.excess() > 0 && least > capacity) {
    fail(Errc::no_space, "{} has a capacity of {}, and these values alone need {}", quote(name_),
         format_size(capacity), format_size(least));
  }
  usage = free_up(usage, {records});
  if (usage.excess() > 0) {
    fail(Errc::no_space,
         "{} is full: it would need {} of its capacity of {}; erase keys, or raise that",
         quote(name_), format_size(usage.needed), format_size(capacity));
  }
  return usage.longest_slab;
}

std::uint64_t Cleaner::make_room_to_erase() {
  // Each round of cleaning looks at every key, and a full store may take many erasures in a row.
  Usage usage = measure({});
  if (usage.excess() == 0) usage = tidy(usage, {});
  return usage.excess() > 0 ? 0 : usage.longest_slab;
}

bool Cleaner::drop(const std::set<std::string>& members) {
  std::vector<Victim> victims;
  for (const Segment& segment :
       LogLayout(name_, *writer_.store()->catalog()->object(name_)).segments) {
    if (members.contains(segment.data_member()) || members.contains(segment.index_member()))
      victims.push_back({segment, UINT64_MAX});
  }
  if (victims.empty()) return false;
  list_live_records(victims);
  save_index();
  for (const Victim& victim : victims) replace({&victim, 1}, measure({}).longest_segment);
  return unreadable_.size() < victims.size();
}

void Cleaner::save_index() {
  const KeyedReader::Look now = reader_.look();
  LogChange change(writer_, name_);
  now.index.save(now.version.log, change.object());
  change.commit();
}

std::vector<Cleaner::Victim> Cleaner::choose_victims(const Usage& usage) {
  const KeyedReader::Look now = reader_.look();
  const LogLayout& layout = now.version.layout;
  std::vector<Victim> all;
  all.reserve(layout.segments.size());
  for (const Segment& segment : layout.segments)
    all.push_back({segment, stored_segment_bytes(*writer_.store(), segment)});
  for (const KeyEntry& entry : now.index.table().entries()) {
    const Segment& segment = layout.segment_of(name_, entry.number);
    all[&segment - layout.segments.data()].live += room_for(entry.bytes);
  }

  // Copying must free an eighth, so that it costs seven times the puts at most.
  const double per_byte = overhead(usage);
  std::vector<Victim*> best;
  std::uint64_t unindexed_gain = 0;
  for (Victim& victim : all) {
    const auto cost = static_cast<std::uint64_t>(static_cast<double>(victim.live) * per_byte);
    if (cost > victim.stored / 8 * 7 || unreadable_.contains(victim.segment.first)) continue;
    best.push_back(&victim);
    if (victim.segment.end() > layout.first) unindexed_gain += victim.stored - cost;
    victim.gain = victim.stored - cost;
  }
  // A segment goes only once the saved index covers it, or the values that it has erased would come
  // back.
  if (unindexed_gain < usage.index / 4)
    std::erase_if(best, [&](const Victim* victim) { return victim->segment.end() > layout.first; });
  std::ranges::stable_sort(best, {}, [](const Victim* victim) {
    return static_cast<double>(victim->live) / static_cast<double>(victim->stored);
  });
  std::uint64_t wanted = usage.is_wasteful
                             ? usage.stored / 2
                             : usage.excess() + (usage.settings.capacity / kRoundsToACapacity);
  std::vector<Victim> chosen;
  std::uint64_t gain = 0;
  for (const Victim* const victim : best) {
    if (gain < wanted || victim->live == 0) chosen.push_back(*victim);
    gain += victim->gain;
    // Nothing is copied if that is not needed yet.
    if (victim->live == 0 && !usage.is_wasteful && gain >= usage.excess()) wanted = 0;
  }
  return chosen;
}

void Cleaner::list_live_records(std::vector<Victim>& victims) {
  std::map<std::uint64_t, Victim*> by_end;
  for (Victim& victim : victims) by_end[victim.segment.end()] = &victim;
  const KeyedReader::Look now = reader_.look();
  for (const KeyEntry& entry : now.index.table().entries()) {
    const auto found = by_end.upper_bound(entry.number);
    if (found != by_end.end() && found->second->segment.first <= entry.number)
      found->second->numbers.push_back(entry.number);
  }
  for (Victim& victim : victims) std::ranges::sort(victim.numbers);
}

bool Cleaner::clean(const Usage& usage) {
  std::vector<Victim> victims = choose_victims(usage);
  if (victims.empty()) return false;
  list_live_records(victims);
  const auto is_unindexed = [first = reader_.look().version.layout.first](const Victim& victim) {
    return victim.segment.end() > first;
  };
  if (std::ranges::any_of(victims, is_unindexed)) save_index();
  const std::uint64_t before = measure({}).stored;
  const std::size_t unreadable = unreadable_.size();
  for (std::span rest(victims); !rest.empty();) {
    // Those with nothing to copy go alone, which takes no room.
    std::size_t count = 1;
    for (std::uint64_t live = rest[0].live; count < rest.size(); ++count) {
      live += rest[count].live;
      if (live > (rest[0].live == 0 ? 0 : usage.longest_segment)) break;
    }
    replace(rest.first(count), usage.longest_segment);
    rest = rest.subspan(count);
  }
  return measure({}).stored < before || unreadable_.size() > unreadable;
}

void Cleaner::replace(std::span<const Victim> victims, std::uint64_t longest_segment) {
  LogChange change(writer_, name_);
  RecordBuffer live;
  std::uint64_t freed = 0;
  for (const Victim& victim : victims) {
    const std::size_t count = live.index.size();
    try {
      SegmentReader({writer_.store(), name_, change.object()}, victim.segment)
          .for_each(victim.numbers, UINT64_MAX,
                    [&](std::uint64_t, RecordView record, std::uint64_t) { live.add({record}); });
      change.remove(victim.segment);
      freed += victim.stored;
    } catch (const Error& error) {
      // It stays until its damaged values have been replaced or erased.
      if (!is_damage(error.code())) throw;
      live.index.resize(count);
      unreadable_.insert(victim.segment.first);
    }
  }
  KeyedRecords moved;
  for (std::size_t i = 0; i < live.index.size(); ++i) {
    const std::string_view key = RecordHead::decode(name_, live.at(i)).key;
    moved.add({Operation::move, key}, live.at(i).subspan(RecordHead::bytes_for(key)));
  }
  const std::vector<NewRecord> records = moved.records();
  if (stored_bytes_of(*writer_.store(), records, longest_segment) >= freed) return;
  change.append(records);
  change.commit();
}

bool Cleaner::evict(std::uint64_t bytes, const Usage& usage) {
  bytes = static_cast<std::uint64_t>(static_cast<double>(bytes) / overhead(usage));
  KeyedRecords erasures;
  {
    const KeyedReader::Look now = reader_.look();
    if (now.index.table().size() == 0) return false;
    const auto is_older = [](const KeyEntry* one, const KeyEntry* other) {
      return one->used < other->used;
    };
    std::priority_queue<const KeyEntry*, std::vector<const KeyEntry*>, decltype(is_older)> oldest;
    std::uint64_t total = 0;
    for (const KeyEntry& entry : now.index.table().entries()) {
      if (total >= bytes && is_older(oldest.top(), &entry)) continue;
      oldest.push(&entry);
      for (total += room_for(entry.bytes); total - room_for(oldest.top()->bytes) >= bytes;
           oldest.pop())
        total -= room_for(oldest.top()->bytes);
    }
    for (; !oldest.empty(); oldest.pop()) erasures.add_erasure(oldest.top()->hash);
  }
  LogChange change(writer_, name_);
  change.append(erasures.records());
  change.commit();
  return true;
}

}  // namespace pmgpu::detail
