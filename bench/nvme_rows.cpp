#include "bench/nvme_rows.hpp"

#include <fcntl.h>

#include "access/transfer.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "bench/cufile_baseline.hpp"
#include "bench/timing.hpp"
#include "bench/workspace.hpp"
#include "gpu/processor_choice.hpp"
#include "store/handles.hpp"
#include "store/stored_array.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr int kDiskRounds = 5;

/// A buffer in the processor's memory, and room for it on the disk.
class DiskBench {
 public:
  DiskBench(const Settings& settings, const Target& target)
      : processor_(choose_processor({.on = target.on}).processor),
        bytes_(settings.sizes.disk_bytes),
        buffer_(processor_->allocate(bytes_, "the row's buffer")),
        space_(settings.disk,
               target.on == On::gpu ? Workspace::Name::kept : Workspace::Name::none) {
    space_.require_on_disk();
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::span<Word> words() const { return words_at(buffer_.get(), bytes_); }
  [[nodiscard]] Array array() { return space_.ns().array(space_.object()); }
  [[nodiscard]] Workspace& space() { return space_; }

  void store() {
    Transaction transaction = space_.ns().begin();
    const NewArray stored = transaction.create<Word>(space_.object(), {words().size()});
    finish(start_writing(processor_, ElementType::of<Word>(), stored, 0, std::as_bytes(words()),
                         processor_->fence()));
    transaction.commit();
  }

  void load() {
    finish(start_reading(processor_, ElementType::of<Word>(), array(),
                         std::array{Range{0, words().size()}}, std::as_writable_bytes(words()),
                         processor_->fence()));
  }

  void remove() {
    Transaction transaction = space_.ns().begin();
    transaction.remove(space_.object());
    transaction.commit();
  }

  [[nodiscard]] Result report(Medians seconds, std::string baseline, const Contender& best) const {
    Result result = bandwidth(bytes_, seconds, std::move(baseline));
    result.details["path"] = to_string(path_.path);
    result.details["means"] = path_.means;
    result.details["requests"] = processor_->counters().of(Path::automatic).requests;
    result.details["cache_hits"] = processor_->counters().of(Path::automatic).cache_hits;
    result.details["best_baseline"] = best.name;
    return result;
  }

 private:
  void finish(Transfer transfer) {
    transfer.wait();
    path_ = transfer.path();
  }

  std::shared_ptr<Processor> processor_;
  std::uint64_t bytes_;
  Address buffer_;
  Workspace space_;
  PathChoice path_;
};

using MakeContenders = std::function<std::vector<Contender>(const File&, std::uint64_t offset,
                                                            std::span<std::byte> on_gpu)>;

/// The baseline reads the same bytes of the same file.
Result run_read(const Settings& settings, const Target& target, std::string baseline,
                const MakeContenders& contenders) {
  constexpr std::uint64_t kSeed = 1;
  DiskBench bench(settings, target);
  target.fill_random(bench.words(), kSeed);
  bench.store();
  const File file = File::open(bench.space().path(), O_RDONLY | O_DIRECT);
  const std::uint64_t offset = Handles::state(bench.array())->record().data_offset;
  const auto all = contenders(file, offset, std::as_writable_bytes(bench.words()));
  bench.space().drop_name();
  const Contender best = fastest_of(all, bench.bytes());

  std::vector<Word> sums;
  const Medians seconds =
      time_alternating([&] { bench.load(); }, [&] { best.run(bench.bytes()); },
                       {.count = kDiskRounds,
                        .warm_up = false,
                        .before_work =
                            [&] {
                              target.fill_random(bench.words(), kSeed + 1);
                              bench.space().drop_page_cache();
                            },
                        .after_work = [&] { sums.push_back(target.sum_words(bench.words())); }});
  Result result = bench.report(seconds, std::move(baseline), best);
  result.verified = sums == std::vector(sums.size(), sum_on_host(bench.words().size(), kSeed));
  return result;
}

}  // namespace

Result run_nvme_read(const Settings& settings, const Target& target) {
  return run_read(settings, target, "best O_DIRECT read into host memory",
                  [](const File& file, std::uint64_t offset, std::span<std::byte>) {
                    return direct_io_contenders(file, offset, Mode::read);
                  });
}

Result run_nvme_cufile(const Settings& settings, const Target& target) {
  std::string mode;
  Result result =
      run_read(settings, target, "best cuFileRead",
               [&](const File& file, std::uint64_t offset, std::span<std::byte> on_gpu) {
                 return cufile_contenders(file, offset, on_gpu, mode);
               });
  result.details["cufile_mode"] = mode;
  return result;
}

Result run_nvme_write(const Settings& settings, const Target& target) {
  DiskBench bench(settings, target);
  if (!std::filesystem::is_directory(settings.disk)) {
    fail(Errc::path_unavailable, "its baseline needs a file, so --disk must be a folder");
  }
  std::uint64_t seed = 1;
  target.fill_random(bench.words(), seed);
  const Stopwatch first;
  bench.store();
  const double first_seconds = first.seconds();
  bench.space().drop_name();

  // From here on both overwrite blocks that they have written before.
  const File file = File::open_temporary(settings.disk).reopen(O_RDWR | O_DIRECT);
  file.allocate({0, bench.bytes()});
  const std::vector<Contender> contenders = direct_io_contenders(file, 0, Mode::write);
  contenders.front().run(bench.bytes() / 4);
  const Contender best = fastest_of(contenders, bench.bytes());

  const Medians seconds =
      time_alternating([&] { bench.store(); }, [&] { best.run(bench.bytes()); },
                       {.count = kDiskRounds, .warm_up = false, .before_work = [&] {
                          bench.remove();
                          target.fill_random(bench.words(), ++seed);
                        }});
  Result result = bench.report(seconds, "best O_DIRECT write plus fdatasync", best);
  result.details["seconds_into_a_new_file"] = first_seconds;
  result.verified = holds_random_words(bench.array(), seed);
  return result;
}

}  // namespace pmgpu::bench
