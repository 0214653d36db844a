#include <thread>

#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

/// All its bytes are `count` modulo 251, and its length tells the rest.
Bytes counted_value(std::uint64_t count) {
  return Bytes(3000 + count, static_cast<std::uint8_t>(count % 251));  // NOLINT(*-braced-init-list)
}

/// Empty if it is torn.
std::optional<std::uint64_t> count_in(const std::vector<std::byte>& value) {
  const Bytes whole = counted_value(value.size() - 3000);
  if (!std::ranges::equal(value, std::as_bytes(std::span(whole)))) return std::nullopt;
  return value.size() - 3000;
}

TEST(KeyedThreads, NoValueIsTornOrGoesBackWhileItIsCleaned) {
  constexpr std::uint64_t kRounds = 700;
  const TempFolder folder("/dev/shm");
  Namespace ns = Namespace::create(folder / "data.pm");
  KeyedStore shared = KeyedStore::open_or_create(ns, "kv", {.capacity = 2_MiB});
  const std::array<std::string, 3> keys{"a", "b", "c"};
  for (const std::string& key : keys) put(shared, {{key, counted_value(0)}});
  const auto write = [&](KeyedStore store, const std::string& key) {
    for (std::uint64_t count = 1; count <= kRounds; ++count) {
      put(store, {{key, counted_value(count)}, {"raced", counted_value(count)}});
      if (count % 7 == 0) store.erase("raced");
    }
  };
  const auto watch = [&](const KeyedStore& store) {
    std::map<std::string, std::uint64_t> seen;
    while (std::ranges::any_of(keys, [&](const auto& key) { return seen[key] < kRounds; })) {
      for (const std::string& key : keys) {
        const auto count =
            count_in(store.get(key).value_or(std::vector<std::byte>(3000, std::byte{1})));
        ASSERT_TRUE(count >= seen[key]) << key;
        seen[key] = count.value_or(0);
      }
      const auto raced = store.get("raced");
      ASSERT_TRUE(!raced || count_in(*raced));
    }
  };
  const std::array threads{
      std::jthread(write, shared, keys[0]), std::jthread(write, shared, keys[1]),
      std::jthread(write, KeyedStore(ns, "kv"), keys[2]), std::jthread(watch, shared),
      std::jthread(watch, KeyedStore(Namespace::open(folder / "data.pm"), "kv"))};
}

}  // namespace
}  // namespace pmgpu::test
