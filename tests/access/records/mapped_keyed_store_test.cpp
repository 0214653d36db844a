#include "base/stopwatch.hpp"
#include "support/access/host_records.hpp"
#include "support/access/ways.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

using Status = Receipt::Status;
constexpr LoneThread kOwn;

void tell_story(MappedKeyedStore& map, std::span<Report> reports, std::uint64_t first_step,
                std::uint64_t end_step) {
  run_launch<HostKeyedRef>(
      map, static_cast<unsigned>(reports.size()), [&](const auto& store, unsigned thread) {
        RecordStory{reports.data(), first_step, end_step}.use<HostMachine>(store, kOwn, thread);
      });
}

void on_one_thread(MappedKeyedStore& map, const std::function<void(const HostKeyedRef&)>& kernel) {
  run_launch<HostKeyedRef>(map, 1, [&](const auto& store, unsigned) { kernel(store); });
}

/// Those of the first numbers, as a kernel finds them.
KeyedValues found_by_kernel(MappedKeyedStore& map, std::uint64_t numbers) {
  KeyedValues found;
  on_one_thread(map, [&](const HostKeyedRef& store) {
    for (std::uint64_t key = 0; key < numbers; ++key) {
      const ByteView value = store.find(kOwn, ByteView::of(key));
      const auto* const bytes = static_cast<const std::uint8_t*>(value.data);
      if (value) found[key_of_number(key)] = {bytes, bytes + value.size};
    }
  });
  return found;
}

/// Under the keys from `first` on, until one is refused. Returns that one.
std::uint64_t put_until_full(MappedKeyedStore& map, std::uint64_t first, std::uint64_t bytes) {
  on_one_thread(map, [&](const HostKeyedRef& store) {
    for (;; ++first) {
      const Bytes value = random_bytes(bytes, first);
      const Receipt receipt = store.put(kOwn, ByteView::of(first), {value.data(), bytes});
      if (receipt) continue;
      EXPECT_EQ(receipt.status, Status::full);
      return;
    }
  });
  return first;
}

class MappedStoreTest : public WayTest {
 protected:
  SharedGpu gpu_ = pretend_gpu({.path = GetParam().path});
  KeyedStore store_ = KeyedStore::open_or_create(ns_, "kv");
};
ON_ALL_WAYS(MappedStoreTest);

TEST_P(MappedStoreTest, ThreadsThatRaceAgreeWithTheModelAndWithWhatIsStored) {
  std::vector<Report> reports(4);
  const auto map = map_store(gpu_, store_, 1_MiB);
  for (std::uint64_t step = 0; step < 120; step += 30) {
    tell_story(*map, reports, step, step + 30);
    EXPECT_TRUE(store_has_story(contents_of(medium_.open()), reports, step + 30, step + 30));
    if (step == 30) ns_.snapshot("settles it");
  }
  EXPECT_TRUE(is_all_right(reports));
  const auto readers = map_store(gpu_, KeyedStore(medium_.open(), "kv"));
  EXPECT_TRUE(found_by_kernel(*map, 20) == values_of(store_));
  EXPECT_TRUE(found_by_kernel(*readers, 20) == values_of(store_));
}

TEST_P(MappedStoreTest, EachLaunchSeesWhatTheHostHasChangedMergedAndCleaned) {
  constexpr std::uint64_t kKeys = 6000;
  store_ = KeyedStore::open_or_create(ns_, "kv", {.capacity = 8_MiB});
  const auto map = map_store(gpu_, store_, 0);
  KeyedValues model;
  std::mt19937_64 random(1);
  for (int round = 0; round < 24; ++round) {
    KeyedValues batch;
    for (auto count = random() % (round % 3 == 0 ? 4000 : 20); count > 0; --count)
      batch[key_of_number(random() % kKeys)] = random_bytes(random() % 500, random());
    put(store_, batch);
    batch.merge(model);
    model = batch;
    store_.erase(model.begin()->first);
    model.erase(model.begin());
    if (round == 20) {
      store_.clear();
      model.clear();
    }
    ASSERT_TRUE(found_by_kernel(*map, kKeys) == model) << round;
  }
}

