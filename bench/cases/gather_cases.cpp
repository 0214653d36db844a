#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <random>

#include <pmgpu/rows.cuh>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/parallel.hpp"
#include "bench/baselines/drive_baselines.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/gpu_buffer.hpp"
#include "bench/harness/random_words.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "bench/kernels/gather_kernels.hpp"
#include "bench/kernels/kernels.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

constexpr std::uint64_t kTableSeed = 1;
constexpr std::uint64_t kWordsInPage = kBlockBytes / sizeof(Word);

/// Word i of the whole table is random_at(kTableSeed, i).
Array store_table(Workspace& space, std::uint64_t bytes, std::uint64_t columns) {
  Transaction transaction = space.ns().begin();
  const NewArray array =
      transaction.create<Word>(space.object(), {bytes / sizeof(Word) / columns, columns});
  Gpu().stream<Word>(array, nullptr, [](Ref<Word> window, std::uint64_t first) {
    fill_random({window.data(), window.size()}, kTableSeed, first);
  });
  transaction.commit();
  space.drop_page_cache();
  return space.ns().array(space.object());
}

bool holds_rows(const GpuBuffer<Word>& target, const std::vector<std::uint64_t>& rows) {
  const std::vector<Word> words = target.to_host();
  const std::uint64_t columns = words.size() / rows.size();
  std::atomic<bool> right{true};
  parallel_for(rows.size(), 4096, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t row = begin; row < end; ++row) {
      for (std::uint64_t i = 0; i < columns; ++i) {
        if (words[(row * columns) + i] != random_at(kTableSeed, (rows[row] * columns) + i)) {
          right = false;
        }
      }
    }
  });
  return right;
}

}  // namespace

/// A file ten times the host budget. No page of it is asked for twice, in any round, so each row
/// or page costs one read.
class RandomReads {
 public:
  static constexpr std::uint64_t kColumns = 512 / sizeof(Word);

  explicit RandomReads(const Settings& settings)
      : space_(settings.disk), order_(settings.sizes.random_read_bytes / kBlockBytes) {
    space_.require_on_disk();
    const Array stored = store_table(space_, settings.sizes.random_read_bytes, kColumns);
    const Extent extent = Handles::state(stored)->record().on_medium({0, stored.bytes()});
    best_ = fastest_of(random_read_candidates(
                           file_.emplace(File::open(space_.path(), O_RDONLY | O_DIRECT)), extent),
                       count() * kBlockBytes);
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(order_.size()));
  }

  [[nodiscard]] Array array() { return space_.ns().array(space_.object()); }
  [[nodiscard]] AccessOptions options() const {
    return {.host_memory = order_.size() * kBlockBytes / 10};
  }
  [[nodiscard]] std::uint64_t count() const { return order_.size() / 16; }

  std::vector<std::uint64_t> next_pages() {
    const std::uint64_t* const first = &order_.at(rounds_++ * count());
    return {first, first + count()};
  }

  Result time(const Gpu& gpu, const PathChoice& path, const std::function<void()>& work,
              Rounds rounds) {
    space_.drop_page_cache();
    rounds.count = 5;
    rounds.warm_up = false;
    const Medians seconds =
        time_alternating(work, [&] { best_.run(count() * kBlockBytes); }, rounds);
    const auto reads = static_cast<double>(count());
    return {.value = reads / seconds.work,
            .unit = "reads/s",
            .baseline = "best random 4 KiB io_uring reads into host memory",
            .baseline_value = reads / seconds.baseline,
            .ratio = seconds.baseline / seconds.work,
            .details = {{"bytes", array().bytes()},
                        {"reads_each_round", count()},
                        {"path", to_string(path.path)},
                        {"means", path.means},
                        {"requests", gpu.counters().requests},
                        {"cache_hits", gpu.counters().cache_hits},
                        {"best_baseline", best_.name}}};
  }

 private:
  Workspace space_;
  std::optional<File> file_;  // the baseline borrows it
  Candidate best_;
  std::vector<std::uint64_t> order_;
  std::uint64_t rounds_ = 0;
};

