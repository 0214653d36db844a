#include <cstring>
#include <iostream>

#include "access/maps/array_map.hpp"
#include "bench/kernels/hash_table.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"
#include "store/space/resizing.hpp"
#include "store/upkeep/object_copy.hpp"
#include "support/access/host_kernels.hpp"
#include "support/access/row_rig.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

/// Every way to change a namespace, each beside its model. The arrays that a story starts from are
/// stored before `begin` is called.
class Stories {
 public:
  explicit Stories(Hardware hardware) : lab(hardware) {}

  void transactions() {
    begin();
    lab.put(ns_, "a", fresh(6000));
    lab.put(ns_, "a", fresh(6000));
    commit([&](Transaction& tx) {
      tx.create<std::uint8_t>("grows the file", {130'000})
          .write<std::uint8_t>(0, model("grows the file") = fresh(130'000));
      tx.create<std::uint8_t>("empty", {0});
      model("empty");
      offload(gpu_, tx.create<std::uint8_t>("offloaded", {9000}), 0,
              model("offloaded") = fresh(9000))
          .wait();
      WriteMap map(gpu_, Handles::state(tx.create<std::uint8_t>("mapped", {9000})), lab.path());
      std::memcpy(map.data(), (model("mapped") = fresh(9000)).data(), 9000);
      map.close();
    });
    commit([&](Transaction& tx) {
      tx.rename("a", "b");
      model("b") = lab.in_flight.extract("a").mapped();
      tx.remove("grows the file");
      lab.in_flight.erase("grows the file");
    });
    commit([&](Transaction& tx) {
      tx.create_group("g", "test", 1).create<std::uint8_t>("zeros over old data", {20'000});
      model("g/zeros over old data") = Bytes(20'000);
    });
  }

  void edits() {
    lab.put(ns_, "x", fresh(20'000));
    begin();
    // The first shares its page of checksums with sealed blocks; the second has the page alone.
    for (const Extent range : {Extent{5000, 6000}, Extent{0, 20'000}}) {
      Edit edit = open_edit({.first = range.offset, .count = range.bytes});
      edit.write<std::uint8_t>(0, change(range.offset, 100));
      lab.acknowledge_stores("x", [&] { edit.persist(); });
      const auto map = map_edit(gpu_, std::move(edit));
      std::memcpy(map->data() + 200, change(range.offset + 200, 5000).data(), 5000);
      lab.acknowledge_stores("x",
                             [&] { map->start_persisting({200, 5000}, gpu_->fence()).wait(); });
      std::memcpy(map->data() + 64, change(range.offset + 64, 8).data(), 8);
      lab.acknowledge_stores(
          "x", [&] { run_threads(*map, 1, [](HostRef ref) { EXPECT_TRUE(ref.persist(64, 8)); }); });
      std::memcpy(map->data() + 5900, change(range.offset + 5900, 100).data(), 100);
      close(*map);
    }
  }

  void abandoned_edits() {
    lab.put(ns_, "x", fresh(20'000));
    begin();
    for (const Extent range : {Extent{5000, 6000}, Extent{0, 20'000}, Extent{9000, 11'000}}) {
      auto map = map_edit(gpu_, open_edit({.first = range.offset, .count = range.bytes}));
      std::memcpy(map->data() + 200, change(range.offset + 200, 5000).data(), 5000);
      // Of a copy, only what is persisted is kept.
      if (lab.durable.is_disk) lab.acknowledge_stores("x", [&] { map->persist({200, 5000}); });
      lab.acknowledge_stores("x", [&] { map.reset(); });
      EXPECT_TRUE(ns_.array("x").sealed());
    }
  }

  void writes() {
    lab.put(ns_, "x", fresh(20'000));
    lab.put(ns_, "y", fresh(9000));
    begin();
    commit([&](Transaction& tx) { tx.write<std::uint8_t>("x", 100, change(100, 15'000)); });
    commit([&](Transaction& tx) {
      tx.write<std::uint8_t>("x", 19'990, change(19'990, 10));
      tx.write<std::uint8_t>("x", 19'000, change(19'000, 995));
      const Bytes values = fresh(6);
      changes_of(tx).scatter("y", {3, std::array<std::uint64_t, 2>{7, 2999},
                                   reinterpret_cast<const std::byte*>(values.data())});
      std::copy_n(values.begin(), 3, &model("y")[21]);
      std::copy_n(&values[3], 3, &model("y")[8997]);
      tx.rename("y", "z");
      model("z") = lab.in_flight.extract("y").mapped();
      tx.create<std::uint8_t>("y", {100});
      tx.write<std::uint8_t>("y", 0, model("y") = fresh(100));
    });
    const auto map = map_edit(gpu_, open_edit({.first = 4096, .count = 8192}));
    commit([&](Transaction& tx) { tx.write<std::uint8_t>("x", 3000, change(3000, 10'000)); });
    close(*map);
    lab.put(ns_, "over the retired log", fresh(9000));
  }

  void batches() {
    lab.put(ns_, "x", fresh(20'000));
    commit([&](Transaction& tx) {
      tx.create<std::uint8_t>("rows", {30, 300})
          .write<std::uint8_t>(0, model("rows") = fresh(9000));
    });
    begin();
    HostBatch batch(gpu_, ns_);
    const UpdateLog elements = batch.add("x", 12);
    const UpdateLog rows = batch.add("rows", 3, UpdateUnit::row);
    const auto update = [&] {
      for (int i = 0; i < 12; ++i)
        HostBatch::set(elements, random_() % 20'000, random_(), model("x"));
      for (const int row : {13, 29, 13}) HostBatch::set(rows, row, random_(), model("rows"));
      lab.acknowledge([&] { batch.commit(); });
    };
    update();
    const auto map = map_edit(gpu_, open_edit({.first = 4096, .count = 8192}));
    update();
    close(*map);
    const Bytes values = fresh(600);
    std::copy_n(values.begin(), 300, &model("rows")[29UL * 300]);
    std::copy_n(&values[300], 300, model("rows").begin());
    lab.acknowledge([&] {
      RowRig::open(false, {.path = lab.path()}, ns_.array("rows"))->scatter({29, 0}, values);
    });
    lab.put(ns_, "over the retired log", fresh(9000));
  }

  void checkpoints() {
    Bytes large = fresh(kChunkBytes + 5000);
    Bytes small = fresh(100);
    begin();
    std::optional<HostCheckpoint> checkpoint;
    for (std::uint8_t step = 1; step <= 4; ++step) {
      // The last save finds its spare in the catalog alone.
      if (step == 1 || step == 4) {
        checkpoint.emplace(gpu_, ns_, "c");
        checkpoint->add("large", large);
        checkpoint->add("small", small);
      }
      large[kChunkBytes + (random_() % 5000)] ^= step;
      if (step % 2 == 0) small[step] ^= step;
      model("c/large") = large;
      model("c/small") = small;
      model("c#step") = {static_cast<std::uint8_t>('0' + step)};
      lab.acknowledge([&] { checkpoint->save(step); });
    }
    commit([&](Transaction& tx) {
      tx.remove("c");
      lab.in_flight.clear();
    });
  }

  void copies_and_repairs() {
    const TestMedium other(MediumKind::memory);
    {
      Namespace source = other.create();
      put(source, "a", fresh(9000));
      put(source, "x", fresh(20'000));
    }
    crash_in_edit([&] { return other.open(Mode::write); }, "x", {.first = 5000, .count = 6000},
                  fresh(100));
    const Namespace source = other.open();
    lab.put(ns_, "a", fresh(6000));
    begin();
    for (int copies = 0; copies < 3; ++copies) {
      lab.in_flight = contents_of(source);
      lab.acknowledge([&] {
        copy_between([&] { return store_of(source); }, [&] { return store_of(ns_); },
                     {.replace = true});
      });
      lab.acknowledge([&] { EXPECT_TRUE(ns_.check({.repair = true}).ok()); });
    }
    lab.put(ns_, "over the replaced arrays", fresh(9000));
  }

  void packing() {
    for (const auto& [name, bytes] : {std::pair{"gap", 30'000},
                                      {"slides", 90'000},
                                      {"hole", 20'000},
                                      {"parked", 40'000},
                                      {"fits", 3000}}) {
      lab.put(ns_, name, fresh(bytes));
    }
    const auto pack_without = [&](const std::string& name,
                                  const std::function<SpaceReport()>& pack) {
      commit([&](Transaction& tx) {
        tx.remove(name);
        lab.in_flight.erase(name);
      });
      lab.acknowledge([&] { EXPECT_GT(pack().bytes_moved, 0U); });
      lab.durable.is_full = false;
      lab.put(ns_, "over the old catalog", fresh(100));
    };
    const auto compact = [&] { return compact_store(store_of(ns_)); };
    begin();
    lab.durable.is_full = true;
    pack_without("gap", compact);
    pack_without("hole", compact);
    lab.acknowledge([&] { resize_store(store_of(ns_), 448_KiB); });
    pack_without("slides", [&] { return resize_store(store_of(ns_), 256_KiB); });
  }

  /// Four threads insert into the hash table of the examples.
  void hash_table_inserts() {
    struct Slots {
      HostRef ref;
      [[nodiscard]] std::uint64_t size() const {
        return ref.target.size / sizeof(hash_table::Slot);
      }
      hash_table::Slot& operator[](std::uint64_t index) const {
        return reinterpret_cast<hash_table::Slot*>(ref.data)[index];
      }
      [[nodiscard]] bool persist(std::uint64_t index) const {
        return ref.persist(index * sizeof(hash_table::Slot), sizeof(hash_table::Slot));
      }
    };
    constexpr unsigned kThreads = 4;
    std::vector<hash_table::Word> claims(200);
    Bytes durable_keys(120);
    lab.put(ns_, "x", Bytes(claims.size() * sizeof(hash_table::Slot)));
    begin();
    const auto map = map_edit(gpu_, open_edit({}));
    lab.judge = [&](const Contents& found) { return table_recovers(found.at("x"), durable_keys); };
    run_threads(*map, kThreads, [&](HostRef ref) {
      const hash_table::Table<Slots> table{{ref}, claims.data()};
      for (hash_table::Word key = ref.thread + 1; key <= durable_keys.size(); key += kThreads) {
        EXPECT_EQ(table.insert(key, key * kValuePerKey), hash_table::Insert::durable);
        std::atomic_ref(durable_keys[key - 1]).store(1);
      }
    });
    std::memcpy(model("x").data(), map->data(), map->bytes());
    lab.acknowledge([] {});
    close(*map);
  }

  CrashLab lab;
  std::function<void()> begin;

 private:
  Bytes fresh(std::size_t bytes) { return random_bytes(bytes, random_()); }
  Bytes& model(const std::string& name) { return lab.in_flight[name]; }

  void commit(const std::function<void(Transaction&)>& change) {
    Transaction tx = ns_.begin();
    change(tx);
    lab.acknowledge([&] { tx.commit(); });
  }

  // These three are of array "x".
  Edit open_edit(const EditOptions& options) {
    std::optional<Edit> edit;
    model("x#unsealed");
    lab.acknowledge([&] { edit = ns_.edit("x", options); });
    return std::move(edit).value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  std::span<const std::uint8_t> change(std::uint64_t first, std::uint64_t count) {
    std::copy_n(fresh(count).begin(), count, &model("x")[first]);
    return std::span(model("x")).subspan(first, count);
  }
  void close(EditedMap& map) {
    lab.in_flight.erase("x#unsealed");
    lab.acknowledge_stores("x", [&] { map.close(); });
  }

  Namespace ns_ = lab.open_writer();
  SharedGpu gpu_ = pretend_gpu({.path = lab.path()});
  std::mt19937_64 random_{11};
};

struct Story {
  std::string name;
  void (Stories::*tell)();
};

const std::vector<Story> kStoriesOfOneThread{{"transactions", &Stories::transactions},
                                             {"edits", &Stories::edits},
                                             {"abandoned_edits", &Stories::abandoned_edits},
                                             {"writes", &Stories::writes},
                                             {"batches", &Stories::batches},
                                             {"checkpoints", &Stories::checkpoints},
                                             {"copies_and_repairs", &Stories::copies_and_repairs},
                                             {"packing", &Stories::packing}};

class PowerLossStory : public testing::TestWithParam<std::tuple<Story, Hardware>> {
 protected:
  static void tell(Stories& stories) { (stories.*std::get<Story>(GetParam()).tell)(); }
  static Hardware hardware() { return std::get<Hardware>(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(All, PowerLossStory,
                         testing::Combine(testing::ValuesIn(kStoriesOfOneThread),
                                          testing::Values(Hardware::pmem, Hardware::disk)),
                         [](const auto& test) {
                           const bool disk = std::get<Hardware>(test.param) == Hardware::disk;
                           return std::get<Story>(test.param).name + (disk ? "_disk" : "_pmem");
                         });

// Together they make over 10,000 images.
TEST_P(PowerLossStory, EveryImageRecovers) {
  Stories stories(hardware());
  stories.begin = [&] { stories.lab.watch(4); };
  tell(stories);
  std::cout << stories.lab.images() << " crash images\n";
  EXPECT_EQ(stories.lab.loss(), "");
  EXPECT_GE(stories.lab.images(), 1250);
}

TEST_P(PowerLossStory, DroppingAnyOneFlushOrSyncIsNoticed) {
  int commits = 0;
  int harmless = 0;
  for (int dropped = 0;; ++dropped) {
    Stories stories(hardware());
    int seen = 0;
    bool ends_a_commit = false;
    stories.begin = [&] {
      stories.lab.durable.takes_effect = [&] {
        if (seen++ != dropped) return true;
        const Image& image = stories.lab.durable.image;
        ends_a_commit = std::memcmp(image.data(), &image[kSuperblockOffsets[1]], kBlockBytes) != 0;
        stories.lab.watch();
        return false;
      };
    };
    tell(stories);
    if (seen <= dropped) {
      EXPECT_GE(seen, 12);
      EXPECT_LT(2 * harmless, commits);
      return;
    }
    // The next sync makes up for that one, unless what is written first spoils the commit before.
    commits += ends_a_commit ? 1 : 0;
    if (ends_a_commit && stories.lab.loss().empty()) {
      ++harmless;
      continue;
    }
    EXPECT_NE(stories.lab.loss(), "") << "number " << dropped << " of " << seen;
  }
}

TEST(PowerLossOfThreads, TheHashTableKeepsEveryAcknowledgedInsert) {
  for (const Hardware hardware : {Hardware::pmem, Hardware::disk}) {
    Stories stories(hardware);
    stories.begin = [&] { stories.lab.watch(); };
    stories.hash_table_inserts();
    std::cout << stories.lab.images() << " crash images\n";
    EXPECT_EQ(stories.lab.loss(), "");
    EXPECT_GE(stories.lab.images(), 200);
  }
}

TEST(PowerLossOfThreads, TheHashTableLosesInsertsWithoutTheHostsFlush) {
  Stories stories(Hardware::pmem);
  stories.begin = [&] {
    stories.lab.durable.flushing_works = false;
    stories.lab.watch();
  };
  stories.hash_table_inserts();
  EXPECT_NE(stories.lab.loss().find("acknowledged"), std::string::npos) << stories.lab.loss();
}

}  // namespace
}  // namespace pmgpu::test
