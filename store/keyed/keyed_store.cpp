#include <set>

#include <pmgpu/keyed_store.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/format/formatting.hpp"
#include "store/keyed/open_keyed_store.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu {

using namespace detail;

namespace {

KeyedSettings with_options(KeyedSettings settings, std::string_view name,
                           const KeyedStoreOptions& options) {
  constexpr std::uint64_t kLeastCapacity = 1_MiB;
  if (options.cache.value_or(settings.is_cache) != settings.is_cache) {
    fail(Errc::invalid_argument, "{} was made as {} cache, which cannot be changed", quote(name),
         settings.is_cache ? "a" : "no");
  }
  settings.capacity = options.capacity.value_or(settings.capacity);
  if (settings.capacity == 0 && settings.is_cache)
    fail(Errc::invalid_argument, "the cache {} needs a capacity", quote(name));
  if (settings.capacity != 0 &&
      (settings.capacity < kLeastCapacity || settings.capacity >= kLargestSize)) {
    fail(Errc::invalid_argument, "the capacity of {} must be from {} to under {}, and is {} bytes",
         quote(name), format_size(kLeastCapacity), format_size(kLargestSize), settings.capacity);
  }
  return settings;
}

/// The store as the options ask for it; null if it is so already.
std::shared_ptr<ObjectRecord> as_asked(Store& store, std::string_view name,
                                       const KeyedStoreOptions& options) {
  const auto catalog = catalog_for_logs(store);
  KeyedSettings settings{.is_cache = options.cache.value_or(false)};
  std::shared_ptr<ObjectRecord> object = catalog->object(name);
  if (object) {
    const LogKey key = LogKey::look_up(store.name(), *catalog, name, KeyedStore::kKind);
    settings = KeyedSettings::of(key.name, *object);
    if (with_options(settings, name, options).capacity == settings.capacity) return nullptr;
  } else {
    settings.seed = draw_id() % kLargestSize;
  }
  object = std::make_shared<ObjectRecord>(object ? *object : empty_log(KeyedStore::kKind));
  with_options(settings, name, options).store_in(*object);
  return object;
}

}  // namespace

KeyedStore::KeyedStore(const Namespace& ns, std::string_view name, std::uint64_t host_memory) {
  const std::shared_ptr<Store>& store = store_of(ns);
  state_ = std::make_shared<OpenKeyedStore>(
      store, LogKey::look_up(store->name(), *catalog_for_logs(*store), name, kKind),
      index_budget(host_memory));
}

KeyedStore KeyedStore::open_or_create(Namespace& ns, std::string_view name,
                                      const KeyedStoreOptions& options, std::uint64_t host_memory) {
  require_valid_name(name, "name");
  Store& store = *store_of(ns);
  if (as_asked(store, name, options)) {
    require_free_for_log(store, name);
    const Writer writer(store);
    if (auto object = as_asked(store, name, options))
      writer.commit({.objects = {{std::string(name), std::move(object)}}});
  }
  return {ns, name, host_memory};
}

OpenKeyedStore& KeyedStore::state() const {
  if (!state_) fail(Errc::invalid_argument, "this handle of a keyed store has been moved from");
  return *state_;
}

std::string KeyedStore::name() const { return state().key.name; }
std::uint64_t KeyedStore::capacity() const { return state().reader.settings().capacity; }
bool KeyedStore::is_cache() const { return state().reader.settings().is_cache; }
std::uint64_t KeyedStore::size() const { return state().reader.look().index.table().size(); }

std::vector<std::string> KeyedStore::keys(std::string_view prefix) const {
  return state().reader.keys(prefix);
}

bool KeyedStore::contains(std::string_view key) const {
  return state().reader.look().index.find(state().reader.hash(key)) != nullptr;
}

bool KeyedStore::touch(std::string_view key) const {
  return state().reader.look().index.touch(state().reader.hash(key)) != nullptr;
}

std::optional<std::vector<std::byte>> KeyedStore::get(std::string_view key) const {
  std::optional<std::vector<std::byte>> value;
  get_many({&key, 1},
           [&](std::size_t, std::uint64_t bytes) { return std::span(value.emplace(bytes)); });
  return value;
}

void KeyedStore::get_many(std::span<const std::string_view> keys, const Allocate& allocate) const {
  state().reader.find_values(keys, allocate).read();
}

void KeyedStore::put(std::string_view key, std::span<const std::byte> value) {
  put({&key, 1}, {&value, 1});
}

void KeyedStore::put(std::span<const std::string_view> keys,
                     std::span<const std::span<const std::byte>> values) {
  state().put(keys, values, {});
}

void OpenKeyedStore::put(std::span<const std::string_view> keys, std::span<const RecordView> values,
                         const RecordSource& source) {
  store->require_writable();
  if (keys.size() != values.size())
    fail(Errc::invalid_argument, "there are {} keys and {} values", keys.size(), values.size());
  KeyedRecords records;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    require_valid_key(keys[i]);
    records.add({Operation::put, keys[i]}, values[i]);
  }
  {
    // What is stored must not outgrow the index that reads it.
    const KeyedReader::Look now = reader.look();
    const auto is_new = [&](auto name) { return now.index.find(reader.hash(name)) == nullptr; };
    now.index.reserve(now.index.table().size() + std::ranges::count_if(keys, is_new));
  }
  if (!keys.empty()) puts.append(records.records(), source);
}

bool KeyedStore::erase(std::string_view key) { return erase({&key, 1}) > 0; }

std::uint64_t KeyedStore::erase(std::span<const std::string_view> keys) {
  OpenKeyedStore& open = state();
  open.store->require_writable();
  std::set<Hash128> present;
  {
    const KeyedReader::Look now = open.reader.look();
    for (const std::string_view key : keys) {
      if (const KeyEntry* const entry = now.index.find(open.reader.hash(key)))
        present.insert(entry->hash);
    }
  }
  KeyedRecords records;
  for (const Hash128& hash : present) records.add_erasure(hash);
  if (!present.empty()) open.erasures.append(records.records());
  return present.size();
}

void KeyedStore::clear() {
  OpenKeyedStore& open = state();
  require_free_for_log(*open.store, open.key.name);
  const Writer writer(*open.store);
  const std::uint64_t end =
      LogLayout(open.key.name, *open.key.find_in(*open.store->catalog())).settled_end;
  LogChange change(writer, open.key.name);
  change.object().arrays.clear();
  set_first_record(change.object(), end);
  count_rewind(open.key.name, change.object());
  change.commit();
}

}  // namespace pmgpu
