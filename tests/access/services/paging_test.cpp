#include <barrier>
#include <future>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "support/access/host_paging.hpp"
#include "support/access/ways.hpp"
#include "support/base/system.hpp"

namespace pmgpu::test {
namespace {

constexpr std::uint64_t kOneSet = 32_KiB;

/// CPU threads in the place of a warp.
class Crew {
 public:
  static constexpr unsigned kSize = 4;
  struct Shared {
    std::barrier<> barrier{kSize};
    std::uint64_t value = 0;
  };

  Crew(Shared& shared, unsigned rank) : shared_(shared), rank_(rank) {}
  [[nodiscard]] unsigned thread_rank() const { return rank_; }
  static unsigned size() { return kSize; }
  void sync() const { shared_.barrier.arrive_and_wait(); }
  [[nodiscard]] std::uint64_t shfl(std::uint64_t value, unsigned from) const {
    if (rank_ == from) shared_.value = value;
    sync();
    value = shared_.value;
    sync();
    return value;
  }

 private:
  Shared& shared_;
  unsigned rank_;
};

std::vector<Way> ways_to_pages() {
  std::vector<Way> ways = all_ways();
  std::erase_if(ways, [](Way way) { return way.path == Path::p2p; });
  return ways;
}

class PagingTest : public WayTest {
 protected:
  template <class T = std::uint8_t>
  std::unique_ptr<PagedArray> open(std::uint64_t cache_bytes, const char* name = "x") {
    return std::make_unique<PagedArray>(gpu_, ElementType::of<T>(), ns_.array(name), cache_bytes);
  }
  [[nodiscard]] std::uint64_t pages_read() const {
    return gpu_->counters().of(Path::staged).bytes_read / kBlockBytes;
  }

