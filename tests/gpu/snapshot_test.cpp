// Small arrays, appends and snapshots, by every path to a real GPU.

#include <pmgpu/gpu.cuh>

#include "support/access/ways.hpp"
#include "support/gpu/device_bytes.hpp"

namespace pmgpu::test {
namespace {

class GpuUpkeepTest : public WayTest {
 protected:
  GpuUpkeepTest() : WayTest(true) {}
  void SetUp() override { require_gpu(); }

  static Bytes seen_in(const Map<const std::uint8_t>& map) {
    Bytes bytes(map.size());
    EXPECT_EQ(cudaMemcpy(bytes.data(), map.data(), bytes.size(), cudaMemcpyDefault), cudaSuccess);
    return bytes;
  }
  static Bytes read_by(const Gpu& gpu, const Array& array) {
    const DeviceBytes target{Bytes(array.bytes())};
    gpu.read(array, std::vector<Range>{{0, array.bytes()}}, target.span(), nullptr);
    return target.to_host();
  }
  static void write_from_gpu(const NewArray& array, const Bytes& bytes) {
    const DeviceBytes source(bytes);
    Gpu(0, {.path = write_path()})
        .write(array, 0, std::span<const std::uint8_t>(source.span()), nullptr);
  }
};
ON_ALL_WAYS(GpuUpkeepTest);

TEST_P(GpuUpkeepTest, SmallArraysAreWrittenReadAndMapped) {
  Transaction tx = ns_.begin();
  for (int i = 1; i <= 3; ++i) {
    write_from_gpu(tx.create<std::uint8_t>(std::to_string(i), {300U * i}),
                   random_bytes(300UL * i, i));
  }
  tx.commit();
  const Gpu gpu(0, {.path = GetParam().path});
  for (int i = 1; i <= 3; ++i) {
    const Array array = ns_.array(std::to_string(i));
    EXPECT_EQ(seen_in(gpu.map<const std::uint8_t>(array)), random_bytes(300UL * i, i));
    EXPECT_EQ(read_by(gpu, array), random_bytes(300UL * i, i));
  }
}

TEST_P(GpuUpkeepTest, MapsStayValidWhileRowsComeFromTheGpu) {
  const Gpu gpu(0, {.path = GetParam().path});
  std::vector<Map<const std::uint8_t>> maps;
  for (const std::uint64_t count : {10_KiB, 100UL, 2_MiB + 1, 7UL}) {
    maps.push_back(gpu.map<const std::uint8_t>(ns_.array("x")));
    const Bytes rows = random_bytes(count, count);
    Transaction tx = ns_.begin();
    write_from_gpu(tx.append("x", count), rows);
    tx.commit();
    x_.insert(x_.end(), rows.begin(), rows.end());
    EXPECT_TRUE(read_by(gpu, ns_.array("x")) == x_);
  }
  for (const auto& map : maps) EXPECT_TRUE(seen_in(map) == part_of_x(0, map.size()));
}

TEST_P(GpuUpkeepTest, ASnapshotIsMappedBeforeAndAfterItsArrayChanges) {
  ns_.snapshot("s");
  const auto reader = Store::open(medium_.raw(Mode::read), Mode::read);
  reader->show_snapshot("s");
  const Array past = wrap(reader).array("x");
  const Gpu gpu;
  EXPECT_EQ(gpu.map<const std::uint8_t>(past).path().path, best_read_path(GetParam().medium, true));
  write_to(ns_, "x", 1_MiB, Bytes(5000, 1));
  const auto map = gpu.map<const std::uint8_t>(past);
  EXPECT_EQ(map.path().path, Path::staged);
  write_to(ns_, "x", 2_MiB, Bytes(5000, 1));
  EXPECT_TRUE(seen_in(map) == x_ && read_by(gpu, past) == x_);
}

}  // namespace
}  // namespace pmgpu::test
