#include <cooperative_groups.h>

#include <cstring>
#include <iostream>

#include <pmgpu/batch.cuh>
#include <pmgpu/checkpoint.cuh>

#include "bench/kernels/hash_table.hpp"
#include "support/gpu/device_bytes.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

namespace cg = cooperative_groups;
using hash_table::Slot;

constexpr unsigned kRounds = 8;

/// In each round the even blocks persist together, and the odd ones by warps.
__global__ void records_kernel(EditRef<std::uint8_t> bytes, std::uint8_t* acknowledged) {
  const auto block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  for (unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x; i < bytes.size();
       i += gridDim.x * blockDim.x) {
    bytes[i] = static_cast<std::uint8_t>(i | 1U);
    if (blockIdx.x % 2 == 0 ? bytes.persist(block, i - threadIdx.x, blockDim.x)
                            : bytes.persist(warp, i - warp.thread_rank(), 32)) {
      acknowledged[i] = 1;
      __threadfence_system();
    }
  }
}

__global__ void inserts_kernel(hash_table::Table<EditRef<Slot>> table, std::uint8_t* acknowledged) {
  for (unsigned round = 0; round < kRounds; ++round) {
    const hash_table::Word key =
        1 + (round * gridDim.x * blockDim.x) + (blockIdx.x * blockDim.x) + threadIdx.x;
    if (table.insert(key, key * kValuePerKey) != hash_table::Insert::durable) return;
    acknowledged[key - 1] = 1;
    __threadfence_system();
  }
}

__global__ void updates_kernel(Updates<std::uint8_t> updates, std::uint8_t value) {
  updates.set(std::uint64_t{threadIdx.x} * 311, value);
}

class GpuPowerLoss : public testing::TestWithParam<Hardware> {
 protected:
  void SetUp() override { require_gpu(); }

  // Eight of these make 1,000 images.
  void TearDown() override {
    if (IsSkipped()) return;
    std::cout << lab_.images() << " crash images\n";
    EXPECT_EQ(lab_.loss(), "");
    EXPECT_GE(lab_.images(), 125);
  }

  [[nodiscard]] Gpu gpu() const {
    return Gpu(0, {.path = lab_.path(), .stall_timeout = std::chrono::minutes(2)});
  }

  /// For a kernel to say what it was told is durable, while it runs.
  std::span<std::uint8_t> pinned_flags(std::size_t count) {
    void* flags = nullptr;
    EXPECT_EQ(cudaHostAlloc(&flags, count, cudaHostAllocMapped), cudaSuccess);
    flags_ = {flags, cudaFreeHost};
    std::memset(flags, 0, count);
    return {static_cast<std::uint8_t*>(flags), count};
  }

  template <class T>
  void close(EditMap<T>& map, std::span<const std::uint8_t> flags) {
    map.wait(nullptr);
    EXPECT_EQ(std::count(flags.begin(), flags.end(), 0), 0);
    EXPECT_EQ(cudaMemcpy(lab_.in_flight["x"].data(), map.data(), map.size() * sizeof(T),
                         cudaMemcpyDefault),
              cudaSuccess);
    lab_.acknowledge([&] { map.close(nullptr); });
  }

  CrashLab lab_{GetParam()};
  Namespace ns_ = lab_.open_writer();
  std::shared_ptr<void> flags_;
};
INSTANTIATE_TEST_SUITE_P(Both, GpuPowerLoss, testing::Values(Hardware::pmem, Hardware::disk),
                         [](const auto& test) {
                           return test.param == Hardware::disk ? "disk" : "pmem";
                         });

TEST_P(GpuPowerLoss, WarpsAndBlocksKeepWhatWasAcknowledged) {
  constexpr unsigned kGrid = 8;
  const auto flags = pinned_flags(kRounds * kGrid * 128);
  lab_.put(ns_, "x", Bytes(flags.size()));
  lab_.judge = [&](const Contents& found) {
    for (std::size_t i = 0; i < flags.size(); ++i) {
      const std::uint8_t byte = found.at("x")[i];
      if (byte != static_cast<std::uint8_t>(i | 1U) && (byte != 0 || flags[i] != 0)) return false;
    }
    return true;
  };
  lab_.watch();
  auto map = gpu().map<std::uint8_t>(ns_.edit("x"));
  map.launch(nullptr, [&](EditRef<std::uint8_t> bytes) {
    records_kernel<<<kGrid, 128>>>(bytes, flags.data());
  });
  close(map, flags);
}

TEST_P(GpuPowerLoss, TheHashTableKeepsEveryAcknowledgedInsert) {
  constexpr std::size_t kSlots = 400;
  const auto flags = pinned_flags(kRounds * 4 * 8);
  lab_.put(ns_, "x", Bytes(kSlots * sizeof(Slot)));
  lab_.judge = [&](const Contents& found) { return table_recovers(found.at("x"), flags); };
  lab_.watch();
  const DeviceBytes claims{Bytes(kSlots * sizeof(hash_table::Word))};
  auto map = gpu().map<Slot>(ns_.edit("x"));
  map.launch(nullptr, [&](EditRef<Slot> slots) {
    inserts_kernel<<<4, 8>>>({slots, reinterpret_cast<hash_table::Word*>(claims.data())},
                             flags.data());
  });
  close(map, flags);
}

TEST_P(GpuPowerLoss, BatchesAreWholeOrAbsent) {
  lab_.put(ns_, "x", random_bytes(20'000, 1));
  lab_.watch();
  Batch batch(gpu(), ns_);
  const auto updates = batch.add<std::uint8_t>("x", 64);
  for (std::uint8_t value = 0; value < 3; ++value) {
    updates_kernel<<<1, 64>>>(updates, value);
    for (std::size_t i = 0; i < 64; ++i) lab_.in_flight["x"][i * 311] = value;
    lab_.acknowledge([&] { batch.commit(nullptr); });
  }
}

TEST_P(GpuPowerLoss, CheckpointsAreWholeOrAbsent) {
  Bytes& model = lab_.in_flight["c/x"] = random_bytes(70'000, 1);
  const DeviceBytes buffer(model);
  lab_.watch();
  Checkpoint checkpoint(gpu(), ns_, "c");
  checkpoint.add("x", buffer.span());
  for (std::uint8_t step = 1; step <= 4; ++step) {
    const std::size_t at = step * 15'000;
    std::fill_n(&model[at], 9000, step);
    EXPECT_EQ(cudaMemsetAsync(buffer.data() + at, step, 9000), cudaSuccess);
    lab_.in_flight["c#step"] = {static_cast<std::uint8_t>('0' + step)};
    lab_.acknowledge([&] {
      checkpoint.save(step, nullptr);
      checkpoint.wait();
    });
  }
}

}  // namespace
}  // namespace pmgpu::test
