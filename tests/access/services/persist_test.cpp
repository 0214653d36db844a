#include <cstring>

#include "base/stopwatch.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

using std::chrono::milliseconds;

class EditedMapTest : public MediumTest {
 protected:
  EditedMapTest() { put(ns_, "x", x_); }

  void store(EditedMap& map, std::uint64_t at, std::uint8_t value) {
    x_[at] = value;
    map.data()[at] = std::byte{value};
  }
  static std::uint64_t written_by(const SharedGpu& gpu) {
    return gpu->counters().of(Path::automatic).bytes_written;
  }

  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(5_MiB + 77, 1);
};
ON_ALL_MEDIA(EditedMapTest);

TEST_P(EditedMapTest, ThreadsPersistByTheBestPath) {
  const auto map = map_edit(pretend_gpu(), ns_.edit("x", {.first = 100}));
  const bool copies = is_on_disk(GetParam()) || GetParam() == MediumKind::fsdax;
  EXPECT_EQ(map->path().path, copies ? Path::staged : Path::mapped);
  run_threads(*map, 3, [&](HostRef ref) {
    for (std::uint64_t at = ref.thread * 8; at < map->bytes(); at += 400'000) {
      ref.data[at] = ++x_[100 + at];
      EXPECT_TRUE(ref.persist(at, 1));
    }
    EXPECT_TRUE(ref.persist(map->bytes(), 0));
  });
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
  map->close();
  EXPECT_TRUE(ns_.array("x").sealed() && ns_.check().ok());
}

TEST_P(EditedMapTest, OfACopyOnlyChangedBlocksAreWritten) {
  const auto gpu = pretend_gpu({.path = Path::staged});
  const auto map = map_edit(gpu, ns_.edit("x"));
  for (const std::uint64_t at : {5_KiB, 5_KiB + 1, 3_MiB, x_.size() - 1}) store(*map, at, ~x_[at]);
  map->persist({0, x_.size()});
  EXPECT_EQ(written_by(gpu), 3 * kBlockBytes);
  store(*map, 5_KiB, ~x_[5_KiB]);
  map->start_persisting({0, x_.size()}, gpu->fence()).wait();
  EXPECT_EQ(written_by(gpu), 4 * kBlockBytes);
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
  EXPECT_FAILS(invalid_argument, "out of range", map->persist({1, x_.size()}));
}

TEST_P(EditedMapTest, MapsAndReadsShareOneCopy) {
  const auto gpu = pretend_gpu({.path = Path::staged});
  const auto map = map_edit(gpu, ns_.edit("x"));
  const auto second = map_edit(gpu, ns_.edit("x", {.first = 9000, .count = 1}));
  EXPECT_EQ(second->data(), map->data() + 9000);
  const ReadMap for_reading(*gpu, current_version(ns_.array("x")), {9000, 1}, Path::staged);
  EXPECT_EQ(for_reading.data(), second->data());
  store(*map, 9000, ~x_[9000]);
  EXPECT_TRUE(get(ns_, "x") == x_);
  store(*map, 4_MiB, ~x_[4_MiB]);
  EXPECT_TRUE(read_whole(gpu, ns_.array("x")) == x_);
  Transfer late = map->start_persisting({0, 10}, nullptr);
  second->close();
  map->close();
  late.wait();
  EXPECT_FAILS(busy, "mapped for reading", ns_.edit("x"));
}

TEST_P(EditedMapTest, AMapThatFailsLeavesTheArrayAsItWas) {
  const auto gpu = pretend_gpu({.path = Path::staged, .host_memory = 1_MiB});
  EXPECT_FAILS(over_budget, "a batch is used", map_edit(gpu, ns_.edit("x")));
  EXPECT_TRUE(ns_.array("x").sealed() && ns_.check().ok());
  map_edit(gpu, ns_.edit("x", {.count = 10}));
  EXPECT_FAILS(over_budget, "a batch is used", map_edit(gpu, ns_.edit("x")));
  EXPECT_TRUE(ns_.edit("x").interrupted());
}