class MappedStore : public testing::Test {
 protected:
  KeyedStore open(const KeyedStoreOptions& options = {}) {
    return KeyedStore::open_or_create(ns_, "kv", options);
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  SharedGpu gpu_ = pretend_gpu();
};

TEST_F(MappedStore, OfInsertsThatRaceOneWinsAndItsValueIsStored) {
  constexpr std::uint64_t kKeys = 3000;
  const KeyedStore store = open();
  std::vector<std::atomic<unsigned>> winners(kKeys);
  run_launch<HostKeyedRef>(*map_store(gpu_, store, 4_MiB), 4,
                           [&](const auto& ref, unsigned thread) {
                             const auto value = static_cast<std::uint8_t>(thread + 1);
                             for (std::uint64_t key = 0; key < kKeys; ++key) {
                               if (ref.insert(kOwn, ByteView::of(key), ByteView::of(value)))
                                 winners[key] += value;
                             }
                           });
  KeyedValues expected;
  for (std::uint64_t key = 0; key < kKeys; ++key)
    expected[key_of_number(key)] = {static_cast<std::uint8_t>(winners[key])};
  EXPECT_TRUE(values_of(store) == expected);
}

TEST_F(MappedStore, WhatIsPastALimitIsRefusedAndAValueThatWasFoundStays) {
  const KeyedStore store = open();
  const Bytes key(KeyedStore::kLongestKey + 1, 'k');
  const ByteView longest{key.data(), key.size() - 1};
  on_one_thread(*map_store(gpu_, store, 64_KiB), [&](const HostKeyedRef& ref) {
    EXPECT_EQ(ref.put(kOwn, {key.data(), key.size()}, {}).status, Status::too_long);
    EXPECT_EQ(ref.erase({key.data(), key.size()}).status, Status::too_long);
    EXPECT_FALSE(ref.find(kOwn, {key.data(), key.size()}));
    EXPECT_EQ(ref.publish(kOwn, ref.reserve(kOwn, {}, UINT64_MAX)).status, Status::too_long);
    EXPECT_EQ(ref.publish(kOwn, ref.reserve(kOwn, {}, 64_KiB)).status, Status::full);
    EXPECT_TRUE(ref.reserve(kOwn, {"dropped", 7}, 100));
    EXPECT_TRUE(ref.put(kOwn, {}, {}));
    EXPECT_TRUE(ref.find(kOwn, {}));
    EXPECT_TRUE(ref.put(kOwn, longest, Sample(1).view()));
    const ByteView found = ref.find(kOwn, longest);
    EXPECT_TRUE(ref.erase(longest));
    EXPECT_TRUE(ref.wait(kOwn, ref.put(kOwn, longest, {"new", 3})));
    EXPECT_EQ(Sample::id_of(found), 1);
  });
  EXPECT_EQ(values_of(store), (KeyedValues{{"", {}}, {std::string(1024, 'k'), {'n', 'e', 'w'}}}));
  EXPECT_FAILS(invalid_argument, "64.00 GiB", map_store(gpu_, store, 65_GiB));
  EXPECT_FAILS(over_budget, "an index of", map_store(pretend_gpu({.gpu_memory = 1_MiB}), store));
  const KeyedStore readers(medium_.open(), "kv");
  EXPECT_FAILS(read_only, "", map_store(gpu_, readers, 1));
  on_one_thread(*map_store(gpu_, readers), [&](const HostKeyedRef& ref) {
    EXPECT_EQ(ref.put(kOwn, {}, {}).status, Status::full);
    EXPECT_EQ(ref.erase({}).status, Status::full);
  });
}

TEST_F(MappedStore, AStoreThatFillsRefusesKeepsWhatItTookAndCanBeEmptied) {
  for (const std::uint64_t bytes : {100, 20'000}) {
    KeyedStore store = open({.capacity = 4_MiB});
    const auto map = map_store(gpu_, store);
    std::uint64_t keys = 0;
    while (std::exchange(keys, put_until_full(*map, keys, bytes)) != keys) {
    }
    EXPECT_EQ(store.size(), keys);
    EXPECT_GT(keys * (bytes + 100), 1_MiB);
    EXPECT_LE(ns_.info().used, 4_MiB + 256_KiB);
    for (std::uint64_t key = 0; key < keys;) {
      on_one_thread(*map, [&](const HostKeyedRef& ref) {
        while (key < keys && ref.erase(ByteView::of(key))) ++key;
      });
    }
    EXPECT_EQ(store.size(), 0);
    EXPECT_GT(put_until_full(*map, 0, bytes), 10);
    store.clear();
  }
}

TEST_F(MappedStore, TheHostLeavesALaunchItsRoom) {
  KeyedStore store = open({.capacity = 8_MiB});
  const Bytes value = random_bytes(20'000, 1);
  std::uint64_t keys = 0;
  on_one_thread(*map_store(gpu_, store, 2_MiB), [&](const HostKeyedRef& ref) {
    KeyedStore other(ns_, "kv");
    EXPECT_FAILS(no_space, "full", [&] {
      for (;; ++keys) put(other, {{key_of_number(keys), value}});
    }());
    const std::uint64_t of_host = keys;
    while (ref.put(kOwn, ByteView::of(keys), {value.data(), value.size()})) ++keys;
    EXPECT_GT(keys - of_host, 100);
  });
  EXPECT_EQ(store.size(), keys);
  EXPECT_LE(ns_.info().used, 8_MiB);
}

TEST_F(MappedStore, AReaderLetsGoOfACopyThatIsTakenBack) {
  const TempFolder disk;
  Namespace ns = Namespace::create(disk / "data.pm");
  const TempFolder memory("/dev/shm");
  ns.attach(memory / "fast.pm", {8_MiB});
  KeyedStore store = KeyedStore::open_or_create(ns, "kv");
  const KeyedStore readers(Namespace::open(disk / "data.pm"), "kv");
  const KeyedValues values{{key_of_number(0), random_bytes(1_MiB, 1)}};
  put(store, values);
  ns.place({.names = {"kv"}, .on = {disk / "data.pm", memory / "fast.pm"}});
  const auto map = map_store(gpu_, readers);
  ns.place({.names = {"kv"}, .on = {disk / "data.pm"}});
  EXPECT_TRUE(found_by_kernel(*map, 1) == values);
  put(ns, "other", Bytes(2_MiB));
  ns.place({.names = {"other"}, .on = {disk / "data.pm", memory / "fast.pm"}});
  EXPECT_TRUE(found_by_kernel(*map, 1) == values);
}

TEST_F(MappedStore, OverwritingFiftyKeysForEverKeepsTheFileWithinItsCapacity) {
  const KeyedStore store = open({.capacity = 8_MiB});
  const auto map = map_store(gpu_, store);
  const Bytes value = random_bytes(4000, 1);
  for (int launch = 0; launch < 60; ++launch) {
    run_launch<HostKeyedRef>(*map, 2, [&](const auto& ref, unsigned) {
      for (std::uint64_t turn = 0; turn < 100; ++turn)
        ASSERT_TRUE(ref.put(kOwn, ByteView::of(turn % 50), {value.data(), value.size()}));
    });
  }
  EXPECT_EQ(store.size(), 50);
  EXPECT_LE(fs::file_size(medium_.path()), 8_MiB);
}

TEST_F(MappedStore, ACacheKeepsWhatKernelsFind) {
  const KeyedStore cache = open({.capacity = 4_MiB, .cache = true});
  const auto map = map_store(gpu_, cache);
  std::uint64_t keys = 0;
  for (int launch = 0; launch < 30; ++launch) {
    keys = put_until_full(*map, keys, 10'000);
    EXPECT_EQ(found_by_kernel(*map, 1).size(), 1);
  }
  EXPECT_GT(keys * 10'000, 12_MiB);
  EXPECT_FALSE(cache.contains(key_of_number(1)));
  EXPECT_TRUE(cache.contains(key_of_number(keys - 1)));
}

TEST_F(MappedStore, DamageIsMendedOrNamed) {
  KeyedStore store = open();
  const KeyedValues values{{key_of_number(0), random_bytes(1_MiB, 1)}};
  put(store, values);
  const ArrayRecord data = store_of(ns_)->catalog()->at({"kv", "0.data"});
  medium_.flip(data.data_offset + 5000);
  EXPECT_TRUE(found_by_kernel(*map_store(gpu_, KeyedStore(medium_.open(), "kv")), 1) == values);
  medium_.flip(data.data_offset + 5000);
  ruin(medium_, data, 5000);
  EXPECT_FAILS(damaged, "kv", map_store(gpu_, KeyedStore(medium_.open(), "kv")));
}

TEST(MappedStorePower, ACutKeepsEveryAcknowledgedChangeInOrder) {
  for (const Hardware hardware : {Hardware::pmem, Hardware::disk}) {
    CrashLab lab(hardware);
    Namespace ns = lab.open_writer();
    std::vector<Report> reports(3);
    const auto map =
        map_store(pretend_gpu({.path = lab.path(), .stall_timeout = std::chrono::minutes(2)}),
                  KeyedStore::open_or_create(ns, "kv"), 1_MiB);
    lab.judge = [&](const Contents& found) { return store_has_story(found, reports, 10); };
    lab.watch();
    tell_story(*map, reports, 0, 5);
    tell_story(*map, reports, 5, 10);
    lab.durable.at_sync = nullptr;
    EXPECT_EQ(lab.loss(), "");
    EXPECT_GT(lab.images(), 20);
    EXPECT_TRUE(is_all_right(reports));
  }
}

}  // namespace
}  // namespace pmgpu::test
