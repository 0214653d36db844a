#include "base/threads/workers.hpp"

#include <sched.h>

#include <future>

#include "base/copy.hpp"
#include "base/os/numa.hpp"
#include "support/base/system.hpp"

namespace pmgpu::test {
namespace {

Workers::Steps counting_to(int count, std::function<void(int)> step) {
  return [count, step = std::move(step), next = 0]() mutable -> Workers::Step {
    if (next == count) return nullptr;
    return [&step, number = next++](unsigned) { step(number); };
  };
}

TEST(WorkersTest, TheEarliestFailureIsToldAndStopsOnlyItsOwnJob) {
  Workers workers(4, [] {});
  std::promise<void> later_one_fails;
  std::atomic<int> steps{0};
  const auto failing = workers.start(nullptr, counting_to(INT32_MAX, [&](int number) {
                                       if (number == 1) later_one_fails.set_value();
                                       if (number == 0) later_one_fails.get_future().wait();
                                       if (number < 2)
                                         throw Error(Errc::io, "step " + std::to_string(number));
                                     }));
  workers.start(nullptr, counting_to(1000, [&](int) { ++steps; })).reset();
  EXPECT_EQ(steps, 1000);
  EXPECT_FAILS(io, "step 0", failing->wait());
}

TEST(WorkersTest, AForkedChildIsToldAndDoesNotHang) {
  auto workers = std::make_unique<Workers>(2, [] {});
  std::promise<void> release;
  auto job = workers->start_one(nullptr, [&] { release.get_future().wait(); });
  EXPECT_TRUE(in_child([&] {
    EXPECT_FAILS(invalid_argument, "forked", job->wait());
    EXPECT_FAILS(invalid_argument, "forked", workers->start_one(nullptr, [] {}));
    job.reset();
    workers.reset();
  }));
  release.set_value();
  job->wait();
}

TEST(NumaTest, FindsADevicesNodeAndThatNodesCpus) {
  const TempFolder sysfs;
  fs::create_directories(sysfs / "bus/pci/devices/0000:3b:00.0");
  fs::create_directories(sysfs / "devices/system/node/node1");
  sysfs.write("bus/pci/devices/0000:3b:00.0/numa_node", "1\n");
  sysfs.write("devices/system/node/node1/cpulist", "2-4,9,11-12\n");
  EXPECT_EQ(numa_node_of(pci_device_folder("0000:3B:00.0", sysfs.path())), 1);
  EXPECT_EQ(numa_node_of(pci_device_folder("0000:00:00.0", sysfs.path())), kAnyNode);
  EXPECT_EQ(cpus_of_node(1, sysfs.path()), (std::vector<unsigned>{2, 3, 4, 9, 11, 12}));
  EXPECT_TRUE(cpus_of_node(kAnyNode, sysfs.path()).empty());
}

TEST(NumaTest, AThreadKeepsToTheCpusThatItIsAllowed) {
  std::jthread([] {
    const auto here = static_cast<unsigned>(sched_getcpu());
    confine_thread_to(std::array{here});
    confine_thread_to(std::array{here + 1});
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_EQ(CPU_COUNT(&allowed), 1);
    EXPECT_TRUE(CPU_ISSET(here, &allowed));
  }).join();
}

TEST(CopyTest, SharesCoverEveryByteAtEveryAlignment) {
  const Bytes source = random_bytes(200, 1);
  for (std::uint64_t place = 0; place < 17 * 17; ++place) {
    for (const std::uint64_t count : {0, 1, 15, 16, 150}) {
      Bytes target(200);
      Bytes expected = target;
      std::copy_n(&source[place % 17], count, &expected[place / 17]);
      const Copy copy{reinterpret_cast<const std::byte*>(&source[place % 17]),
                      reinterpret_cast<std::byte*>(&target[place / 17]), count};
      for (unsigned thread = 0; thread < 3; ++thread) copy_share(copy, thread, 3);
      ASSERT_EQ(target, expected);
    }
  }
}

}  // namespace
}  // namespace pmgpu::test
