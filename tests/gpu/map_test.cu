#include <cuda_fp16.h>

#include <cstring>
#include <thread>

#include <pmgpu/gpu.cuh>

#include "access/maps/views.hpp"
#include "gpu/processor/device_scope.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/registration.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

__global__ void add_kernel(const std::uint8_t* in, Ref<std::uint8_t> out) {
  for (std::uint64_t i = (blockIdx.x * blockDim.x) + threadIdx.x; i < out.size();
       i += std::uint64_t{gridDim.x} * blockDim.x) {
    out[i] += in[i];
  }
}

__global__ void trap_kernel() { __trap(); }

/// What a kernel sees at `data`.
Bytes read_on_gpu(const void* data, std::uint64_t count) {
  Bytes bytes(count);
  std::uint8_t* copy = nullptr;
  EXPECT_EQ(cudaMalloc(&copy, count), cudaSuccess);
  EXPECT_EQ(cudaMemset(copy, 0, count), cudaSuccess);
  add_kernel<<<64, 256>>>(static_cast<const std::uint8_t*>(data), {copy, count});
  EXPECT_EQ(cudaMemcpy(bytes.data(), copy, count, cudaMemcpyDeviceToHost), cudaSuccess);
  cudaFree(copy);
  return bytes;
}

Bytes read_on_gpu(const Map<const std::uint8_t>& map) {
  return read_on_gpu(map.data(), map.size());
}

class GpuMapTest : public MediumTest {
 protected:
  void SetUp() override {
    require_gpu();
    put(ns_, "x", x_);
  }

  static Path best() { return best_read_path(GetParam(), true); }
  static Map<const std::uint8_t> map(const Gpu& gpu, const Array& array) {
    return gpu.map<const std::uint8_t>(array);
  }

  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(3_MiB + 77, 1);
};
ON_ALL_MEDIA(GpuMapTest);

TEST_P(GpuMapTest, AKernelReadsByEveryPathFromAReadOnlyHandle) {
  for (const Path path : {Path::automatic, Path::staged}) {
    const auto x = map(Gpu(0, {.path = path}), medium_.open().array("x"));
    EXPECT_EQ(x.path().path, path == Path::staged ? path : best());
    EXPECT_EQ(read_on_gpu(x), x_);
  }
}

TEST_P(GpuMapTest, MapsOfOneArrayAndOfNeighboursCoexist) {
  const Gpu gpu;
  const Bytes small = random_bytes(100, 2);
  put(ns_, "a", small);
  put(ns_, "b", small);
  auto first = map(gpu, ns_.array("x"));
  const auto second = map(Gpu(), ns_.array("x"));
  const auto from_another_handle = map(gpu, medium_.open().array("x"));
  const auto part = gpu.map<const std::uint8_t>(ns_.array("x"), 5000, 10'000);
  const auto a = map(gpu, ns_.array("a"));
  const auto b = map(gpu, ns_.array("b"));
  for (const auto* each : {&second, &from_another_handle, &part, &a, &b}) {
    EXPECT_EQ(each->path().path, best());
  }
  first.close(nullptr);
  EXPECT_EQ(first.data(), nullptr);
  put(ns_, "x", random_bytes(9_MiB, 3));

  EXPECT_EQ(read_on_gpu(second), x_);
  EXPECT_EQ(read_on_gpu(from_another_handle), x_);
  EXPECT_EQ(read_on_gpu(part), Bytes(&x_[5000], &x_[15'000]));
  EXPECT_EQ(read_on_gpu(a), small);
  EXPECT_EQ(read_on_gpu(b), small);
}

TEST_P(GpuMapTest, ThreadsMapAndUnmapOneArray) {
  const Gpu gpu;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 10; ++round) {
        EXPECT_EQ(map(gpu, ns_.array("x")).path().path, best());
      }
    });
  }
}