std::shared_ptr<RandomReads> make_random_reads(const Settings& settings) {
  return std::make_shared<RandomReads>(settings);
}

Result run_gather_rows(const Settings& settings) {
  constexpr std::uint64_t kColumns = 128 / sizeof(Word);
  const Gpu gpu(0, {.path = Path::mapped});
  const std::uint64_t bytes = settings.sizes.gather_bytes;
  // Repeats cost a gather nothing, so few rows of a smaller array are picked.
  std::vector<std::uint64_t> picked(std::min<std::uint64_t>(1U << 22U, bytes / 128 / 16));
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = random_at(2, i) % (bytes / 128);
  const GpuBuffer<std::uint64_t> indices(picked.size());
  indices.upload(picked);
  const GpuBuffer<Word> target(picked.size() * kColumns);
  Workspace space(settings.pmem);
  const Array array = store_table(space, bytes, kColumns);

  const Stopwatch opening;
  Rows<Word> rows(gpu, array);
  const double open_seconds = opening.seconds();
  const auto gather = [&] { rows.gather(indices.span(), target.span(), nullptr); };
  const Stopwatch first;
  gather();
  const double first_seconds = first.seconds();
  const auto map = gpu.map<const Word>(array);
  bool right = true;
  const Medians seconds = time_alternating(
      gather, [&] { load_rows_directly(map.data(), indices.span(), target.data()); },
      {.before_work = [&] { target.clear(); },
       .after_work = [&] { right = right && holds_rows(target, picked); }});

  Result result = bandwidth(target.span().size_bytes(), seconds, "direct loads in the given order");
  result.verified = right;
  result.details["array_bytes"] = bytes;
  result.details["register_seconds"] = open_seconds;
  result.details["first_gather_and_verify_seconds"] = first_seconds;
  return result;
}

Result run_gather_disk(RandomReads& reads) {
  const Gpu gpu(0, reads.options());
  Rows<Word> rows(gpu, reads.array());
  const GpuBuffer<std::uint64_t> indices(reads.count());
  const GpuBuffer<Word> target(reads.count() * RandomReads::kColumns);
  std::vector<std::uint64_t> picked;
  bool right = true;
  const auto pick = [&] {
    constexpr std::uint64_t kRowsInPage = kWordsInPage / RandomReads::kColumns;
    picked = reads.next_pages();
    for (std::uint64_t& row : picked) row = (row * kRowsInPage) + (random_at(2, row) % kRowsInPage);
    indices.upload(picked);
  };
  Result result = reads.time(
      gpu, rows.path(), [&] { rows.gather(indices.span(), target.span(), nullptr); },
      {.before_work = pick, .after_work = [&] { right = right && holds_rows(target, picked); }});
  result.verified = right;
  return result;
}

Result run_gather_paged(RandomReads& reads) {
  const Gpu gpu(0, reads.options());
  const Paged<Word> words(gpu, reads.array());
  const GpuBuffer<std::uint64_t> pages(reads.count());
  const GpuBuffer<Word> sums(reads.count());
  std::vector<std::uint64_t> picked;
  bool right = true;
  const auto check = [&] {
    std::vector<Word> left = sums.to_host();
    for (std::uint64_t i = 0; i < picked.size() * kWordsInPage; ++i) {
      left[i / kWordsInPage] -=
          random_at(kTableSeed, (picked[i / kWordsInPage] * kWordsInPage) + (i % kWordsInPage));
    }
    right = right && left == std::vector<Word>(left.size());
  };
  Result result = reads.time(
      gpu, words.path(), [&] { sum_pages(words, pages.span(), sums.data()); },
      {.before_work = [&] { pages.upload(picked = reads.next_pages()); }, .after_work = check});
  result.verified = right;
  return result;
}

}  // namespace pmgpu::bench
