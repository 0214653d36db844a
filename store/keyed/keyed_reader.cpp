#include "store/keyed/keyed_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

KeyedReader::KeyedReader(const std::shared_ptr<Store>& store, const LogKey& key, Budget budget)
    : store_(store),
      name_(key.name),
      id_(key.id),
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

FoundValues KeyedReader::find_values(std::span<const std::string_view> keys,
                                     const KeyedStore::Allocate& allocate) {
  Look now = look();
  const LogLayout& layout = now.version.layout;
  std::vector<FoundValue> found;
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const KeyEntry* const entry = now.index.touch(hash(keys[i]));
    if (entry == nullptr) continue;
    if (entry->bytes < RecordHead::bytes_for(keys[i])) fail_wrong_record(name_);
    FoundValue& value = found.emplace_back(keys[i], *entry);
    indices.push_back(i);
    if (entry->number < layout.settled_end) {
      if (entry->bytes > layout.segment_of(name_, entry->number).data_bytes)
        fail_wrong_record(name_);
      continue;
    }
    now.version.for_each({&entry->number, 1}, UINT64_MAX, [&](auto, RecordView record, auto) {
      if (record.size() != entry->bytes) fail_wrong_record(name_);
      value.in_slab.assign(record.begin(), record.end());
    });
  }
  now.lock.unlock();

  for (std::size_t i = 0; i < found.size(); ++i) {
    FoundValue& value = found[i];
    const std::uint64_t bytes = value.entry.bytes - RecordHead::bytes_for(value.key);
    value.target = allocate(indices[i], bytes);
    if (value.target.size() == bytes) continue;
    fail(Errc::invalid_argument, "the value of {} in {} has {} bytes, and its buffer {}",
         quote(value.key), quote(name_), bytes, value.target.size());
  }
  std::ranges::sort(found, {}, [](const FoundValue& value) { return value.entry.number; });
  return {store_, name_, std::move(now.view), std::move(found)};
}

}  // namespace pmgpu::detail
