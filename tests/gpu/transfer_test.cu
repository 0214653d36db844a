#include <pmgpu/gpu.cuh>

#include "support/access/ways.hpp"
#include "support/gpu/device_bytes.hpp"

namespace pmgpu::test {
namespace {

using Byte = std::uint8_t;

/// Slow enough that whatever does not wait for it sees the old bytes.
__global__ void slow_xor_kernel(const Byte* in, Byte* out, std::uint64_t count) {
  constexpr long long kCycles = 2'000'000;
  for (const long long start = clock64(); clock64() - start < kCycles;) {
  }
  for (std::uint64_t i = (blockIdx.x * blockDim.x) + threadIdx.x; i < count;
       i += std::uint64_t{gridDim.x} * blockDim.x) {
    out[i] ^= in[i];
  }
}

__global__ void failing_kernel() { __trap(); }

class GpuTransferTest : public WayTest {
 protected:
  GpuTransferTest() : WayTest(true) {}
  void SetUp() override {
    require_gpu();
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
  }
  void TearDown() override { cudaStreamDestroy(stream_); }

  static Gpu gpu_by(Path path) {
    return Gpu(0, {.path = path, .gpu_memory = 2_MiB, .host_memory = 8_MiB});
  }
  void xor_slowly(const Byte* in, Byte* out, std::uint64_t count) const {
    slow_xor_kernel<<<32, 256, 0, stream_>>>(in, out, count);
  }

  cudaStream_t stream_ = nullptr;
};
ON_ALL_WAYS(GpuTransferTest);

TEST_P(GpuTransferTest, ReadsManyRangesAfterTheStreamsWork) {
  const Gpu gpu = gpu_by(GetParam().path);
  const std::vector<Range> ranges = random_ranges(x_.size(), 3000, 1);
  const Bytes expected = gather(x_, ranges);
  const DeviceBytes noise(random_bytes(expected.size(), 2));
  const DeviceBytes target{Bytes(expected.size())};
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 21; ++i) xor_slowly(noise.data(), target.data(), expected.size());
    EXPECT_EQ(gpu.read(ns_.array("x"), ranges, target.span(), stream_).path, GetParam().path);
    EXPECT_EQ(target.to_host(), expected);
  }
  EXPECT_GE(gpu.counters(GetParam().path).bytes_read, 2 * x_.size());
}

TEST_P(GpuTransferTest, ParksOneBufferWhileAnotherComesBack) {
  const Gpu gpu = gpu_by(write_path());
  const Bytes y = random_bytes(5_MiB + 3, 2);
  const DeviceBytes made(y);
  const DeviceBytes leaving{Bytes(y.size())};
  const DeviceBytes coming{Bytes(x_.size())};
  Transaction tx = ns_.begin();
  const NewArray parked = tx.create<Byte>("y", {y.size()});
  for (int i = 0; i < 21; ++i) xor_slowly(made.data(), leaving.data(), y.size());
  Transfer out = gpu.offload(parked, 0, leaving.span(), stream_);
  Transfer in = gpu.prefetch(ns_.array("x"), 0, coming.span(), stream_);
  EXPECT_FAILS(busy, "array 'y'", tx.commit());
  in.wait();
  out.wait();
  tx.commit();
  EXPECT_EQ(out.path().path, write_path());
  EXPECT_EQ(coming.to_host(), x_);
  EXPECT_EQ(get(medium_.open(), "y"), y);
  EXPECT_EQ(gpu.counters().bytes_written, y.size());
}