TEST(PersistOnEadr, TheFenceIsAll) {
  const TestMedium medium(MediumKind::devdax);
  setenv("PMEM2_FORCE_GRANULARITY", "BYTE", 1);
  Namespace ns = medium.create();
  put(ns, "x", Bytes(100));
  const auto map = map_edit(pretend_gpu(), ns.edit("x"));
  run_threads(*map, 1, [](HostRef ref) {
    EXPECT_TRUE(ref.persist(0, 100));
    EXPECT_TRUE(ref.target.link.fence_only);
    EXPECT_EQ(ref.target.link.kernel->tickets, 0U);
    EXPECT_FALSE(ref.persist(0, 101));
    EXPECT_FALSE(ref.persist(0, 1));
  });
  EXPECT_FAILS(invalid_argument, "outside its map", map->close());
}

class PersistRing : public testing::TestWithParam<Hardware> {
 protected:
  void open(std::uint64_t bytes, milliseconds timeout = std::chrono::minutes(1)) {
    put(ns_, "x", Bytes(bytes));
    map_ = map_edit(pretend_gpu({.path = lab_.path(), .stall_timeout = timeout}), ns_.edit("x"));
  }

  [[nodiscard]] bool all_is_durable() const {
    return std::memcmp(&lab_.durable.image[record_of(ns_.array("x")).data_offset], map_->data(),
                       map_->bytes()) == 0;
  }

  void expect_no_acknowledgement() {
    run_threads(*map_, 3, [](HostRef ref) {
      ref.data[ref.thread * 8] = 1;
      for (int i = 0; i < 3; ++i) EXPECT_FALSE(ref.persist(ref.thread * 8, 1));
    });
  }

  void expect_failure_for_good(Errc code, std::string_view words) {
    EXPECT_TRUE(fails(code, words, [&] { map_->settle([] {}); }));
    EXPECT_TRUE(fails(code, words, [&] { map_->persist({0, 1}); }));
    EXPECT_TRUE(fails(code, words, [&] { run_threads(*map_, 1, [](HostRef) { ADD_FAILURE(); }); }));
    EXPECT_FAILS(read_only, words, ns_.begin());
    EXPECT_TRUE(fails(code, words, [&] { map_->close(); }));
    map_.reset();
    EXPECT_FALSE(ns_.array("x").sealed());
  }

  CrashLab lab_{GetParam()};
  Namespace ns_ = lab_.open_writer();
  std::unique_ptr<EditedMap> map_;
};
INSTANTIATE_TEST_SUITE_P(Both, PersistRing, testing::Values(Hardware::pmem, Hardware::disk),
                         [](const auto& test) {
                           return test.param == Hardware::disk ? "disk" : "pmem";
                         });

TEST_P(PersistRing, PostsGoRoundItManyTimesAndShareSyncs) {
  constexpr std::uint64_t kPosts = 5 * ring::kSlots;
  open(kPosts * 8);
  run_threads(*map_, 4, [](HostRef ref) {
    std::vector<ring::Place> places;
    for (std::uint64_t i = ref.thread; i < kPosts; i += 4) {
      ref.data[i * 8] = static_cast<std::uint8_t>(i | 1U);
      places.push_back(ref.post(i * 8, 1));
    }
    EXPECT_TRUE(
        std::all_of(places.rbegin(), places.rend(), [&](auto place) { return ref.wait(place); }));
  });
  EXPECT_TRUE(all_is_durable());
  EXPECT_LT(lab_.durable.syncs, kPosts / 4);
}

