#include "bench/cases/nvme_cases.hpp"

#include <fcntl.h>

#include <exception>
#include <map>

#include "access/transfer/transfer.hpp"
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "bench/baselines/cufile_baseline.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::bench {

using namespace detail;

class DiskRig {
 public:
  enum class Reader : bool { direct_io, cufile };

  DiskRig(const Settings& settings, Target target)
      : settings_(settings),
        target_(std::move(target)),
        processor_(choose_processor({.on = target_.on}).processor),
        bytes_(settings.sizes.disk_bytes),
        buffer_(processor_->allocate(bytes_, "the case's buffer")),
        space_(settings.disk, wants_cufile() ? Workspace::Name::kept : Workspace::Name::none) {
    space_.require_on_disk();
    target_.fill_random(words(), seed_);
    const Stopwatch watch;
    store();
    seconds_into_a_new_file_ = watch.seconds();
  }

  /// Both cases time the same work, so their baselines share its rounds.
  Result read_against(Reader reader) {
    if (reads_.empty()) time_reads();
    if (reader == Reader::cufile && cufile_failure_) std::rethrow_exception(cufile_failure_);
    return reads_.at(reader);
  }

  /// Both sides overwrite blocks that they have written before.
  Result write() {
    if (!std::filesystem::is_directory(settings_.disk)) {
      fail(Errc::path_unavailable, "its baseline needs a file, so --disk must be a folder");
    }
    const File file = File::open_temporary(settings_.disk).reopen(O_RDWR | O_DIRECT);
    file.allocate({0, bytes_});
    const std::vector<Candidate> candidates = direct_io_candidates(file, 0, Mode::write);
    candidates.front().run(bytes_ / 4);
    const Candidate best = fastest_of(candidates, bytes_);

    const Medians seconds =
        time_alternating([&] { store(); }, [&] { best.run(bytes_); },
                         {.count = kRounds, .warm_up = false, .before_work = [&] {
                            remove();
                            target_.fill_random(words(), ++seed_);
                          }});
    Result result = report(seconds, "best O_DIRECT write plus fdatasync", best);
    result.details["seconds_into_a_new_file"] = seconds_into_a_new_file_;
    result.verified = holds_random_words(array(), seed_);
    return result;
  }

 private:
  static constexpr int kRounds = 5;

  [[nodiscard]] bool wants_cufile() const {
    return target_.on == On::gpu && settings_.selects("nvme.cufile");
  }
  [[nodiscard]] std::span<Word> words() const { return words_at(buffer_.get(), bytes_); }
  [[nodiscard]] Array array() { return space_.ns().array(space_.object()); }

  /// The baselines read the same bytes of the same file.
  std::map<Reader, Candidate> find_best_readers(const File& file) {
    const std::uint64_t offset = Handles::state(array())->record().on_medium({0, bytes_}).offset;
    std::map<Reader, Candidate> best;
    try {
      if (wants_cufile()) {
        auto all = cufile_candidates(file, offset, std::as_writable_bytes(words()), cufile_mode_);
        space_.drop_name();
        best.emplace(Reader::cufile, fastest_of(std::move(all), bytes_));
      }
    } catch (const Error&) {
      space_.drop_name();
      cufile_failure_ = std::current_exception();
    }
    if (settings_.selects("nvme.read")) {
      best.emplace(Reader::direct_io,
                   fastest_of(direct_io_candidates(file, offset, Mode::read), bytes_));
    }
    return best;
  }

  void time_reads() {
    const File file = File::open(space_.path(), O_RDONLY | O_DIRECT);
    const std::map<Reader, Candidate> best = find_best_readers(file);
    if (best.empty()) return;
    std::vector<std::function<void()>> baselines;
    baselines.reserve(best.size());
    for (const auto& each : best) baselines.emplace_back([&] { each.second.run(bytes_); });

    const Word sum = sum_on_host(words().size(), seed_);
    bool right = true;
    const auto start_cold = [&] {
      target_.fill_random(words(), seed_ + 1);
      space_.drop_page_cache();
    };
    const std::vector<Medians> seconds = time_against_each(
        [&] { load(); }, baselines,
        {.count = kRounds, .warm_up = false, .before_work = start_cold, .after_work = [&] {
           right = right && target_.sum_words(words()) == sum;
         }});
    for (auto next = seconds.begin(); const auto& [reader, candidate] : best) {
      const bool is_cufile = reader == Reader::cufile;
      Result& result = reads_[reader] =
          report(*next++, is_cufile ? "best cuFileRead" : "best O_DIRECT read into host memory",
                 candidate);
      result.verified = right;
      if (is_cufile) result.details["cufile_mode"] = cufile_mode_;
    }
  }

  void store() {
    Transaction transaction = space_.ns().begin();
    const NewArray stored = transaction.create<Word>(space_.object(), {words().size()});
    finish([&] {
      return start_writing(processor_, ElementType::of<Word>(), stored, 0, std::as_bytes(words()),
                           processor_->fence());
    });
    transaction.commit();
  }

  void load() {
    finish([&] {
      return start_reading(processor_, ElementType::of<Word>(), array(),
                           std::array{Range{0, words().size()}}, std::as_writable_bytes(words()),
                           processor_->fence());
    });
  }

  void remove() {
    Transaction transaction = space_.ns().begin();
    transaction.remove(space_.object());
    transaction.commit();
  }

  void finish(const std::function<Transfer()>& start) {
    before_last_ = processor_->counters().of(Path::automatic);
    Transfer transfer = start();
    transfer.wait();
    path_ = transfer.path();
  }

  [[nodiscard]] Result report(Medians seconds, std::string baseline, const Candidate& best) const {
    const PathCounters now = processor_->counters().of(Path::automatic);
    Result result = bandwidth(bytes_, seconds, std::move(baseline));
    result.details["path"] = to_string(path_.path);
    result.details["means"] = path_.means;
    result.details["requests"] = now.requests - before_last_.requests;
    result.details["cache_hits"] = now.cache_hits - before_last_.cache_hits;
    result.details["best_baseline"] = best.name;
    return result;
  }

  Settings settings_;
  Target target_;
  std::shared_ptr<Processor> processor_;
  std::uint64_t bytes_;
  Address buffer_;
  Workspace space_;
  std::uint64_t seed_ = 1;  // of what is stored
  double seconds_into_a_new_file_ = 0;
  PathChoice path_;
  PathCounters before_last_;
  std::map<Reader, Result> reads_;
  std::string cufile_mode_;
  std::exception_ptr cufile_failure_;
};

std::shared_ptr<DiskRig> make_disk_rig(const Settings& settings, const Target& target) {
  return std::make_shared<DiskRig>(settings, target);
}

Result run_nvme_read(DiskRig& rig) { return rig.read_against(DiskRig::Reader::direct_io); }
Result run_nvme_cufile(DiskRig& rig) { return rig.read_against(DiskRig::Reader::cufile); }
Result run_nvme_write(DiskRig& rig) { return rig.write(); }

}  // namespace pmgpu::bench
