#include <cooperative_groups.h>

#include <cstring>
#include <iostream>
#include <thread>

#include <pmgpu/keyed_store.cuh>
#include <pmgpu/log.cuh>

#include "base/stopwatch.hpp"
#include "support/access/record_stories.hpp"
#include "support/gpu/device_bytes.hpp"

namespace pmgpu::test {
namespace {

namespace cg = cooperative_groups;
using Word = unsigned long long;

constexpr unsigned kStoryThreads = 64;
/// Of a block's threads, some of its tiles, or the block itself.
constexpr unsigned kWorkersInABlock = 4;

/// The blocks take turns at each kind of group.
template <class Work>
__device__ void as_workers(Work work) {
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<kStoryThreads / kWorkersInABlock>(block);
  const unsigned first = (blockIdx.x / 3 * ((2 * kWorkersInABlock) + 1));
  if (blockIdx.x % 3 == 0 && threadIdx.x < kWorkersInABlock)
    work(LoneThread(), first + threadIdx.x);
  if (blockIdx.x % 3 == 1) work(tile, first + kWorkersInABlock + tile.meta_group_rank());
  if (blockIdx.x % 3 == 2) work(block, first + (2 * kWorkersInABlock));
}
constexpr unsigned workers_of(unsigned grid) { return grid / 3 * ((2 * kWorkersInABlock) + 1); }

__global__ void log_story_kernel(AppendRef log, RecordStory story) {
  as_workers([&](auto group, unsigned worker) { story.append<GpuMachine>(log, group, worker); });
}

__global__ void keyed_story_kernel(KeyedRef store, RecordStory story) {
  as_workers([&](auto group, unsigned worker) { story.use<GpuMachine>(store, group, worker); });
}

/// Counts how often each record is taken whole.
__global__ void take_records_kernel(FollowRef log, unsigned each, std::uint64_t timeout_ns,
                                    Word* counts) {
  as_workers([&](auto group, unsigned) {
    const auto count = [&](std::uint64_t number, ByteView record) {
      if (Sample::id_of(record) == Sample::kTorn) atomicAdd(&counts[number], 100);
      if (group.thread_rank() == 0) atomicAdd(&counts[number], 1);
    };
    for (unsigned turn = 0; turn < each && log.next(group, timeout_ns, count);) ++turn;
  });
}

__device__ std::uint64_t own_number() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

__global__ void note_ids_kernel(KeyedRef store, Word* ids) {
  ids[own_number()] = Sample::id_of(store.find(ByteView::of(own_number())));
}

/// Each thread has a key of its own, and two that it shares.
__global__ void crowd_kernel(KeyedRef store, std::uint64_t first, Word* counts) {
  const std::uint64_t key = first + own_number();
  const Sample value(key);
  if (store.insert({"first", 5}, value.view())) atomicAdd(&counts[0], 1);
  const Receipt shared = threadIdx.x == 0 ? store.put({"last", 4}, value.view()) : Receipt();
  const Receipt own = store.put(ByteView::of(key), value.view());
  if (store.wait(own)) atomicAdd(&counts[1], 1);
  if (shared.status > Receipt::Status::full || own.status > Receipt::Status::full)
    atomicAdd(&counts[2], 1);
}

__global__ void trap_after_put_kernel(KeyedRef store) {
  const std::uint64_t key = own_number() + 1;
  const NewValue half_done = store.reserve({"half done", 9}, 100);
  const bool is_durable = store.wait(store.put(ByteView::of(key), Sample(key).view()));
  if (key == 1 && is_durable && half_done) __trap();
}

/// Zeros in pinned memory.
template <class T>
class Pinned {
 public:
  explicit Pinned(std::size_t count) : count_(count) {
    EXPECT_EQ(cudaHostAlloc(&data_, count * sizeof(T), cudaHostAllocMapped), cudaSuccess);
    std::memset(data_, 0, count * sizeof(T));
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() { cudaFreeHost(data_); }
  [[nodiscard]] std::span<T> span() const { return {static_cast<T*>(data_), count_}; }

 private:
  void* data_ = nullptr;
  std::size_t count_;
};

/// What a launch leaves in so many words of GPU memory.
std::vector<Word> words_from(const auto& handle, std::size_t count, const auto& kernel) {
  const DeviceBytes memory{Bytes(count * sizeof(Word))};
  handle.launch(nullptr, [&](auto ref) { kernel(ref, reinterpret_cast<Word*>(memory.data())); });
  handle.wait(nullptr);
  std::vector<Word> words(count);
  std::memcpy(words.data(), memory.to_host().data(), count * sizeof(Word));
  return words;
}

void tell(const LogAppender& appender, unsigned grid, RecordStory story,
          cudaStream_t stream = nullptr) {
  appender.launch(stream, [&](AppendRef log) {
    log_story_kernel<<<grid, kStoryThreads, 0, stream>>>(log, story);
  });
  appender.wait(stream);
}

void tell(const KeyedMap& map, unsigned grid, RecordStory story) {
  map.launch(nullptr,
             [&](KeyedRef store) { keyed_story_kernel<<<grid, kStoryThreads>>>(store, story); });
  map.wait(nullptr);
}

std::vector<Word> crowd(const KeyedMap& map, unsigned grid, std::uint64_t first) {
  return words_from(map, 3, [&](KeyedRef store, Word* counts) {
    crowd_kernel<<<grid, kStoryThreads>>>(store, first, counts);
  });
}

class GpuRecordsTest : public MediumTest {
 protected:
  void SetUp() override { require_gpu(); }

