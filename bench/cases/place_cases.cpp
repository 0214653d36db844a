#include "bench/cases/place_cases.hpp"

#include <fcntl.h>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "base/threads/parallel.hpp"
#include "bench/baselines/drive_baselines.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

/// An array of random words on the disk, and a device in PMem with room for it.
class PlaceRig {
 public:
  explicit PlaceRig(const Settings& settings)
      : bytes_(settings.sizes.disk_bytes), space_(own_folder(settings.disk)) {
    space_.require_on_disk();
    Transaction transaction = space_.ns().begin();
    const NewArray array =
        transaction.create<std::uint64_t>(space_.object(), {bytes_ / sizeof(std::uint64_t)});
    std::vector<std::uint64_t> words(std::min(bytes_, 64_MiB) / sizeof(std::uint64_t));
    for (std::uint64_t first = 0; first * sizeof(std::uint64_t) < bytes_; first += words.size()) {
      parallel_for(words.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
        for (std::uint64_t i = begin; i < end; ++i) words[i] = random_at(1, first + i);
      });
      array.write<std::uint64_t>(first, words);
    }
    transaction.commit();
    const Stopwatch watch;
    pmem_ = attach(settings.pmem);
    attach_seconds_ = watch.seconds();
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] Workspace& space() { return space_; }
  [[nodiscard]] const std::string& pmem() const { return pmem_; }

  std::string attach(const std::string& folder) {
    return space_.attach(own_folder(folder), bytes_ + (bytes_ / 16));
  }
  void place(const std::vector<std::filesystem::path>& on) {
    space_.ns().place({{space_.object()}, on});
  }

  Result report(Medians seconds, const std::string& baseline, const Candidate& best) {
    Result result = bandwidth(bytes_, seconds, baseline);
    result.details = {
        {"bytes", bytes_}, {"baseline_is", best.name}, {"attach_seconds", attach_seconds_}};
    result.verified =
        space_.ns().describe(space_.object()).devices.size() == 2 && space_.ns().check().ok();
    return result;
  }

 private:
  std::uint64_t bytes_;
  Workspace space_;
  std::string pmem_;
  double attach_seconds_ = 0;
};

}  // namespace

Result run_place_in(const Settings& settings) {
  PlaceRig rig(settings);
  Workspace& space = rig.space();
  const File file = File::open(space.path(), O_RDONLY | O_DIRECT);
  const std::uint64_t offset =
      Handles::state(space.ns().array(space.object()))->record().data_offset;
  const Candidate best = fastest_of(direct_io_candidates(file, offset, Mode::read), rig.bytes());
  const auto start_cold = [&] {
    rig.place({space.path()});
    space.drop_page_cache();
  };
  start_cold();
  const Stopwatch first;
  rig.place({space.path(), rig.pmem()});
  const double first_seconds = first.seconds();
  const Medians seconds = time_alternating(
      [&] { rig.place({space.path(), rig.pmem()}); }, [&] { best.run(rig.bytes()); },
      {.count = 5, .warm_up = false, .before_work = start_cold});
  Result result = rig.report(seconds, "best O_DIRECT read into host memory", best);
  result.details["first_seconds"] = first_seconds;
  return result;
}

Result run_place_out(const Settings& settings) {
  PlaceRig rig(settings);
  std::array<std::string, 2> disks{rig.space().path(), rig.attach(settings.disk)};
  const File file = File::open_temporary(settings.disk).reopen(O_RDWR | O_DIRECT);
  file.allocate({0, rig.bytes()});
  const std::vector<Candidate> candidates = direct_io_candidates(file, 0, Mode::write);
  const Candidate best = fastest_of(candidates, rig.bytes());
  rig.place({disks[0], rig.pmem()});
  const auto move = [&] {
    std::swap(disks[0], disks[1]);
    rig.place({disks[0], rig.pmem()});
  };
  // After the warm-up, both sides overwrite blocks that they have written before.
  const Medians seconds = time_alternating(move, [&] { best.run(rig.bytes()); }, {.count = 5});
  return rig.report(seconds, "best O_DIRECT write plus fdatasync", best);
}

}  // namespace pmgpu::bench
