#include <fcntl.h>

#include "base/error.hpp"
#include "bench/baselines/pinned_copy.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/edited_array.hpp"
#include "bench/harness/random_words.hpp"
#include "bench/harness/timing.hpp"
#include "bench/kernels/write_kernels.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

/// Times a kernel that fills and persists the array, and checks the last filling once it is sealed.
class FillBench {
 public:
  using Kernel = void (*)(Words, std::uint64_t seed, int* wrong);

  FillBench(const std::string& place, std::uint64_t bytes, Kernel kernel, Path path = Path::mapped)
      : edited_(place, bytes, path), kernel_(kernel) {}

  [[nodiscard]] EditedArray<Word>& edited() { return edited_; }

  Medians time(const std::function<void()>& baseline) {
    return time_alternating([&] { fill(); }, baseline);
  }

  bool verify() {
    fill();
    edited_.map.close(nullptr);
    return edited_.wrong.front() == 0 && holds_random_words(edited_.array(), seed_);
  }

 private:
  void fill() {
    edited_.map.launch(nullptr,
                       [&](Words words) { kernel_(words, ++seed_, edited_.wrong.data()); });
    edited_.map.wait(nullptr);
  }

  EditedArray<Word> edited_;
  Kernel kernel_;
  std::uint64_t seed_ = 0;
};

}  // namespace

Result run_persist_latency(const Settings& settings) {
  constexpr std::uint64_t kWords = 4096;
  FillBench bench(settings.pmem, kWords * sizeof(Word), persist_singly);
  const auto stored = current_version(bench.edited().array());
  const Extent place = stored->record().on_medium(stored->record().all_blocks());
  const auto mapping = stored->medium().map(place, Mode::write);
  const GpuBuffer<Word> word(1);
  const Medians seconds = bench.time([&] {
    for (std::uint64_t i = 0; i < kWords; ++i) {
      store_word(word.data(), i);
      check_cuda(cudaMemcpyAsync(bench.edited().map.data() + i, word.data(), sizeof(Word),
                                 cudaMemcpyDefault),
                 "copy");
      check_cuda(cudaStreamSynchronize(nullptr), "copy");
      stored->medium().flush_mapped(*mapping, place.offset,
                                    std::array{Extent{i * sizeof(Word), sizeof(Word)}});
    }
  });
  Result result = duration(seconds, 1e6 / kWords, "us", "launch, copy out, synchronize, flush");
  result.verified = bench.verify();
  return result;
}

Result run_persist_stream(const Settings& settings) {
  const std::uint64_t bytes = settings.sizes.pmem_bytes;
  FillBench bench(settings.pmem, bytes, persist_tiles);
  const PinnedCopy copy(bytes);
  Result result = bandwidth(bytes, bench.time([&] { copy.from_gpu(); }),
                            "pinned copy from the GPU, not flushed");
  result.verified = bench.verify();
  return result;
}

Result run_persist_small(const Settings& settings) {
  constexpr std::uint64_t kBytes = 256_MiB;
  constexpr std::uint64_t kRecords = kBytes / 128;
  constexpr double kTargetMillions = 10;
  FillBench bench(settings.pmem, kBytes, persist_records);
  const double millions = kRecords / bench.time([] {}).work / 1e6;
  return {.value = millions,
          .unit = "M/s",
          .baseline = "a fixed rate",
          .baseline_value = kTargetMillions,
          .ratio = millions / kTargetMillions,
          .verified = bench.verify()};
}

Result run_persist_disk(const Settings& settings) {
  constexpr std::uint64_t kWords = 512;
  constexpr std::uint64_t kRecordBytes = 16_MiB;
  FillBench singly(settings.disk, kWords * sizeof(Word), persist_singly, Path::staged);
  if (singly.edited().space.ns().info().medium != MediumKind::file ||
      !std::filesystem::is_directory(settings.disk)) {
    fail(Errc::path_unavailable, "its baseline needs a file, so --disk must be a folder on a disk");
  }
  const File file = File::open_temporary(settings.disk).reopen(O_RDWR | O_DIRECT);
  const auto block = Mapping::anonymous(kBlockBytes);
  const Medians seconds = singly.time([&] {
    for (std::uint64_t i = 0; i < kWords; ++i) {
      reinterpret_cast<Word*>(block->bytes().data())[i] += random_at(1, i);
      file.write(0, block->bytes());
      file.sync();
    }
  });
  FillBench records(settings.disk, kRecordBytes, persist_records, Path::staged);
  Result result =
      duration(seconds, 1e6 / kWords, "us", "the host's own O_DIRECT write and fdatasync");
  result.details["persists_a_second_from_a_full_grid"] =
      kRecordBytes / 128.0 / records.time([] {}).work;
  result.verified = singly.verify() && records.verify();
  return result;
}

Result run_persist_table(const Settings& settings) {
  using hash_table::Slot;
  constexpr std::uint64_t kSlots = 256_MiB / sizeof(Slot);
  constexpr std::uint64_t kBatches = 16;
  constexpr std::uint64_t kKeysEach = 65536;
  EditedArray<Slot> edited(settings.pmem, kSlots * sizeof(Slot));
  const GpuBuffer<Slot> on_gpu(kSlots);
  const GpuBuffer<hash_table::Word> claims(kSlots);
  const auto clear = [&] {
    claims.clear();
    on_gpu.clear();
    edited.copy_out(on_gpu.data());
  };
  const auto insert_all = [&](AfterInsert after) {
    for (std::uint64_t batch = 0; batch < kBatches; ++batch) {
      edited.map.launch(nullptr, [&](EditRef<Slot> slots) {
        insert_keys(slots, on_gpu.data(), after,
                    {claims.data(), 1 + (batch * kKeysEach), kKeysEach}, edited.wrong.data());
      });
      after == AfterInsert::nothing ? edited.copy_out(on_gpu.data()) : edited.map.wait(nullptr);
    }
  };
  const auto check_and_clear = [&] {
    claims.clear();
    edited.map.launch(nullptr, [&](EditRef<Slot> slots) {
      find_keys(slots, {claims.data(), 1, kBatches * kKeysEach}, edited.wrong.data());
    });
    clear();
  };
  const auto beside = [&](AfterInsert other) {
    const Medians seconds =
        time_alternating([&] { insert_all(AfterInsert::persist); }, [&] { insert_all(other); },
                         {.before_work = clear, .after_work = check_and_clear});
    check_and_clear();
    return seconds;
  };
  const auto millions = [](double seconds) { return kBatches * kKeysEach / seconds / 1e6; };
  const Medians fenced = beside(AfterInsert::fence);
  const Medians copied = beside(AfterInsert::nothing);
  edited.map.close(nullptr);
  return {.value = millions(copied.work),
          .unit = "M/s",
          .baseline = "the table in GPU memory, copied out after each batch",
          .baseline_value = millions(copied.baseline),
          .ratio = copied.baseline / copied.work,
          .verified = edited.wrong.front() == 0,
          .details = {{"inserts_in_a_batch", kKeysEach},
                      {"with_bare_fences", millions(fenced.baseline)},
                      {"ratio_to_bare_fences", fenced.baseline / fenced.work}}};
}

}  // namespace pmgpu::bench
