// Against NVIDIA's own library, which on most machines runs in compatibility mode.

#include <fcntl.h>
#include <sys/shm.h>

#include <thread>

#include <pmgpu/gpu.cuh>

#include "access/transfer/transfer.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "nvme/cufile_channel.hpp"
#include "support/access/ways.hpp"
#include "support/gpu/device_bytes.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

/// Takes every request for direct, so that the p2p code runs in compatibility mode too.
class CredulousDriver final : public CuFileDriver {
 public:
  using CuFileDriver::CuFileDriver;
  [[nodiscard]] RequestCounts observe(const std::function<void()>& requests) const override {
    requests();
    return {.direct = 1};
  }
};

class RealCuFileGpuTest : public testing::Test {
 protected:
  void SetUp() override {
    require_gpu();
    if (IsSkipped() || HasFailure()) return;
    put(ns_, "x", x_);
    try {
      cudaSetDevice(0);
      const CuFileHandle trial(CuFileDriver::installed(), file_);
    } catch (const Error& error) {
      ASSERT_EQ(std::getenv("PMGPU_REQUIRE_CUFILE"), nullptr) << error.what();
      GTEST_SKIP() << error.what();
    }
  }
  void TearDown() override {
    EXPECT_FALSE(fs::exists("cufile.log"));
    EXPECT_EQ(shmget(getpid(), 0, 0), -1);
  }

  TestMedium medium_{MediumKind::file};
  Namespace ns_ = medium_.create();
  File file_ = File::open(medium_.path(), O_RDONLY | O_DIRECT);
  Bytes x_ = random_bytes(40_MiB + 77, 1);
};

TEST_F(RealCuFileGpuTest, ThePathIsP2pOnlyIfTheCountersSaySo) {
  const CuFileDriver& driver = CuFileDriver::installed();
  const DeviceBytes target{Bytes(x_.size())};
  const auto buffer = std::as_writable_bytes(target.span().first(1_MiB));
  const CuFileDriver::RequestCounts observed = driver.observe([&] {
    CuFileChannel(driver, buffer, nullptr).read(CuFileHandle(driver, file_), {0, buffer});
  });
  ASSERT_NE(observed.direct > 0, observed.bounced > 0);

  const auto read = [&] {
    return Gpu(0, {.path = Path::p2p}).read(ns_.array("x"), 0, target.span(), nullptr);
  };
  if (observed.bounced > 0) {
    EXPECT_FAILS(path_unavailable, "cuFile runs in compatibility mode", read());
  } else {
    EXPECT_EQ(read().path, Path::p2p);
    EXPECT_EQ(target.to_host(), x_);
  }
}

TEST_F(RealCuFileGpuTest, ItsCountersAreSwitchedOnAndOffWithoutACrash) {
  for (int i = 0; i < 300; ++i) {
    const auto observed = CuFileDriver::installed().observe(
        [&] { std::this_thread::sleep_for(std::chrono::microseconds(10 * i)); });
    ASSERT_EQ(observed.direct + observed.bounced, 0U);
  }
}

TEST_F(RealCuFileGpuTest, EachFormOfReadWorks) {
  const CuFileDriver& driver = CuFileDriver::installed();
  const CuFileHandle handle(driver, file_);
  const std::uint64_t start = record_of(ns_.array("x")).data_offset;
  const auto copier = GpuProcessor(0, {}).make_copier();
  const DeviceBytes target{Bytes(12_MiB)};
  const auto buffer = std::as_writable_bytes(target.span());
  const auto piece = [&](std::uint64_t at, std::uint64_t bytes) {
    return IoPiece{start + at, buffer.subspan(at, bytes)};
  };
  CuFileChannel channel(driver, buffer, copier->stream());
  channel.read(handle, piece(0, 4_MiB));
  EXPECT_TRUE(channel.read_on_stream(handle, piece(4_MiB, 4_MiB), [&] { copier->wait(); }));
  EXPECT_TRUE(channel.read_batched(
      handle, std::array{piece(8_MiB, 4096), piece(8_MiB + 4096, 4_MiB - 4096)}));
  EXPECT_EQ(target.to_host(), Bytes(x_.begin(), x_.begin() + 12_MiB));
  EXPECT_FAILS(damaged, "cut short", channel.read(handle, {1_GiB, buffer}));
}

TEST_F(RealCuFileGpuTest, TheP2pPathMovesArraysBothWays) {
  static const auto* const kDriver = new CredulousDriver(CuFileDriver::installed_library());
  const auto gpu = std::make_shared<GpuProcessor>(0, AccessOptions{.path = Path::p2p});
  gpu->use_cufile(*kDriver);
  const ElementType type = ElementType::of<std::uint8_t>();
  std::vector<Range> ranges = random_ranges(x_.size(), 3000, 1);
  for (std::uint64_t at = 0; at < 40_MiB; at += 16_KiB) ranges.push_back({at, 1});
  const Bytes expected = gather(x_, ranges);
  const DeviceBytes buffer{Bytes(expected.size())};
  const auto bytes = std::as_writable_bytes(buffer.span());
  for (const auto& wanted : {std::vector<Range>{{0, x_.size()}}, ranges}) {
    Transfer transfer = start_reading(gpu, type, ns_.array("x"), wanted, bytes, gpu->fence());
    // Calls that wait for the whole GPU must not hang beside cuFile's streams.
    while (!transfer.done()) DeviceBytes(Bytes(100));
    transfer.wait();
  }
  EXPECT_EQ(buffer.to_host(), expected);

  Transaction tx = ns_.begin();
  start_writing(gpu, type, tx.create<std::uint8_t>("y", {bytes.size()}), 0, bytes, gpu->fence())
      .wait();
  tx.commit();
  EXPECT_EQ(get(medium_.open(), "y"), expected);

  ruin(medium_, record_of(ns_.array("x")), 20_MiB);
  EXPECT_FAILS(damaged, "at byte 20971520",
               start_reading(gpu, type, ns_.array("x"), ranges, bytes, gpu->fence()).wait());
}

}  // namespace
}  // namespace pmgpu::test