  Namespace ns_ = medium_.create();
};
ON_ALL_MEDIA(GpuRecordsTest);

TEST_P(GpuRecordsTest, ThreadsTilesAndBlocksAppendAndThenTakeEachRecordOnce) {
  constexpr unsigned kGrid = 300;
  const Pinned<Report> reports(workers_of(kGrid));
  const Gpu gpu;
  const Log log = Log::open_or_create(ns_, "log");
  tell(LogAppender(gpu, log, {16_KiB}), kGrid, {reports.span().data(), 0, 4});
  tell(LogAppender(gpu, log), kGrid, {reports.span().data(), 4, 20});
  EXPECT_TRUE(is_all_right(reports.span()));
  EXPECT_TRUE(log_has_story(contents_of(medium_.open()), reports.span(), 20));

  const LogFollower follower(gpu, Log(medium_.open(), "log"), 0, {64_KiB});
  const auto counts = words_from(follower, log.end(), [](FollowRef ref, Word* words) {
    take_records_kernel<<<kGrid, kStoryThreads>>>(ref, ~0U, 0, words);
  });
  EXPECT_TRUE(counts == std::vector<Word>(log.end(), 1));
  EXPECT_EQ(follower.wait(nullptr), log.end());
}

TEST_P(GpuRecordsTest, AKernelFollowsWhatTheHostAppendsMeanwhile) {
  Log log = Log::open_or_create(ns_, "log");
  const LogFollower follower(Gpu(), Log(medium_.open(), "log"), 0);
  std::jthread sender;
  const auto counts = words_from(follower, 10 * workers_of(3), [&](FollowRef ref, Word* words) {
    take_records_kernel<<<3, kStoryThreads>>>(ref, 10, 20'000'000'000, words);
    sender = std::jthread([&] {
      for (std::uint64_t id = 1; id <= 10 * workers_of(3); ++id) {
        const Sample record(id);
        log.append(std::as_bytes(std::span(record.words)).first(record.size));
        std::this_thread::sleep_for(std::chrono::microseconds(300));
      }
    });
  });
  EXPECT_TRUE(counts == std::vector<Word>(counts.size(), 1));
}

TEST_P(GpuRecordsTest, GroupsThatRaceAgreeWithTheModelAndWithWhatIsStored) {
  constexpr unsigned kGrid = 150;
  const Pinned<Report> reports(workers_of(kGrid));
  const KeyedStore store = KeyedStore::open_or_create(ns_, "kv");
  const KeyedMap map(Gpu(), store, {16_MiB});
  for (std::uint64_t step = 0; step < 40; step += 10)
    tell(map, kGrid, {reports.span().data(), step, step + 10});
  EXPECT_TRUE(is_all_right(reports.span()));
  EXPECT_TRUE(store_has_story(contents_of(medium_.open()), reports.span(), 40, 40));

  const KeyedMap readers(Gpu(), KeyedStore(medium_.open(), "kv"));
  const auto ids = words_from(readers, 30 * kStoryThreads, [](KeyedRef ref, Word* words) {
    note_ids_kernel<<<30, kStoryThreads>>>(ref, words);
  });
  for (std::uint64_t key = 0; key < ids.size(); ++key) {
    const auto value = store.get(key_of_number(key));
    ASSERT_EQ(ids[key], value ? Sample::id_of({value->data(), value->size()}) : 0) << key;
  }
}

TEST_P(GpuRecordsTest, ACrowdFillsAStoreAndAllThatWasAcknowledgedIsThere) {
  const KeyedStore store = KeyedStore::open_or_create(ns_, "kv", {.capacity = 16_MiB});
  const KeyedMap map(Gpu(), store, {64_MiB});
  std::vector<Word> total(3);
  for (std::uint64_t launch = 1; launch <= 60; ++launch) {
    const auto counts = crowd(map, 100, launch << 32U);
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += counts[i];
  }
  EXPECT_EQ(total, (std::vector<Word>{1, store.size() - 2, 0}));
  EXPECT_GT(total[1], 20'000);
  EXPECT_LT(map.room(), 1_MiB);
  EXPECT_LE(ns_.info().used, 17_MiB);
}

TEST_P(GpuRecordsTest, BatchesGoBetweenGpuBuffersAndTheStore) {
  const Gpu gpu;
  const KeyedStore store = KeyedStore::open_or_create(ns_, "kv");
  const Bytes bytes = random_bytes(12_MiB, 1);
  const DeviceBytes source(bytes);
  const DeviceBytes target{Bytes(bytes.size())};
  std::vector<std::string> names;
  std::vector<RecordView> values;
  for (std::uint64_t at = 0; at < bytes.size(); at += values.back().size()) {
    const std::uint64_t size = names.size() % 500 == 7 ? 3_MiB + 1 : names.size() % 999;
    values.push_back(std::as_bytes(source.span()).subspan(at, std::min(size, bytes.size() - at)));
    names.push_back(std::to_string(at) + '/' + std::to_string(size));
  }
  const std::vector<std::string_view> keys(names.begin(), names.end());
  gpu.put(store, std::span(keys).subspan(3), std::span(values).subspan(3), nullptr);
  gpu.put(store, std::span(keys).first(3), std::span(values).first(3), nullptr);
  const auto allocate = [&](std::size_t index, std::uint64_t size) {
    return std::as_writable_bytes(target.span()).subspan(std::stoull(names[index]), size);
  };
  gpu.get_many(KeyedStore(medium_.open(), "kv"), keys, allocate, nullptr);
  EXPECT_TRUE(target.to_host() == bytes);
  const RecordView pageable = std::as_bytes(std::span(bytes));
  EXPECT_FAILS(invalid_argument, "pinned",
               gpu.put(store, {keys.data(), 1}, {&pageable, 1}, nullptr));
}

TEST_P(GpuRecordsTest, AKernelThatTrapsIsAnErrorAndTearsNothing) {
  expect_in_a_new_process([&] {
    const KeyedStore store = KeyedStore::open_or_create(ns_, "kv");
    const KeyedMap map(Gpu(), store);
    const Stopwatch watch{};
    const bool is_told = fails(Errc::cuda, "'kv'", [&] {
      map.launch(nullptr, [](KeyedRef ref) { trap_after_put_kernel<<<500, kStoryThreads>>>(ref); });
      map.wait(nullptr);
    });
    const auto is_whole = [](const auto& entry) {
      return key_of_number(Sample::id_of({entry.second.data(), entry.second.size()})) ==
             entry.first;
    };
    return is_told && store.contains(key_of_number(1)) &&
           std::ranges::all_of(values_of(store), is_whole) && watch.seconds() < 10;
  });
}

TEST(GpuPowerLossOfRecords, KeepsEveryAcknowledgedRecordAndChange) {
  require_gpu();
  if (IsSkipped()) return;
  for (const Hardware hardware : {Hardware::pmem, Hardware::disk}) {
    CrashLab lab(hardware);
    Namespace ns = lab.open_writer();
    const Gpu gpu(0, {.path = lab.path(), .stall_timeout = std::chrono::minutes(2)});
    const Pinned<Report> of_log(workers_of(3));
    const Pinned<Report> of_store(workers_of(3));
    const LogAppender appender(gpu, Log::open_or_create(ns, "log"));
    const KeyedMap map(gpu, KeyedStore::open_or_create(ns, "kv"), {1_MiB});
    lab.judge = [&](const Contents& found) {
      return log_has_story(found, of_log.span()) && store_has_story(found, of_store.span(), 13);
    };
    lab.watch();
    tell(appender, 3, {of_log.span().data(), 0, 13});
    tell(map, 3, {of_store.span().data(), 0, 13});
    lab.durable.at_sync = nullptr;
    std::cout << lab.images() << " crash images\n";
    EXPECT_EQ(lab.loss(), "");
    EXPECT_GE(lab.images(), 100);
    EXPECT_TRUE(is_all_right(of_log.span()) && is_all_right(of_store.span()));
  }
}

}  // namespace
}  // namespace pmgpu::test