TEST_P(GpuTransferTest, KernelsReadAndWriteStreams) {
  const DeviceBytes copy{Bytes(x_.size())};
  const PathChoice reading =
      gpu_by(GetParam().path)
          .stream<const Byte>(ns_.array("x"), stream_,
                              [&](Ref<const Byte> window, std::uint64_t first) {
                                xor_slowly(window.data(), copy.data() + first, window.size());
                              });
  EXPECT_EQ(reading.path, GetParam().path);
  EXPECT_EQ(copy.to_host(), x_);

  Transaction tx = ns_.begin();
  const PathChoice writing =
      gpu_by(write_path())
          .stream<Byte>(tx.create<Byte>("y", {x_.size()}), stream_,
                        [&](Ref<Byte> window, std::uint64_t first) {
                          xor_slowly(copy.data() + first, window.data(), window.size());
                        },
                        {.window = 200'001});
  tx.commit();
  EXPECT_EQ(writing.path, write_path());
  EXPECT_EQ(get(medium_.open(), "y"), x_);
}

TEST_P(GpuTransferTest, DamageInMidStreamIsNamedAndReachesNoKernel) {
  for (const std::uint64_t at : {2_MiB + 5, 3_MiB + 76}) {
    damage_x_at(at);
    const DeviceBytes difference(x_);
    std::uint64_t reached = 0;
    const auto compare = [&](Ref<const Byte> window, std::uint64_t first) {
      xor_slowly(window.data(), difference.data() + first, window.size());
      reached = first + window.size();
    };
    EXPECT_FAILS(damaged, "block at byte " + std::to_string(at / 4096 * 4096),
                 gpu_by(GetParam().path).stream<const Byte>(ns_.array("x"), stream_, compare));
    EXPECT_LE(reached, at);
    Bytes expected = x_;
    std::fill_n(expected.begin(), reached, 0);
    EXPECT_EQ(difference.to_host(), expected);
    damage_x_at(at);
  }
}

TEST_P(GpuTransferTest, AKernelThatNeverStartsIsNoResult) {
  const auto too_wide = [&](auto, std::uint64_t) {
    slow_xor_kernel<<<1, 5000, 0, stream_>>>(nullptr, nullptr, 0);
  };
  EXPECT_FAILS(cuda, "array 'x'",
               gpu_by(GetParam().path).stream<const Byte>(ns_.array("x"), stream_, too_wide));
  const Gpu gpu = gpu_by(write_path());
  const DeviceBytes source(x_);
  Transaction tx = ns_.begin();
  const NewArray y = tx.create<Byte>("y", {x_.size()});
  too_wide(0, 0);
  EXPECT_FAILS(cuda, "an earlier launch", gpu.write(y, 0, source.span(), stream_));
  EXPECT_FAILS(cuda, "an earlier launch", gpu.stream<Byte>(y, stream_, too_wide));
  EXPECT_FAILS(invalid_argument, "cannot be committed", tx.commit());
}

TEST_P(GpuTransferTest, ATransferInFlightLeavesAGraphCaptureAlone) {
  const Gpu gpu = gpu_by(Path::staged);
  const DeviceBytes target{Bytes(x_.size())};
  gpu.read(ns_.array("x"), 0, target.span(), stream_);
  for (int i = 0; i < 20; ++i) xor_slowly(target.data(), target.data(), x_.size());
  Transfer coming = gpu.prefetch(ns_.array("x"), 0, target.span(), stream_);
  ASSERT_EQ(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal), cudaSuccess);
  coming.wait();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_EQ(target.to_host(), x_);
}

TEST_P(GpuTransferTest, PlainHostMemoryIsRefused) {
  Bytes host(100);
  EXPECT_FAILS(invalid_argument, "not all in the memory of GPU 0",
               gpu_by(GetParam().path).read(ns_.array("x"), 0, std::span(host), stream_));
}

class GpuStreamTest : public testing::Test {
  void SetUp() override { require_gpu(); }
};

// In a process of its own, since a trap ruins the CUDA context.
TEST_F(GpuStreamTest, AKernelThatTrapsInMidStreamCommitsNothingAndDoesNotHang) {
  const auto trap_and_commit = [] {
    const TestMedium medium(MediumKind::file);
    Namespace ns = medium.create();
    Transaction tx = ns.begin();
    const auto trap_later = [](Ref<int>, std::uint64_t first) {
      if (first == 5_MiB) failing_kernel<<<1, 1>>>();
    };
    return fails(Errc::cuda, "array 'y'",
                 [&] {
                   Gpu().stream<int>(tx.create<int>("y", {16_MiB}), nullptr, trap_later,
                                     {.window = 1_MiB});
                 }) &&
           fails(Errc::invalid_argument, "cannot be committed", [&] { tx.commit(); });
  };
  expect_in_a_new_process(trap_and_commit);
}

}  // namespace
}  // namespace pmgpu::test
