#include "store/upkeep/array_check.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/device_check.hpp"
#include "store/format/parity_layout.hpp"
#include "store/handles.hpp"
#include "store/in_place/sealing.hpp"
#include "store/parity/scrubber.hpp"

namespace pmgpu::detail {
namespace {

/// Whole blocks. An empty array has one step too.
std::vector<Extent> steps_of(const ArrayRecord& array) {
  constexpr std::uint64_t kStepBytes = 16 * ParityLayout::kStripeBytes;
  std::vector<Extent> steps;
  for (std::uint64_t at = 0; at == 0 || at < array.bytes; at += kStepBytes)
    steps.push_back(array.all_blocks().overlap({at, kStepBytes}));
  return steps;
}

class ArrayChecker {
 public:
  ArrayChecker(const CheckRun& run, const Array& array)
      : run_(run),
        array_(array),
        scrubber_(run.repairer != nullptr ? Scrubber::Repair::yes : Scrubber::Repair::no) {}

  Soundness check(const ArrayKey& key, const std::function<void(std::uint64_t)>& count) {
    const ArrayRecord& record = Handles::state(array_)->record();
    const auto key_of = [&](Extent blocks) { return CheckTimes::key_of(record, blocks); };
    std::vector<Extent> steps = steps_of(record);
    if (run_.times.may_skip()) {
      std::ranges::stable_sort(
          steps, {}, [&](Extent blocks) { return run_.times.last_passed(key_of(blocks)); });
    }
    if (!record.in_place.is_sealed()) attempt([&] { step([](auto&, auto&) {}); });
    for (const Extent blocks : steps) {
      // A repair goes on to mend what it can.
      if (is_changing_ || (damage_ && run_.repairer == nullptr)) break;
      const std::uint64_t bytes = blocks.overlap({0, record.bytes}).bytes;
      attempt(
          [&] { run_.times.check_if_due(key_of(blocks), bytes, [&] { return passes(blocks); }); });
      count(bytes);
    }
    return conclude(key);
  }

 private:
  using CheckCopy = std::function<void(const StoredArray& all, const StoredArray& copy)>;

  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() == Errc::changed || error.code() == Errc::busy) {
        is_changing_ = true;
      } else if (!damage_) {
        damage_ = error.what();
      }
    }
  }

  // Each step has a snapshot of its own, so that what a writer saves for it is soon free again.
  void step(const CheckCopy& check) {
    // A repair holds a Writer, so nothing changes.
    const auto version = current_version(run_.repairer != nullptr ? array_ : passing(array_));
    copies_.check_each(*version, [&](const StoredArray& copy) { check(*version, copy); });
    const InPlace& state = version->record().in_place;
    if (state.is_sealed()) return;
    is_sealed_ = false;
    if (is_verified_ && std::exchange(judged_, state.unsealed) != state.unsealed)
      is_verified_ = mark_if_sealed_now(*version) != EditMark::in_doubt;
    is_verified_ = is_verified_ && state.mark != EditMark::in_doubt;
  }

  bool passes(Extent blocks) {
    const std::size_t faults = run_.report.problems.size() + scrubber_.count_left();
    step([&](const StoredArray& all, const StoredArray& copy) {
      if (blocks.offset == 0) check_tables(copy);
      scrubber_.check(all, copy, blocks);
    });
    return faults == run_.report.problems.size() + scrubber_.count_left() && !copies_.unsound();
  }

  void check_tables(const StoredArray& array) const {
    const ChecksumTable table = array.table();
    std::vector<ChecksumTable::BadPage> bad_pages;
    array.reading({}, Verify::yes, [&] { bad_pages = table.find_bad_pages(); });
    if (bad_pages.empty()) return;
    // An edit that closes rewrites pages without waiting for readers, and an append the last.
    const ArrayRecord record = array.with_all_rows().record();
    const Revisions::News news = run_.store->revisions().news_of(record);
    if (record.in_place.unsealed.bytes > 0 && news.state != record.in_place) return;
    if (news.record && news.record->bytes > record.bytes) {
      std::erase_if(bad_pages, [&](ChecksumTable::BadPage page) {
        return page.index == (record.blocks() - 1) / kSumsPerPage;
      });
    }
    std::size_t repaired = 0;
    for (const auto& page : bad_pages)
      repaired += run_.repairer != nullptr && table.repair(page) ? 1 : 0;
    const auto describe = [&](std::size_t pages) {
      return fmt::format("the two checksum tables of array {} have {} damaged page{}",
                         quote(array.name()), pages, pages == 1 ? "" : "s");
    };
    if (repaired > 0) run_.report.repaired.push_back(describe(repaired));
    if (repaired < bad_pages.size())
      run_.report.problems.push_back(describe(bad_pages.size() - repaired));
  }

  Soundness conclude(const ArrayKey& key) {
    CheckReport& report = run_.report;
    const bool must_move = run_.repairer != nullptr && scrubber_.count_left() > 0 && !damage_;
    if (damage_) report.problems.push_back(*damage_);
    if (!must_move) scrubber_.conclude(array_.name(), report);
    if (damage_) return Soundness::damaged;
    copies_.conclude(*run_.store, key, run_.repairer, report);
    if (!is_sealed_ || is_changing_) report.unsealed.push_back(array_.name());
    if (!is_verified_ || is_changing_) report.unverified.push_back(array_.name());
    return must_move ? Soundness::must_move : Soundness::readable;
  }

  const CheckRun& run_;
  const Array& array_;
  Scrubber scrubber_;
  CopyCheck copies_;
  std::optional<std::string> damage_;
  bool is_changing_ = false;
  bool is_sealed_ = true;
  bool is_verified_ = true;
  Extent judged_;  // the unsealed range that `is_verified_` speaks of
};

}  // namespace

std::int64_t oldest_check_of(const ArrayRecord& array, const CheckTimes& times) {
  std::int64_t oldest = INT64_MAX;
  for (const Extent blocks : steps_of(array))
    oldest = std::min(oldest, times.last_passed(CheckTimes::key_of(array, blocks)));
  return oldest;
}

Soundness check_array(const CheckRun& run, const ArrayKey& key, const Array& array,
                      const std::function<void(std::uint64_t bytes)>& count) {
  return ArrayChecker(run, array).check(key, count);
}

}  // namespace pmgpu::detail
