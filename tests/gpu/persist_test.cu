#include <cooperative_groups.h>

#include <thread>

#include <pmgpu/gpu.cuh>

#include "base/stopwatch.hpp"
#include "support/base/system.hpp"
#include "support/gpu/device_bytes.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

namespace cg = cooperative_groups;
using ByteRef = EditRef<std::uint8_t>;
using std::chrono::milliseconds;

enum class By { thread, warp, coalesced, block, split };

/// Thread i stores `value` in byte i, and then what its persist answered in answers[i].
__global__ void persist_kernel(ByteRef bytes, By by, std::uint8_t value, std::uint8_t* answers) {
  const auto block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  const std::uint64_t i = (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  bytes[i] = value;
  bool durable = false;
  if (by == By::thread || (by == By::coalesced && i % 3 == 0)) {
    durable = bytes.persist(i);
  } else if (by == By::coalesced) {
    durable = bytes.persist(cg::coalesced_threads(), i - warp.thread_rank(), 32);
  } else if (by == By::warp) {
    durable = bytes.persist(warp, i - warp.thread_rank(), 32);
  } else if (by == By::block) {
    durable = bytes.persist(block, i - threadIdx.x, blockDim.x);
  } else {
    const Ticket own = bytes.post(i);
    const GroupTicket all = bytes.post(block, i - threadIdx.x, blockDim.x);
    durable = bytes.wait(block, all) && bytes.wait(own) && bytes.wait(Ticket());
  }
  answers[i] = durable ? 1 : 0;
}

__global__ void persist_range_kernel(ByteRef bytes, Range range) {
  bytes.persist(range.first, range.count);
}

__global__ void trap_while_persisting_kernel(ByteRef bytes) {
  if (blockIdx.x == 50) __trap();
  for (int i = 0; i < 100; ++i) bytes.persist(threadIdx.x);
}

Bytes answers_of(const EditMap<std::uint8_t>& map, By by, std::uint8_t value) {
  const DeviceBytes answers(Bytes(map.size(), 2));
  map.launch(nullptr, [&](ByteRef bytes) {
    persist_kernel<<<static_cast<unsigned>(map.size() / 256), 256>>>(bytes, by, value,
                                                                     answers.data());
  });
  return answers.to_host();
}

class GpuEditTest : public MediumTest {
 protected:
  void SetUp() override {
    require_gpu();
    put(ns_, "x", Bytes(kBytes));
  }

  static constexpr std::uint64_t kBytes = 64_KiB;
  Namespace ns_ = medium_.create();
};
ON_ALL_MEDIA(GpuEditTest);

TEST_P(GpuEditTest, ThreadsWarpsAndBlocksPersist) {
  auto map = Gpu().map<std::uint8_t>(ns_.edit("x"));
  std::uint8_t value = 0;
  for (const By by : {By::thread, By::warp, By::coalesced, By::block, By::split}) {
    EXPECT_TRUE(answers_of(map, by, ++value) == Bytes(kBytes, 1));
    EXPECT_TRUE(get(medium_.open(), "x") == Bytes(kBytes, value));
  }
  map.close(nullptr);
  EXPECT_TRUE(ns_.array("x").sealed() && ns_.check().ok());
  EXPECT_FAILS(invalid_argument, "closed", map.persist(nullptr));
}

TEST_P(GpuEditTest, TheHostPersistsInTheStreamsOrder) {
  const Gpu gpu;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  auto map = gpu.map<std::uint8_t>(ns_.edit("x", {.first = 100, .count = 9000}));
  const DeviceBytes ones(Bytes(9000, 1));
  Bytes expected(kBytes);
  for (const std::uint64_t count : {10, 9000}) {
    EXPECT_EQ(cudaMemcpyAsync(map.data(), ones.data(), count, cudaMemcpyDefault, stream),
              cudaSuccess);
    count == 10 ? map.persist({0, count}, stream) : map.persist_async(stream).wait();
    std::fill_n(&expected[100], count, 1);
    EXPECT_TRUE(get(medium_.open(), "x") == expected);
  }
  EXPECT_EQ(gpu.map<const std::uint8_t>(ns_.array("x"), 100, 5).data(), map.data());

  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), cudaSuccess);
  EXPECT_FAILS(invalid_argument, "captured", map.launch(stream, [](ByteRef) {}));
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  map.close(stream);
  EXPECT_TRUE(ns_.check().ok());
  cudaStreamDestroy(stream);
}

TEST_P(GpuEditTest, AMapThatIsDestroyedSealsWhatItLeavesAndInterruptsTheNext) {
  const DeviceBytes answers{Bytes(kBytes)};
  Gpu().map<std::uint8_t>(ns_.edit("x")).launch(nullptr, [&](ByteRef bytes) {
    persist_kernel<<<kBytes / 256, 256>>>(bytes, By::warp, 7, answers.data());
  });
  EXPECT_TRUE(answers.to_host() == Bytes(kBytes, 1));
  EXPECT_TRUE(get(ns_, "x") == Bytes(kBytes, 7));
  EXPECT_TRUE(ns_.array("x").sealed() && ns_.check().ok());
  EXPECT_FAILS(wrong_type, "not float32", Gpu().map<float>(ns_.edit("x")));
  EXPECT_TRUE(Gpu().map<std::uint8_t>(ns_.edit("x")).interrupted());
}