TEST_P(GpuMapTest, AKernelWritesANewArray) {
  const Gpu gpu;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const auto x = map(gpu, ns_.array("x"));
  Transaction tx = ns_.begin();
  auto y = gpu.map<std::uint8_t>(tx.create<std::uint8_t>("y", {x.size()}));
  gpu.map<__half>(tx.create<__half>("empty", {0})).close(stream);
  EXPECT_EQ(y.path().path, best() == Path::mapped ? Path::mapped : Path::staged);
  add_kernel<<<64, 256, 0, stream>>>(x.data(), y.ref());
  EXPECT_FAILS(busy, "open writable map", tx.commit());
  y.close(stream);
  tx.commit();
  cudaStreamDestroy(stream);
  EXPECT_EQ(get(medium_.open(), "y"), x_);
  EXPECT_EQ(read_on_gpu(map(gpu, ns_.array("y"))), x_);
}

TEST_P(GpuMapTest, AKernelThatNeverStartsReplacesNothing) {
  const Gpu gpu;
  Transaction tx = ns_.begin();
  tx.remove("x");
  auto y = gpu.map<std::uint8_t>(tx.create<std::uint8_t>("x", {100}));
  add_kernel<<<1, 5000>>>(nullptr, y.ref());
  EXPECT_EQ(map(gpu, ns_.array("x")).size(), x_.size());
  EXPECT_FAILS(cuda, "an earlier launch", y.close(nullptr));
  EXPECT_FAILS(invalid_argument, "successful close", tx.commit());
  EXPECT_EQ(get(medium_.open(), "x"), x_);
}

TEST_P(GpuMapTest, DamageIsFoundInEveryKindOfBlock) {
  const ArrayRecord record = record_of(ns_.array("x"));
  for (const std::uint64_t at : {0_MiB, 1_MiB + 4095, 3_MiB + 76}) {
    ruin(medium_, record, at);
    EXPECT_FAILS(damaged, "at byte " + std::to_string(at / 4096 * 4096),
                 map(Gpu(), ns_.array("x")));
    EXPECT_NE(read_on_gpu(map(Gpu(0, {.verify = Verify::no}), ns_.array("x"))), x_);
    EXPECT_EQ(Gpu().map<const std::uint8_t>(ns_.array("x"), 4096, 4096).size(), 4096U);
    ruin(medium_, record, at);
  }
}

TEST_P(GpuMapTest, RefusalsNameTheirCause) {
  const Array x = ns_.array("x");
  EXPECT_FAILS(wrong_type, "holds uint8, not float32", Gpu().map<const float>(x));
  EXPECT_FAILS(invalid_argument, "out of range", Gpu().map<const std::uint8_t>(x, x.size(), 1));
  EXPECT_FAILS(path_unavailable, "not by path p2p", map(Gpu(0, {.path = Path::p2p}), x));
  EXPECT_FAILS(over_budget, "a part at a time",
               map(Gpu(0, {.path = Path::staged, .host_memory = 1_MiB}), x));
  EXPECT_FAILS(no_gpu, "there is no GPU", Gpu(Gpu::count()));
}

/// As on a GPU whose cudaDevAttrHostRegisterReadOnlySupported is 0.
class GpuWritablePinningTest : public GpuMapTest {
 protected:
  GpuWritablePinningTest() { setenv(kNoReadOnlyPinningVariable, "1", 1); }
  ~GpuWritablePinningTest() override { unsetenv(kNoReadOnlyPinningVariable); }

  /// A kernel reads the array through `view`, and then writes to it in vain.
  void expect_harmless(const View& view) const {
    auto* const bytes = reinterpret_cast<std::uint8_t*>(view.address.get());
    EXPECT_EQ(read_on_gpu(bytes, x_.size()), x_);
    add_kernel<<<64, 256>>>(bytes, {bytes, x_.size()});
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_NE(read_on_gpu(bytes, x_.size()), x_);
    EXPECT_EQ(get(ns_, "x"), x_);
  }
};
ON_ALL_MEDIA(GpuWritablePinningTest);

