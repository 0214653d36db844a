#include "store/keyed/key_index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/os/host_memory.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"
#include "store/logs/array_filler.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kEntriesAtOnce = 64_KiB;
constexpr std::uint64_t kWordsOfAnEntry = sizeof(KeyEntry) / sizeof(std::uint64_t);

}  // namespace

void KeyedVersion::require_sound_order() const {
  if (layout.first > layout.settled_end)
    fail(Errc::damaged, "{} is malformed: its index is ahead of it", quote(log.name));
}

void KeyedVersion::for_each(std::span<const std::uint64_t> numbers, std::uint64_t most_bytes,
                            const SegmentReader::Use& use) const {
  while (!numbers.empty() && numbers.front() < layout.settled_end) {
    const Segment& segment = layout.segment_of(log.name, numbers.front());
    const std::size_t count = std::ranges::lower_bound(numbers, segment.end()) - numbers.begin();
    SegmentReader(log, segment).for_each(numbers.first(count), most_bytes, use);
    numbers = numbers.subspan(count);
  }
  for (const std::uint64_t number : numbers) {
    const std::uint64_t place = number - layout.settled_end;
    if (place >= slab.index.size() || slab.index[place].is_lost())
      fail_lost_record(log.name, number);
    use(number, slab.at(place), slab.index[place].bytes);
  }
}

void KeyIndex::clear() {
  table_.clear();
  is_loaded_ = false;
  live_bytes_ = uses_ = 0;
}

void KeyIndex::load(const KeyedVersion& version) {
  clear();
  version.require_sound_order();
  next_ = version.layout.first;
  rewinds_ = version.layout.rewinds;
  if (version.log.object.arrays.contains(kSavedIndex)) {
    const StoredArray saved = version.log.member(std::string(kSavedIndex));
    const std::uint64_t count = saved.record().bytes / sizeof(KeyEntry);
    // They come in the order of their slots, and would crowd the start of a smaller table.
    table_.reserve(count);
    std::vector<KeyEntry> entries;
    for (std::uint64_t at = 0; at < count; at += entries.size()) {
      entries.resize(std::min(kEntriesAtOnce, count - at));
      saved.read(at * sizeof(KeyEntry), std::as_writable_bytes(std::span(entries)), Verify::yes);
      for (const KeyEntry& entry : entries) {
        // Its segment may be gone, and a later record then replaces it.
        if (entry.bytes == 0 || entry.number >= next_ || table_.find(entry.hash) != nullptr) {
          fail(Errc::damaged, "{} is malformed", quote(saved.name()));
        }
        table_.insert(entry);
        live_bytes_ += room_for(entry.bytes);
        uses_ = std::max(uses_, entry.used);
      }
    }
  }
  is_loaded_ = true;
}

void KeyIndex::erase(const Hash128& hash) {
  if (const KeyEntry* const entry = table_.find(hash)) {
    live_bytes_ -= room_for(entry->bytes);
    table_.erase(*entry);
  }
}

void KeyIndex::apply(Operation operation, KeyEntry entry) {
  entry.used = ++uses_;
  if (operation == Operation::erase) return erase(entry.hash);
  if (KeyEntry* const old = table_.find(entry.hash)) {
    if (operation == Operation::move) entry.used = old->used;
    live_bytes_ -= room_for(std::exchange(*old, entry).bytes);
  } else {
    table_.insert(entry);
  }
  live_bytes_ += room_for(entry.bytes);
}

void KeyIndex::replay(const KeyedVersion& version, std::uint64_t end) {
  poll_interruption();
  std::vector<std::uint64_t> numbers(std::min(kEntriesAtOnce, end - next_));
  std::iota(numbers.begin(), numbers.end(), next_);
  std::vector<std::pair<Operation, KeyEntry>> changes(numbers.size());
  const auto decode = [&](std::uint64_t number, RecordView start, std::uint64_t bytes) {
    const RecordHead head = RecordHead::decode(version.log.name, start);
    changes[number - next_] = {head.operation, {settings_.hash_of(head), number, bytes}};
  };
  parallel_for(numbers.size(), 4096, [&](std::uint64_t first, std::uint64_t last) {
    version.for_each(std::span(numbers).subspan(first, last - first), RecordHead::kMostBytes,
                     decode);
  });
  for (std::size_t i = 0; i < changes.size(); ++i, ++next_) {
    table_.expect(changes[std::min(i + 16, changes.size() - 1)].second.hash);
    apply(changes[i].first, changes[i].second);
  }
}

void KeyIndex::catch_up(const KeyedVersion& version) {
  const auto replay_up_to = [&](std::uint64_t end) {
    while (next_ < end) replay(version, end);
  };
  const bool goes_on = is_loaded_ && rewinds_ == version.layout.rewinds && next_ <= version.end() &&
                       version.layout.has_all_from(next_);
  try {
    // The saved index may lead past damage.
    if (!goes_on ||
        meets_damage([&] { replay_up_to(std::min(version.layout.first, version.end())); }))
      load(version);
    replay_up_to(version.end());
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    fail(error.code(),
         "cannot tell which values {} has: {}; `pmgpu check --repair` goes on without that",
         quote(version.log.name), error.what());
  }
}

void KeyIndex::salvage(const KeyedVersion& version) {
  const bool lacks_saved_index = meets_damage([&] { load(version); });
  if (lacks_saved_index) clear();
  const auto replay_each = [&](std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t number = first; number < end; ++number) {
      next_ = number;
      meets_damage([&] { replay(version, number + 1); });
    }
  };
  const std::uint64_t start = lacks_saved_index ? 0 : version.layout.first;
  for (const Segment& segment : version.layout.segments)
    replay_each(std::max(start, segment.first), segment.end());
  std::vector<Hash128> gone;
  for (const KeyEntry& entry : table_.entries()) {
    if (meets_damage([&] { static_cast<void>(version.layout.segment_of("", entry.number)); }))
      gone.push_back(entry.hash);
  }
  for (const Hash128& hash : gone) erase(hash);
  next_ = version.end();
  is_loaded_ = true;
}

const KeyEntry* KeyIndex::touch(const Hash128& hash) {
  KeyEntry* const entry = table_.find(hash);
  if (entry != nullptr) entry->used = ++uses_;
  return entry;
}

void KeyIndex::save(const LogVersion& log, ObjectRecord& next) const {
  ArrayFiller saved(log, std::string(kSavedIndex), Dtype::uint64, {table_.size(), kWordsOfAnEntry});
  for (const KeyEntry& entry : table_.entries()) saved.add(std::as_bytes(std::span(&entry, 1)));
  next.arrays.insert_or_assign(std::string(kSavedIndex), saved.seal());
  set_first_record(next, next_);
}

Budget index_budget(std::uint64_t named) {
  return named != 0 ? Budget("host", named)
                    : Budget::of_free_memory("host", available_host_memory() / 2);
}

}  // namespace pmgpu::detail
