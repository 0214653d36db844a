#include <pmgpu/keyed_store.hpp>
#include <pmgpu/maintenance.hpp>

#include "store/keyed/keyed_layout.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

TEST(SipHash, GivesItsAuthorsVectors) {
  const Hash128 key{0x0706050403020100, 0x0F0E0D0C0B0A0908};
  EXPECT_EQ(siphash(key, {}), (Hash128{0xE6A825BA047F81A3, 0x930255C71472F66D}));
  EXPECT_EQ(siphash(key, {"", 1}), (Hash128{0x44AF996BD8C187DA, 0x45FC229B11597634}));
}

class KeyedStoreTest : public MediumTest {
 protected:
  Namespace ns_ = medium_.create();
};
ON_ALL_MEDIA(KeyedStoreTest);

TEST_P(KeyedStoreTest, ASeededHistoryMatchesAMap) {
  KeyedStore store = KeyedStore::open_or_create(ns_, "kv", {.capacity = 8_MiB});
  const KeyedStore follower(medium_.open(), "kv");
  std::mt19937_64 random(static_cast<unsigned>(GetParam()));
  KeyedValues model;
  for (int step = 0; step < 1200; ++step) {
    const std::string key(random() % 12 * 93, static_cast<char>(random() % 4));
    if (const std::uint64_t kind = random() % 200; kind == 0) {
      store.clear();
      model.clear();
    } else if (kind < 5) {
      store = KeyedStore(ns_, "kv");
    } else if (kind < 50) {
      ASSERT_EQ(store.erase(key), model.erase(key) > 0);
    } else {
      constexpr std::array<std::uint64_t, 8> kLongest{9,      9,      9,      20'000,
                                                      20'000, 20'000, 20'000, 400'000};
      model[key] = random_bytes(random() % kLongest[kind % 8], random());
      put(store, {{key, model[key]}});
    }
    ASSERT_EQ(store.size(), model.size());
    if (random() % 60 == 0) {
      ASSERT_TRUE(values_of(follower) == model) << step;
    }
  }
  EXPECT_TRUE(values_of(store) == model);
  EXPECT_TRUE(values_of(KeyedStore(medium_.open(), "kv")) == model);
  EXPECT_TRUE(ns_.check().ok());
}

class OneKeyedStoreTest : public testing::Test {
 protected:
  KeyedStore create(const KeyedStoreOptions& options = {}) {
    return KeyedStore::open_or_create(ns_, "kv", options);
  }
  static std::string key(std::uint64_t number) { return "key " + std::to_string(number); }
  static KeyedValues numbered(std::uint64_t first, std::uint64_t count, std::uint64_t bytes) {
    KeyedValues values;
    for (std::uint64_t i = first; i < first + count; ++i) values[key(i)] = random_bytes(bytes, i);
    return values;
  }
  void damage(std::uint64_t offset) { invert(store_of(ns_)->medium_at(0), {offset, 1}); }
  void ruin_member(const std::string& member, std::uint64_t offset) {
    ruin([&](std::uint64_t at) { damage(at); }, record_of(ns_.group("kv").array(member)), offset);
  }

  TempFolder folder_{"/dev/shm"};
  std::string path_ = folder_ / "data.pm";
  Namespace ns_ = Namespace::create(path_);
};

TEST_F(OneKeyedStoreTest, WrongUsesAreNamedAndChangeNothing) {
  EXPECT_FAILS(invalid_argument, "needs a capacity", create({.cache = true}));
  EXPECT_FAILS(invalid_argument, "from 1", create({.capacity = 5}));
  EXPECT_FALSE(ns_.contains("kv"));
  KeyedStore store = create({.capacity = 4_MiB});
  EXPECT_FAILS(invalid_argument, "made as no cache", create({.cache = true}));
  EXPECT_FAILS(wrong_type, "of kind kv", Log(ns_, "kv"));
  const KeyedValues longest{{std::string(1024, 'k'), {1}}};
  put(store, longest);
  EXPECT_FAILS(invalid_argument, "1025 bytes",
               put(store, {{"a", {}}, {std::string(1025, 'k'), {}}}));
  EXPECT_FAILS(no_space, "alone need", put(store, {{"a", Bytes(4_MiB)}}));
  const std::array<std::string_view, 1> keys{longest.begin()->first};
  EXPECT_FAILS(invalid_argument, "1 keys and 0 values", store.put(keys, {}));
  EXPECT_FAILS(invalid_argument, "has 1 bytes, and its buffer 0",
               store.get_many(keys, [](auto...) { return std::span<std::byte>(); }));
  Namespace reader = Namespace::open(path_);
  EXPECT_FAILS(read_only, "",
               KeyedStore::open_or_create(reader, "kv", {.capacity = 4_MiB}).erase("a"));
  EXPECT_TRUE(values_of(store) == longest);
}

