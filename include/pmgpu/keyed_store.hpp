#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu {

namespace detail {
struct OpenKeyedStore;
}

/// What is left empty stays as the store has it.
struct KeyedStoreOptions {
  /// The most that it takes of the namespace, with its parity and its index: 1 MiB or more, or 0
  /// for no limit.
  std::optional<std::uint64_t> capacity;
  /// Whether the least recently used values make room, where a full store would refuse. That needs
  /// a capacity, and cannot be changed later.
  std::optional<bool> cache;
};

/// Values of bytes under keys of bytes. Each call sees the store as it is by then, also in a
/// reader, unless that has opened a snapshot. Changes are durable when they return, and no part of
/// a transaction. Once it has been removed, renamed, replaced or restored, calls throw
/// Errc::changed.
///
/// Copies are cheap and share one index, which the first call loads. Any thread may use them. They
/// keep their namespace open.
class KeyedStore {
 public:
  static constexpr std::string_view kKind = "kv";
  static constexpr std::size_t kLongestKey = 1024;

  /// `host_memory` bounds the index; 0 is half of the memory that is available.
  KeyedStore(const Namespace& ns, std::string_view name, std::uint64_t host_memory = 0);
  static KeyedStore open_or_create(Namespace& ns, std::string_view name,
                                   const KeyedStoreOptions& options = {},
                                   std::uint64_t host_memory = 0);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::uint64_t capacity() const;
  [[nodiscard]] bool is_cache() const;
  /// The number of keys.
  [[nodiscard]] std::uint64_t size() const;
  /// In byte order. It reads the start of every value's record.
  [[nodiscard]] std::vector<std::string> keys(std::string_view prefix = "") const;

  /// This is no use of the value, for a cache.
  [[nodiscard]] bool contains(std::string_view key) const;
  /// The same, but it is one.
  bool touch(std::string_view key) const;  // NOLINT(modernize-use-nodiscard): it has an effect
  [[nodiscard]] std::optional<std::vector<std::byte>> get(std::string_view key) const;
  /// Gives memory of just that size for the value of key number `index`.
  using Allocate = std::function<std::span<std::byte>(std::size_t index, std::uint64_t bytes)>;
  /// Calls `allocate` for each key that is there, and then fills them all, from one state.
  void get_many(std::span<const std::string_view> keys, const Allocate& allocate) const;

  /// Throws Errc::no_space if it is full, and then nothing has changed.
  void put(std::string_view key, std::span<const std::byte> value);
  /// A crash leaves all or none. Of equal keys the last counts.
  void put(std::span<const std::string_view> keys,
           std::span<const std::span<const std::byte>> values);
  /// Returns whether it was there. It also works in a full store.
  bool erase(std::string_view key);
  /// The same for several at once, and returns how many were there.
  std::uint64_t erase(std::span<const std::string_view> keys);
  /// It also works on a full device, and after damage.
  void clear();

 private:
  friend struct detail::Handles;
  [[nodiscard]] detail::OpenKeyedStore& state() const;

  std::shared_ptr<detail::OpenKeyedStore> state_;
};

}  // namespace pmgpu