  SharedGpu gpu_ = pretend_gpu({.path = GetParam().path});
};
INSTANTIATE_TEST_SUITE_P(Ways, PagingTest, testing::ValuesIn(ways_to_pages()), name_of_way);

TEST_P(PagingTest, ALookUpThroughALookUpNeedsFewerFramesThanThreads) {
  std::vector<std::uint32_t> links(200'000);
  for (std::size_t i = 0; i < links.size(); ++i) {
    links[i] = static_cast<std::uint32_t>(random_at(1, i) % links.size());
  }
  Transaction tx = ns_.begin();
  tx.create<std::uint32_t>("links", {links.size()}).write<std::uint32_t>(0, links);
  tx.commit();
  for (const std::uint64_t cache : {kOneSet, 5 * kOneSet}) {
    run_paged<std::uint32_t>(
        *open<std::uint32_t>(cache, "links"), 48, [&](auto a, unsigned thread) {
          for (std::uint64_t step = 0; step < 40; ++step) {
            // Half of the threads crowd on a few pages.
            const auto i = random_at(thread, step) % (thread % 2 == 0 ? links.size() : 12'000);
            ASSERT_EQ(a.at(a.at(i)), links[links[i]]);
          }
        });
  }
}

TEST_P(PagingTest, ElementsAndRangesMayLieAcrossPages) {
  using Odd = std::array<std::uint8_t, 12>;
  put(ns_, "odd", part_of_x(0, 120'000));
  run_paged<Odd>(*open<Odd>(kOneSet, "odd"), 2, [&](auto odd, unsigned thread) {
    for (std::uint64_t i = thread; i < 10'000; i += 2) {
      const Odd value = odd.at(i);
      ASSERT_EQ(Bytes(value.begin(), value.end()), part_of_x(12 * i, 12));
    }
  });
  const std::vector<Range> ranges = random_ranges(x_.size(), 60, 1);
  run_paged<std::uint8_t>(*open(kOneSet), 3, [&](auto x, unsigned thread) {
    for (std::size_t i = thread; i < ranges.size(); i += 3) {
      Bytes found(ranges[i].count);
      EXPECT_TRUE(x.read(ranges[i].first, ranges[i].count, found.data()));
      EXPECT_TRUE(found == part_of_x(ranges[i].first, ranges[i].count));
    }
    EXPECT_FALSE(x.failed());
  });
}

TEST_P(PagingTest, TeamsShareARead) {
  constexpr unsigned kCrews = 3;
  std::array<Crew::Shared, kCrews> shared;
  std::array<Bytes, kCrews> found{Bytes(9000), Bytes(9000), Bytes(9000)};
  run_paged<std::uint8_t>(*open(kOneSet), kCrews * Crew::kSize, [&](auto x, unsigned thread) {
    const unsigned number = thread / Crew::kSize;
    const Crew crew(shared[number], thread % Crew::kSize);
    for (std::uint64_t step = 0; step < 10; ++step) {
      const std::uint64_t first = random_at(number, step) % (x_.size() - 9000);
      EXPECT_TRUE(x.read(crew, first, 9000, found[number].data()));
      EXPECT_TRUE(found[number] == part_of_x(first, 9000));
    }
  });
}

TEST_P(PagingTest, WhatFitsIsReadOnceHoweverManyAskAtOnce) {
  const auto paged = open(0);
  for (int launch = 0; launch < 2; ++launch) {
    run_paged<std::uint8_t>(*paged, 6, [&](auto x, unsigned) {
      for (std::uint64_t i = 0; i < x_.size(); i += 4096) ASSERT_EQ(x.at(i), x_[i]);
    });
  }
  EXPECT_EQ(pages_read(), copies() ? ceil_div(x_.size(), 4096) : 0);
  EXPECT_LT(gpu_->host_budget().used(), 6_MiB);
}

TEST_P(PagingTest, AnIndexOutOfRangeIsNamedForGood) {
  const auto paged = open(kOneSet);
  const auto kernel = [&](auto x, unsigned) {
    EXPECT_EQ(x.at(UINT64_MAX - 1), 0);
    EXPECT_TRUE(x.failed());
    EXPECT_EQ(x.at(x_.size()), 0);
  };
  const std::string words = "array 'x' has 3145805 elements, so element 18446744073709551614,";
  EXPECT_FAILS(invalid_argument, words, run_paged<std::uint8_t>(*paged, 1, kernel));
  EXPECT_FAILS(invalid_argument, words, run_paged<std::uint8_t>(*paged, 1, [](auto, unsigned) {
                 ADD_FAILURE() << "a failed array launches nothing";
               }));
  EXPECT_FAILS(invalid_argument, "element 3145805,",
               run_paged<std::uint8_t>(*open(kOneSet), 1, [&](auto x, unsigned) {
                 Bytes found(2);
                 EXPECT_FALSE(x.read(x_.size() - 1, 2, found.data()));
               }));
  put(ns_, "the namespace is sound", Bytes(1));
}

TEST_P(PagingTest, ADamagedPageIsNeverSeenAndStopsEveryThread) {
  damage_x_at(1_MiB + 5);
  const auto kernel = [&](auto x, unsigned thread) {
    for (std::uint64_t step = 0; !x.failed(); ++step) {
      const std::uint64_t i = 1_MiB + 5 + (random_at(thread, step) % 40 * 4096);
      std::uint8_t value = 0;
      if (x.read(i, 1, &value)) {
        ASSERT_EQ(value, x_[i]);
      }
    }
  };
  EXPECT_FAILS(damaged, "the block at byte 1048576 fails",
               run_paged<std::uint8_t>(*open(2 * kOneSet), 24, kernel));
  gpu_ = pretend_gpu({.path = GetParam().path, .verify = Verify::no});
  run_paged<std::uint8_t>(*open(kOneSet), 1, [&](auto x, unsigned) {
    EXPECT_EQ(x.at(1_MiB + 5), x_[1_MiB + 5] ^ 0xFFU);
  });
}

TEST_P(PagingTest, DamageEndsTheTrustThatLetsACheckpointSkipChunks) {
  Trust& trust = store_of(ns_)->trust();
  trust.grant(1, trust.now());
  damage_x_at(0);
  const auto kernel = [](auto x, unsigned) {
    std::uint8_t value = 0;
    EXPECT_FALSE(x.read(0, 1, &value));
  };
  EXPECT_FAILS(damaged, "at byte 0", run_paged<std::uint8_t>(*open(kOneSet), 1, kernel));
  EXPECT_FALSE(trust.since(1).has_value());
}

TEST_P(PagingTest, ItAndChangesInPlaceKeepApart) {
  auto paged = open(kOneSet);
  EXPECT_FAILS(busy, "array 'x' is mapped for reading", ns_.edit("x"));
  paged.reset();
  const Array outdated = medium_.open().array("x");
  Edit edit = ns_.edit("x");
  EXPECT_FAILS(busy, "array 'x' has an open edit", open(kOneSet));
  edit.write<std::uint8_t>(9, Bytes{42});
  edit.close();
  run_paged<std::uint8_t>(*open(kOneSet), 1, [](auto x, unsigned) { EXPECT_EQ(x.at(9), 42); });
  PagedArray of_a_reader(gpu_, kByteType, outdated, 0);
  run_paged<std::uint8_t>(of_a_reader, 1, [](auto x, unsigned) { EXPECT_EQ(x.at(9), 42); });
}

TEST_P(PagingTest, AnEmptyArrayHasNoElement) {
  put(ns_, "empty", {});
  EXPECT_FAILS(invalid_argument, "has 0 elements, so element 0,",
               run_paged<std::uint8_t>(*open(0, "empty"), 1,
                                       [](auto x, unsigned) { EXPECT_EQ(x.at(0), 0); }));
}

class PagedFileTest : public testing::Test {
 protected:
  PagedFileTest() { put(ns_, "x", x_); }

  TestMedium medium_{MediumKind::file};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(1_MiB, 1);
};

TEST_F(PagedFileTest, ThePathAndTheCacheAreChosenOrRefusedWithAReason) {
  const auto open = [&](const AccessOptions& options, std::uint64_t cache) {
    return PagedArray(pretend_gpu(options), kByteType, ns_.array("x"), cache).path();
  };
  EXPECT_EQ(open({}, 0).path, Path::staged);
  EXPECT_EQ(open({.host_memory = 400_KiB}, 0).path, Path::staged);
  EXPECT_FAILS(path_unavailable, "cannot call cuFile", open({.path = Path::p2p}, 0));
  EXPECT_FAILS(invalid_argument, "takes 32", open({}, 4096));
  EXPECT_FAILS(over_budget, "its page cache", open({.host_memory = 400_KiB}, 1_MiB));
  EXPECT_FAILS(wrong_type, "holds uint8",
               PagedArray(pretend_gpu(), ElementType::of<float>(), ns_.array("x"), 0));
}

TEST_F(PagedFileTest, ThePageUsedLongestAgoMakesWay) {
  const auto gpu = pretend_gpu();
  PagedArray paged(gpu, kByteType, ns_.array("x"), kOneSet);
  run_paged<std::uint8_t>(paged, 1, [&](auto x, unsigned) {
    for (std::uint64_t page = 1; page <= 100; ++page) {
      EXPECT_EQ(x.at(0), x_[0]);
      EXPECT_EQ(x.at(page * 4096), x_[page * 4096]);
    }
  });
  EXPECT_EQ(gpu->counters().of(Path::staged).requests, 101U);
}

TEST_F(PagedFileTest, APinnedFrameKeepsItsBytesButTakesNoNewReaders) {
  PagedArray paged(pretend_gpu(), kByteType, ns_.array("x"), kOneSet);
  const auto kernel = [&](const paging::Source& source) {
    std::vector<paging::Pin<HostMachine>> pins;
    for (std::uint64_t page = 0; page < paging::kWays; ++page) {
      ASSERT_TRUE(pins.emplace_back(source, page).take());
    }
    const paging::Reader<std::uint8_t, HostMachine, false> x(source);
    auto ninth = std::async(std::launch::async, [&] { return x.at(8 * 4096); });
    std::uint64_t& oldest = source.sets->frames[pins[0].frame()];
    while (HostMachine::load(oldest) >= paging::kFirstTag) std::this_thread::yield();
    auto again = std::async(std::launch::async, [&] { return x.at(1); });
    EXPECT_EQ(again.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    EXPECT_EQ(ninth.wait_for(std::chrono::milliseconds(0)), std::future_status::timeout);
    EXPECT_EQ(source.memory[pins[0].frame() * 4096], std::byte{x_[0]});
    pins[0].release();
    EXPECT_EQ(ninth.get(), x_[8 * 4096]);
    EXPECT_EQ(again.get(), x_[1]);
  };
  paged.launch(kernel, [] { return nullptr; });
  paged.settle([] {});
}

TEST_F(PagedFileTest, TheRingGoesRoundMoreThanTwice) {
  PagedArray paged(pretend_gpu(), kByteType, ns_.array("x"), kOneSet);
  run_paged<std::uint8_t>(paged, 8, [&](auto x, unsigned thread) {
    for (std::uint64_t step = 0; step < ring::kSlots / 3; ++step) {
      const std::uint64_t i = random_at(thread, step) % x_.size();
      ASSERT_EQ(x.at(i), x_[i]);
    }
  });
}

TEST_F(PagedFileTest, WaitsEndWithinABound) {
  const auto gpu = pretend_gpu({.stall_timeout = std::chrono::milliseconds(100)});
  const Stopwatch watch;
  for (const bool overwritten : {false, true}) {
    PagedArray paged(gpu, kByteType, ns_.array("x"), kOneSet);
    paging::Source kept;
    paged.launch([&](const paging::Source& source) { kept = source; }, [] { return nullptr; });
    // Unless it is kept awake the service sleeps, which to a kernel is a medium that has stalled.
    ASSERT_TRUE(falls_idle(std::chrono::milliseconds(1)));
    if (overwritten) kept.sets->turn = 1;
    std::vector<std::jthread> threads;
    threads.reserve(20);
    for (std::uint64_t thread = 0; thread < 20; ++thread) {
      threads.emplace_back([&, thread] {
        std::uint8_t value = 0;
        const paging::Reader<std::uint8_t, HostMachine, false> x(kept);
        EXPECT_FALSE(x.read(thread / 2 * 4096, 1, &value));
      });
    }
    threads.clear();
    EXPECT_FAILS(timed_out, "waiting for a page of array 'x'", paged.settle([] {}));
  }
  EXPECT_LT(watch.seconds(), 20);
}

TEST_F(PagedFileTest, APageThatCannotBeReadEndsTrust) {
  Trust& trust = store_of(ns_)->trust();
  trust.grant(1, trust.now());
  PagedArray paged(pretend_gpu(), kByteType, ns_.array("x"), kOneSet);
  fs::resize_file(medium_.path(), record_of(ns_.array("x")).data_offset);
  const auto kernel = [](auto x, unsigned) {
    std::uint8_t value = 0;
    EXPECT_FALSE(x.read(0, 1, &value));
  };
  EXPECT_FAILS(damaged, "cut short", run_paged<std::uint8_t>(paged, 1, kernel));
  EXPECT_FALSE(trust.since(1).has_value());
}

TEST_F(PagedFileTest, AFailedKernelIsThrownAgain) {
  PagedArray paged(pretend_gpu(), kByteType, ns_.array("x"), 0);
  EXPECT_FAILS(cuda, "it trapped", paged.settle([] { throw Error(Errc::cuda, "it trapped"); }));
  EXPECT_FAILS(cuda, "it trapped", paged.settle([] {}));
}

TEST_F(PagedFileTest, AKernelThatTrapsOnAFailedAccessDoesNotHideTheCause) {
  PagedArray paged(pretend_gpu(), kByteType, ns_.array("x"), 0);
  const auto kernel = [&](const paging::Source& source) {
    EXPECT_EQ((paging::Reader<std::uint8_t, HostMachine, false>(source).at(1_MiB)), 0);
  };
  Fence trapped = []() -> bool { throw Error(Errc::cuda, "it trapped"); };
  paged.launch(kernel, [&] { return trapped; });
  EXPECT_FAILS(invalid_argument, "element 1048576,", paged.settle([&] { trapped(); }));
}

TEST_F(PagedFileTest, AReadErrorNamesTheArrayAndThePlace) {
  EXPECT_TRUE(in_child([&] {
    const Array array = medium_.open().array("x");
    refuse_io_uring();
    fail_io_between(record_of(array).data_offset + 40'960, record_of(array).data_offset + 45'056);
    {
      PagedArray mended(pretend_gpu(), kByteType, array, 0);
      run_paged<std::uint8_t>(mended, 1,
                              [&](auto x, unsigned) { EXPECT_EQ(x.at(41'000), x_[41'000]); });
    }
    const Extent parity = record_of(array).parity();
    fail_io_between(parity.offset, parity.end());
    PagedArray paged(pretend_gpu(), kByteType, array, 0);
    EXPECT_FAILS(io, "array 'x', from byte 40960",
                 run_paged<std::uint8_t>(paged, 4, [&](auto x, unsigned) {
                   EXPECT_EQ(x.at(41'000), 0);
                   EXPECT_TRUE(x.failed());
                 }));
  }));
}

}  // namespace
}  // namespace pmgpu::test