TEST_F(OneKeyedStoreTest, KeysAreListedByPrefix) {
  KeyedStore store = create();
  put(store, {{"a/2", Bytes(1_MiB)}, {"b", {}}, {"a/1", {}}, {"a/3", {}}});
  put(store, {{"a/0", {}}, {"a/1", {1}}, {"a", {}}});
  store.erase("a/3");
  EXPECT_EQ(store.keys("a/"), (std::vector<std::string>{"a/0", "a/1", "a/2"}));
}

TEST_F(OneKeyedStoreTest, FiftyKeysForEverKeepTheFileWithinTheCapacity) {
  for (const auto& [capacity, bytes] :
       {std::pair(2_MiB, 1000UL), {16_MiB, 50'000UL}, {64_MiB, 600'000UL}}) {
    KeyedStore store = create({.capacity = capacity});
    store.clear();
    const KeyedValues values = numbered(0, 50, bytes);
    for (std::uint64_t written = 0; written < 10 * capacity; written += 50 * bytes) {
      for (const auto& value : values) put(store, {value});
      ASSERT_LE(fs::file_size(path_), capacity) << bytes;
    }
    EXPECT_TRUE(values_of(store) == values);
  }
}

TEST_F(OneKeyedStoreTest, WithNoCapacityItStaysNearItsValues) {
  KeyedStore store = create();
  for (int round = 0; round < 300; ++round) put(store, numbered(round % 7, 10, 100'000));
  EXPECT_LT(fs::file_size(path_), 64_MiB);
}

TEST_F(OneKeyedStoreTest, AFullOneRefusesUntilKeysAreErased) {
  for (const std::uint64_t bytes : {100UL, 30'000UL, 1_MiB}) {
    KeyedStore store = create({.capacity = 16_MiB});
    store.clear();
    const std::uint64_t batch = bytes == 100 ? 100 : 1;
    std::uint64_t count = 0;
    const auto fill = [&] {
      for (;; count += batch) put(store, numbered(count, batch, bytes));
    };
    EXPECT_FAILS(no_space, "is full", fill());
    EXPECT_GT(count * (bytes + 80), 6_MiB) << bytes;
    EXPECT_TRUE(values_of(store) == numbered(0, count, bytes));
    const std::uint64_t full = count;
    for (std::uint64_t i = 0; i < full; i += 2) ASSERT_TRUE(store.erase(key(i)));
    EXPECT_FAILS(no_space, "is full", fill());
    EXPECT_GT(count - full, full / 4) << bytes;
    EXPECT_EQ(KeyedStore(Namespace::open(path_), "kv").size(), count - ((full + 1) / 2));
    EXPECT_LT(ns_.info().used, 16_MiB);
  }
}

TEST_F(OneKeyedStoreTest, ACacheLosesTheLeastRecentlyUsed) {
  KeyedStore cache = create({.capacity = 8_MiB, .cache = true});
  std::mt19937 random(1);
  std::vector<std::string> by_use;
  for (std::uint64_t i = 0; i < 2000; ++i) {
    put(cache, numbered(i, 1, 30'000));
    by_use.push_back(key(i));
    std::erase_if(by_use,
                  [&, gone = by_use.size() - cache.size()](const std::string& name) mutable {
                    if (gone == 0) return false;
                    --gone;
                    EXPECT_FALSE(cache.contains(name)) << i;
                    return true;
                  });
    const auto used = by_use.begin() + static_cast<long>(random() % by_use.size());
    ASSERT_TRUE(i % 2 == 0 ? cache.touch(*used) : cache.get(*used).has_value());
    std::rotate(used, used + 1, by_use.end());
    ASSERT_TRUE(i < 200 || cache.size() > 70) << i;
  }
  EXPECT_FAILS(no_space, "alone need", put(cache, {{"long", Bytes(7_MiB)}}));
  std::ranges::sort(by_use);
  EXPECT_EQ(KeyedStore(Namespace::open(path_), "kv").keys(), by_use);
  EXPECT_LT(ns_.info().used, 8_MiB);
}

TEST_F(OneKeyedStoreTest, AnIndexPastItsBudgetIsNamedBeforeAnythingIsStored) {
  KeyedStore store = KeyedStore::open_or_create(ns_, "kv", {}, 1_MiB);
  put(store, numbered(0, 5000, 100));
  EXPECT_FAILS(over_budget, "an index of 25000 keys needs 1.2",
               put(store, numbered(5000, 20'000, 100)));
  EXPECT_EQ(store.size(), 5000U);
  EXPECT_FAILS(over_budget, "an index", [&] {
    for (std::uint64_t i = 5000; i < 20'000; ++i) put(store, numbered(i, 1, 0));
  }());
  put(store, numbered(0, 1, 0));
  EXPECT_TRUE(store.erase(key(1)));
}

TEST_F(OneKeyedStoreTest, OpeningReadsOnlyWhatFollowsTheSavedIndex) {
  KeyedStore store = create();
  put(store, numbered(0, 5000, 100));
  put(store, numbered(5000, 1, 100));
  ruin_member("0.data", 0);
  const KeyedStore reader(Namespace::open(path_), "kv");
  EXPECT_EQ(reader.size(), 5001U);
  EXPECT_FAILS(damaged, "the value of 'key 0'", reader.get(key(0)));
  EXPECT_TRUE(reader.get(key(4000)).has_value());
}

TEST_F(OneKeyedStoreTest, ALostPutGivesNoOlderValueUntilARepair) {
  {
    KeyedStore store = create();
    put(store, {{"a", {1}}});
    put(store, {{"a", {2}}});
    put(store, {{"b", {3}}});
    damage(store_of(ns_)->catalog()->at({"kv", "slab"}).data_offset + kSlotBytes + 50);
  }
  const KeyedStore store(ns_, "kv");
  EXPECT_FAILS(damaged, "cannot tell which values", store.get("a"));
  EXPECT_EQ(ns_.check().damaged, std::vector<std::string>{"kv"});
  const CheckReport report = ns_.check({.repair = true});
  EXPECT_TRUE(report.ok() && report.repaired.size() == 1);
  EXPECT_TRUE(values_of(store) == (KeyedValues{{"a", {1}}, {"b", {3}}}));
}

TEST_F(OneKeyedStoreTest, ALostValueIsDamageUntilItIsReplaced) {
  KeyedStore store = create();
  put(store, numbered(0, 5000, 100));
  store.erase(key(0));
  put(store, {{"a", {1}}});
  ASSERT_TRUE(store.contains("a"));
  const ArrayRecord slab = store_of(ns_)->catalog()->at({"kv", "slab"});
  damage(slab.data_offset + kSlotBytes + 50);
  put(store, numbered(0, 9000, 100));
  put(store, {{"b", {1}}});
  EXPECT_FAILS(damaged, "the value of 'a'", KeyedStore(ns_, "kv").get("a"));
  EXPECT_FALSE(ns_.check().ok());
  put(store, {{"a", {2}}});
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(OneKeyedStoreTest, ARepairGetsPastALostIndex) {
  KeyedStore store = create();
  const KeyedValues values = numbered(0, 5001, 100);
  put(store, values);
  put(store, {*values.begin()});
  ruin_member("keys", 0);
  const KeyedStore reader(Namespace::open(path_), "kv");
  EXPECT_FAILS(damaged, "kv/keys", reader.size());
  EXPECT_TRUE(ns_.check({.repair = true}).ok());
  EXPECT_TRUE(values_of(reader) == values);
}

TEST_F(OneKeyedStoreTest, ARepairDropsDamageOnceItsValueIsReplaced) {
  KeyedStore store = create();
  KeyedValues values{{"a", Bytes(200'000, 1)}, {"b", Bytes(9000, 2)}, {"c", Bytes(200'000, 3)}};
  put(store, values);
  ruin_member("0.data", 205'000);
  EXPECT_FALSE(ns_.check({.repair = true}).ok());
  EXPECT_FAILS(damaged, "the value of 'b'", store.get("b"));
  put(store, {{"b", values["b"] = {4}}});
  EXPECT_TRUE(ns_.check({.repair = true}).ok());
  EXPECT_TRUE(copy_objects(path_, folder_ / "copy.pm").skipped.empty());
  EXPECT_TRUE(values_of(store) == values);
}

TEST_F(OneKeyedStoreTest, AHandleFollowsARepairThatUndoesWhatItHasSeen) {
  KeyedStore store = create();
  put(store, {{"a", {1}}});
  store.erase("a");
  ASSERT_EQ(store.size(), 0U);
  damage(store_of(ns_)->catalog()->at({"kv", "slab"}).data_offset + kSlotBytes + 50);
  EXPECT_TRUE(ns_.check({.repair = true}).ok());
  EXPECT_EQ(store.size(), KeyedStore(ns_, "kv").size());
}

TEST_F(OneKeyedStoreTest, AFollowerForgetsARecordWhoseNumberIsGivenAgain) {
  std::optional<KeyedStore> store = create();
  const KeyedStore follower(Namespace::open(path_), "kv");
  put(*store, {{"a", {1}}});
  ASSERT_TRUE(follower.contains("a"));
  damage(store_of(ns_)->catalog()->at({"kv", "slab"}).data_offset + 50);
  stop_writing(ns_);
  store.reset();
  static_cast<void>(Namespace(std::move(ns_)));
  ns_ = Namespace::open(path_, Mode::write);
  KeyedStore next = create();
  put(next, {{"b", Bytes(500, 2)}});
  EXPECT_TRUE(values_of(follower) == values_of(next) && !follower.contains("a"));
}

TEST_F(OneKeyedStoreTest, AFollowerGivesNoOlderValueBehindADamagedFrame) {
  KeyedStore store = create();
  const KeyedStore follower(Namespace::open(path_), "kv");
  put(store, {{"a", {1}}});
  ASSERT_TRUE(follower.contains("a"));
  put(store, {{"b", {1}}});
  put(store, {{"a", {2}}});
  damage(store_of(ns_)->catalog()->at({"kv", "slab"}).data_offset + kSlotBytes + 50);
  EXPECT_FAILS(damaged, "is lost", follower.get("a"));
}

TEST_F(OneKeyedStoreTest, ACopyThatComesBackIsAnother) {
  const std::string backup = folder_ / "backup.pm";
  create().put("a", {});
  static_cast<void>(copy_objects(path_, backup, {.sync = true}));
  const KeyedStore of_backup(Namespace::open(backup), "kv");
  const KeyedStore follower(Namespace::open(path_), "kv");
  EXPECT_EQ(copy_objects(path_, backup, {.sync = true}).unchanged, 1U);
  create().put("b", {});
  static_cast<void>(copy_objects(path_, backup, {.sync = true}));
  EXPECT_EQ(of_backup.size(), 2U);
  erase(ns_, "kv");
  static_cast<void>(Namespace(std::move(ns_)));
  static_cast<void>(copy_objects(backup, path_));
  EXPECT_FAILS(changed, "replaced", follower.size());
}

TEST_F(OneKeyedStoreTest, ACacheThatShrinksKeepsItsShare) {
  KeyedStore cache = create({.capacity = 32_MiB, .cache = true});
  for (std::uint64_t first = 0; first < 200'000; first += 2000)
    put(cache, numbered(first, 2000, 16));
  const std::uint64_t before = cache.size();
  create({.capacity = 16_MiB});
  put(cache, numbered(200'000, 1, 300'000));
  EXPECT_GT(cache.size(), before / 4);
  EXPECT_LT(ns_.info().used, 16_MiB);
}

TEST_F(OneKeyedStoreTest, SnapshotsAndBackupsHaveIt) {
  KeyedStore store = create({.capacity = 4_MiB});
  const KeyedValues before = numbered(0, 20, 10'000);
  put(store, before);
  ns_.snapshot("before");
  for (std::uint64_t round = 0; round < 60; ++round) {
    put(store, numbered(10 + (round % 3), 10, 10'000 + round));
    if (round % 10 != 0) continue;
    EXPECT_TRUE(copy_objects(path_, folder_ / "backup.pm", {.sync = true}).skipped.empty());
    EXPECT_TRUE(values_of({Namespace::open(folder_ / "backup.pm"), "kv"}) == values_of(store));
  }
  EXPECT_TRUE(values_of({Namespace::open_snapshot(path_, "before"), "kv"}) == before);
  ns_.restore("before");
  EXPECT_FAILS(changed, "restored", store.size());
  EXPECT_TRUE(values_of({ns_, "kv"}) == before);
}

// Each cut may find a cleaning, a saved index or an eviction half done.
class KeyedPowerLoss : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(IsCache, KeyedPowerLoss, testing::Bool());

TEST_P(KeyedPowerLoss, NoValueIsLostAndNoneComesBack) {
  const bool is_cache = GetParam();
  CrashLab lab(is_cache ? Hardware::disk : Hardware::pmem);
  Namespace ns = lab.open_writer();
  KeyedStore store = KeyedStore::open_or_create(ns, "kv", {.capacity = 1_MiB, .cache = is_cache});
  const auto may_have_evicted = [&](const Contents& found) {
    return std::ranges::includes(lab.acknowledged, found) ||
           std::ranges::includes(lab.in_flight, found);
  };
  std::mt19937 random(1);
  for (int watched = 0, step = 0; watched < 25; ++step) {
    lab.acknowledged = lab.in_flight = contents_of(ns);
    if (ns.group("kv").contains("keys") && watched++ == 0) lab.watch();
    const std::string key = std::to_string(is_cache && step % 2 == 0 ? step : random() % 8);
    const Bytes value = random_bytes(6000, random());
    const bool erases = random() % 4 == 0;
    lab.in_flight.erase(key_label("kv", key));
    if (!erases) lab.in_flight[key_label("kv", key)] = value;
    if (is_cache) lab.judge = may_have_evicted;
    lab.acknowledge([&] {
      erases ? void(store.erase(key)) : put(store, {{key, value}});
      if (is_cache) lab.in_flight = contents_of(ns);
    });
  }
  lab.durable.at_sync = nullptr;
  EXPECT_EQ(lab.loss(), "");
}

}  // namespace
}  // namespace pmgpu::test