TEST_P(PersistRing, ALongRangeTakesSeveralSlots) {
  open((ring::kMostLines * ring::kLineBytes) + 4097);
  run_threads(*map_, 1, [&](HostRef ref) {
    std::memset(ref.data + 1, 7, map_->bytes() - 1);
    const ring::Place place = ref.post(1, map_->bytes() - 1);
    EXPECT_EQ(place.count, 2U);
    EXPECT_TRUE(ref.wait(place));
  });
  EXPECT_TRUE(all_is_durable());
}

TEST_P(PersistRing, HostAndThreadsPersistTheSameBlocksAtOnce) {
  open(8192);
  run_threads(*map_, 4, [&](HostRef ref) {
    for (std::uint64_t at = ref.thread * 8; at < 8192; at += 32) {
      ref.data[at] = 1;
      ref.thread == 0 ? map_->persist({at, 1}) : static_cast<void>(ref.persist(at, 1));
    }
  });
  EXPECT_TRUE(all_is_durable());
}

TEST_P(PersistRing, AFailedSyncIsNeverAcknowledged) {
  open(100);
  lab_.durable.at_sync = [failed = false](const Image&) mutable {
    if (!std::exchange(failed, true)) throw Error(Errc::io, "the drive failed");
  };
  expect_no_acknowledgement();
  expect_failure_for_good(Errc::io, "the drive failed");
}

TEST_P(PersistRing, AFullDiskIsNeverAcknowledged) {
  open(100);
  lab_.durable.fail_writes = Errc::no_space;
  if (GetParam() == Hardware::pmem) {
    EXPECT_FAILS(no_space, "injected", map_->close());
    EXPECT_FALSE(ns_.array("x").sealed());
    return;
  }
  expect_no_acknowledgement();
  expect_failure_for_good(Errc::no_space, "injected");
}

TEST_P(PersistRing, AStalledServiceEndsInAnErrorWithinABound) {
  open(100, milliseconds(100));
  const StalledMedium stall(lab_, ns_);
  const Stopwatch watch;
  expect_no_acknowledgement();
  expect_failure_for_good(Errc::timed_out, "array 'x'");
  EXPECT_LT(watch.seconds(), 10);
}

TEST_P(PersistRing, SoDoesAStallThatNoKernelWaitsFor) {
  open(100, milliseconds(100));
  const StalledMedium stall(lab_, ns_);
  run_threads(*map_, 1, [&](HostRef ref) {
    EXPECT_EQ(ref.post(0, 1).count, 1U);
    stall.wait_until_met();
  });
  EXPECT_FAILS(timed_out, "persist array 'x': the medium has stalled", map_->close());
  map_.reset();
}

TEST_P(PersistRing, AFailedKernelIsTheNamespacesFailure) {
  open(100);
  Fence trapped = []() -> bool { throw Error(Errc::cuda, "it trapped"); };
  map_->launch([](const ring::Target&) {}, [&] { return trapped; });
  EXPECT_FAILS(cuda, "it trapped", map_->start_persisting({0, 1}, trapped).wait());
  expect_failure_for_good(Errc::cuda, "it trapped");
}

TEST_P(PersistRing, ARangeOutsideTheMapFailsIt) {
  open(100);
  run_threads(*map_, 1, [&](HostRef ref) {
    EXPECT_FALSE(ref.persist(1, UINT64_MAX));
    EXPECT_FAILS(read_only, "outside its map", ns_.begin());
    EXPECT_FALSE(ref.persist(0, 1));
  });
  expect_failure_for_good(Errc::invalid_argument, "outside its map of array 'x'");
}

TEST_P(PersistRing, AnIdleServiceUsesNoCpu) {
  // CUDA's threads, which an earlier test may have started, are never idle.
  expect_in_a_new_process([&] {
    open(100);
    for (int round = 0; round < 2; ++round) {
      bool persisted = false;
      run_threads(*map_, 1, [&](HostRef ref) { persisted = ref.persist(0, 1); });
      if (!persisted || !falls_idle(milliseconds(1))) return false;
    }
    return true;
  });
}

}  // namespace
}  // namespace pmgpu::test