class GpuRingTest : public testing::TestWithParam<Hardware> {
 protected:
  void SetUp() override { require_gpu(); }

  EditMap<std::uint8_t> open(std::uint64_t bytes, milliseconds timeout = std::chrono::seconds(30)) {
    put(ns_, "x", Bytes(bytes));
    return Gpu(0, {.path = lab_.path(), .stall_timeout = timeout}).map<std::uint8_t>(ns_.edit("x"));
  }

  /// 131,072 warps, and then more threads at once than the ring has slots.
  bool a_huge_grid_completes() {
    constexpr std::uint64_t kBytes = 4_MiB;
    auto map = open(kBytes);
    const std::byte* const durable = &lab_.durable.image[record_of(ns_.array("x")).data_offset];
    const auto persists = [&](By by, std::uint8_t value) {
      return answers_of(map, by, value) == Bytes(kBytes, 1) &&
             std::count(durable, durable + kBytes, std::byte{value}) == kBytes;
    };
    return persists(By::warp, 1) && persists(By::thread, 2);
  }

  CrashLab lab_{GetParam()};
  Namespace ns_ = lab_.open_writer();
};
INSTANTIATE_TEST_SUITE_P(Both, GpuRingTest, testing::Values(Hardware::pmem, Hardware::disk),
                         [](const auto& test) {
                           return test.param == Hardware::disk ? "disk" : "pmem";
                         });

TEST_P(GpuRingTest, AGridFarLargerThanTheGpuCompletes) { EXPECT_TRUE(a_huge_grid_completes()); }

TEST_P(GpuRingTest, SoDoesOneWhenLaunchesBlock) {
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  expect_in_a_new_process([&] { return a_huge_grid_completes(); });
  unsetenv("CUDA_LAUNCH_BLOCKING");
  unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
}

TEST_P(GpuRingTest, AKernelThatTrapsIsAnErrorOnTheHost) {
  expect_in_a_new_process([&] {
    auto map = open(1024);
    const Stopwatch watch{};
    return fails(Errc::cuda, "array 'x'",
                 [&] {
                   map.launch(nullptr, [](ByteRef bytes) {
                     trap_while_persisting_kernel<<<100, 64>>>(bytes);
                   });
                   map.close(nullptr);
                 }) &&
           fails(Errc::read_only, "array 'x'", [&] { static_cast<void>(ns_.begin()); }) &&
           !ns_.array("x").sealed() && watch.seconds() < 10;
  });
}

TEST_P(GpuRingTest, AFailedSyncOrAFullDiskIsNeverAcknowledged) {
  auto map = open(1_MiB);
  if (GetParam() == Hardware::disk) lab_.durable.fail_writes = Errc::no_space;
  lab_.durable.at_sync = [](const Image&) { throw Error(Errc::no_space, "injected sync failure"); };
  EXPECT_TRUE(answers_of(map, By::warp, 1) == Bytes(1_MiB, 0));
  EXPECT_FAILS(no_space, "injected", map.wait(nullptr));
  EXPECT_FAILS(no_space, "injected", map.close(nullptr));
  EXPECT_FALSE(ns_.array("x").sealed());
}

TEST_P(GpuRingTest, AStalledServiceEndsInAnErrorWithinABound) {
  auto map = open(4_MiB, milliseconds(200));
  const StalledMedium stall(lab_, ns_);
  const Stopwatch watch{};
  EXPECT_TRUE(answers_of(map, By::thread, 1) == Bytes(4_MiB, 0));
  EXPECT_FAILS(timed_out, "array 'x'", map.close(nullptr));
  EXPECT_LT(watch.seconds(), 5);
}

TEST_P(GpuRingTest, ABadRangeOrLaunchIsToldToTheHost) {
  auto map = open(1024);
  EXPECT_FAILS(cuda, "earlier launch", map.launch(nullptr, [](ByteRef bytes) {
    persist_range_kernel<<<1, 5000>>>(bytes, {0, 1});
  }));
  map.launch(nullptr, [](ByteRef bytes) { persist_range_kernel<<<1, 1>>>(bytes, {1000, 25}); });
  EXPECT_FAILS(invalid_argument, "outside its map", map.persist_async(nullptr).wait());
}

// Libraries that earlier tests have loaded keep threads of their own busy.
TEST_P(GpuRingTest, AnIdleServiceUsesNoCpu) {
  expect_in_a_new_process([&] {
    auto map = open(1024);
    map.launch(nullptr, [](ByteRef bytes) { persist_range_kernel<<<1, 1>>>(bytes, {0, 1}); });
    return falls_idle(milliseconds(5));
  });
}

}  // namespace
}  // namespace pmgpu::test