TEST_P(GpuWritablePinningTest, AReaderKeepsMapped) {
  const Namespace reader = medium_.open();
  const auto first = map(Gpu(), reader.array("x"));
  const auto second = map(Gpu(), reader.array("x"));
  EXPECT_EQ(first.path().path, best() == Path::mapped ? Path::mapped : Path::staged);
  EXPECT_EQ(first.data() == second.data(), best() == Path::mapped);
  EXPECT_EQ(read_on_gpu(first), x_);
}

TEST_P(GpuWritablePinningTest, AViewChangesNothing) {
  GpuProcessor gpu(0, {});
  expect_harmless(view_array(gpu, ns_.array("x"), {0, x_.size()}));
}

TEST_P(GpuWritablePinningTest, NorDoesAnEditsViewOnceItHasEnded) {
  LentEdit edit(ns_.edit("x"));
  const View view = edit.lend(std::make_shared<GpuProcessor>(0, AccessOptions{}));
  auto* const bytes = reinterpret_cast<std::uint8_t*>(view.address.get());
  add_kernel<<<64, 256>>>(bytes, {bytes, x_.size()});
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  edit.close();
  for (std::uint8_t& byte : x_) byte += byte;
  expect_harmless(view);
}

class GpuTest : public testing::Test {
  void SetUp() override { require_gpu(); }
};

TEST_F(GpuTest, ChunksOfARegistrationFormOnePointer) {
  const Bytes bytes = random_bytes(7_MiB, 1);
  const auto memory = Mapping::anonymous(bytes.size());
  std::memcpy(memory->bytes().data(), bytes.data(), bytes.size());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(read_on_gpu(register_mapping(memory, 0, 2_MiB).get(), bytes.size()), bytes);
  }
}

// With one GPU, this shows only that asking makes no context.
// Not a GpuTest, whose set-up makes a context.
TEST(GpuContext, OnlyTheChosenGpuGetsOne) {
  if (Gpu::count() == 0) return require_gpu();
  const auto use_the_last = [] {
    const int chosen = Gpu::count() - 1;
    const Bytes bytes = random_bytes(3_MiB, 1);
    bool sound = device_of(bytes.data()) == -1 && !has_context(0);
    const TestMedium medium(MediumKind::file);
    Namespace ns = medium.create();
    put(ns, "x", bytes);
    auto gpu = std::make_shared<GpuProcessor>(chosen, AccessOptions{.path = Path::staged});
    View view = view_array(*gpu, ns.array("x"), {0, bytes.size()});
    Address memory = gpu->allocate(1_MiB, "a test");
    std::jthread([&] { sound = sound && device_of(memory.get()) == chosen; }).join();
    std::jthread([&] { gpu->wait(); }).join();
    std::jthread([fence = gpu->fence()] { fence(); }).join();
    std::jthread([&] {
      view = {};
      memory.reset();
      gpu.reset();
    }).join();
    return sound && has_context(chosen) && (chosen == 0 || !has_context(0));
  };
  expect_in_a_new_process(use_the_last);
}

// In a process of its own, since a trap ruins the CUDA context.
TEST_F(GpuTest, AKernelThatTrapsCommitsNothing) {
  const auto trap_and_commit = [] {
    const TestMedium medium(MediumKind::memory);
    Namespace ns = medium.create();
    Transaction tx = ns.begin();
    auto y = Gpu().map<int>(tx.create<int>("y", {10}));
    trap_kernel<<<1, 1>>>();
    return fails(Errc::cuda, "array 'y'", [&] { y.close(nullptr); }) &&
           fails(Errc::invalid_argument, "successful close", [&] { tx.commit(); });
  };
  expect_in_a_new_process(trap_and_commit);
}

}  // namespace
}  // namespace pmgpu::test
