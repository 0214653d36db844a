#include "store/keyed/keyed_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

struct FoundValue {
  std::size_t index = 0;  ///< of its key
  KeyEntry entry;
  std::vector<std::byte> in_slab;  ///< its record, which the next look may drop
  std::span<std::byte> target;
};

[[noreturn]] void fail_wrong_record(const std::string& name) {
  fail(Errc::damaged, "{} is malformed: its index leads to another record", quote(name));
}

void read_value(const LogVersion& log, const LogLayout& layout, std::string_view key,
                const FoundValue& found) {
  const std::uint64_t head_bytes = RecordHead::bytes_for(key);
  if (!found.in_slab.empty()) {
    if (found.in_slab.size() != found.entry.bytes ||
        RecordHead::decode(log.name, found.in_slab).key != key)
      fail_wrong_record(log.name);
    std::ranges::copy(std::span(found.in_slab).subspan(head_bytes), found.target.begin());
    return;
  }
  const SegmentReader segment(log, layout.segment_of(log.name, found.entry.number));
  const RecordPlace place = segment.place_of(found.entry.number);
  if (place.bytes != found.entry.bytes) fail_wrong_record(log.name);
  // A short one takes one read.
  std::vector<std::byte> start(place.bytes <= 2 * kBlockBytes ? place.bytes : head_bytes);
  segment.read(place.start, start);
  if (RecordHead::decode(log.name, start).key != key) fail_wrong_record(log.name);
  std::ranges::copy(std::span(start).subspan(head_bytes), found.target.begin());
  segment.read(place.start + start.size(), found.target.subspan(start.size() - head_bytes));
}

}  // namespace

KeyedReader::KeyedReader(const std::shared_ptr<Store>& store, const LogKey& key, Budget budget)
    : store_(store),
      name_(key.name),
      viewer_(store, key),
      first_settings_(settings()),
      index_(first_settings_, std::move(budget)) {}

KeyedSettings KeyedReader::settings() { return KeyedSettings::of(name_, *viewer_.look().object); }

Hash128 KeyedReader::hash(std::string_view key) const {
  require_valid_key(key);
  return first_settings_.hash(key);
}

KeyedReader::Look KeyedReader::look() {
  store_->require_own_process();
  // As from a signal's handler, while the index is loaded.
  if (mutex_.is_held_here())
    fail(Errc::busy, "{} cannot be used from within another call to it", quote(name_));
  std::unique_lock lock(mutex_);
  LogView view = viewer_.look();
  const LogVersion log{store_, name_, *view.object};
  slab_.catch_up(log);
  const KeyedVersion version{log, *view.layout, slab_.records()};
  index_.catch_up(version);
  return {std::move(lock), std::move(view), version, index_};
}

std::vector<std::string> KeyedReader::keys(std::string_view prefix) {
  Look now = look();
  std::vector<std::uint64_t> numbers;
  numbers.reserve(now.index.table().size());
  for (const KeyEntry& entry : now.index.table().entries()) numbers.push_back(entry.number);
  const RecordBuffer slab = now.version.slab;
  now.lock.unlock();

  std::ranges::sort(numbers);
  std::vector<std::string> found;
  KeyedVersion{now.version.log, now.version.layout, slab}.for_each(
      numbers, RecordHead::kMostBytes, [&](std::uint64_t, RecordView start, std::uint64_t) {
        const std::string_view key = RecordHead::decode(name_, start).key;
        if (key.starts_with(prefix)) found.emplace_back(key);
      });
  std::ranges::sort(found);
  return found;
}

void KeyedReader::get_many(std::span<const std::string_view> keys,
                           const KeyedStore::Allocate& allocate) {
  Look now = look();
  const LogLayout& layout = now.version.layout;
  std::vector<FoundValue> found;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const KeyEntry* const entry = now.index.touch(hash(keys[i]));
    if (entry == nullptr) continue;
    if (entry->bytes < RecordHead::bytes_for(keys[i])) fail_wrong_record(name_);
    FoundValue& value = found.emplace_back(i, *entry);
    if (entry->number < layout.settled_end) {
      if (entry->bytes > layout.segment_of(name_, entry->number).data_bytes)
        fail_wrong_record(name_);
      continue;
    }
    now.version.for_each({&entry->number, 1}, UINT64_MAX, [&](auto, RecordView record, auto) {
      value.in_slab.assign(record.begin(), record.end());
    });
  }
  now.lock.unlock();

  for (FoundValue& value : found) {
    const std::uint64_t bytes = value.entry.bytes - RecordHead::bytes_for(keys[value.index]);
    value.target = allocate(value.index, bytes);
    if (value.target.size() == bytes) continue;
    fail(Errc::invalid_argument, "the value of {} in {} has {} bytes, and its buffer {}",
         quote(keys[value.index]), quote(name_), bytes, value.target.size());
  }
  const auto read_some = [&](std::uint64_t begin, std::uint64_t end) {
    for (const FoundValue& value : std::span(found).subspan(begin, end - begin)) {
      try {
        read_value(now.version.log, layout, keys[value.index], value);
      } catch (const Error& error) {
        fail(error.code(), "the value of {}: {}", quote(keys[value.index]), error.what());
      }
    }
  };
  // A few long ones are each read on all threads.
  found.size() < thread_count() ? read_some(0, found.size())
                                : parallel_for(found.size(), 1, read_some);
}

}  // namespace pmgpu::detail
