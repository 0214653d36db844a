// An external sort by Highway's vector sort, which also does the merging: sorting a cache-sized
// range of all runs anew is faster than a heap, and uses every core. The reverses of undirected
// edges are sorted as runs of their own, so that an edge which is listed from both ends can be told
// from a repeat. Repeats leave the merge for a spool of their own.

#include "graph/build/arc_sorter.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "graph/build/run_cursor.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kShortestRun = 1U << 12U;
constexpr std::uint64_t kLongestRun = 1U << 22U;
constexpr std::uint64_t kArcsPerOutput = 1U << 20U;
constexpr std::uint64_t kRepeatsPerOutput = 1U << 16U;
/// So many are sorted within a core's cache.
constexpr std::uint64_t kRecordsPerPart = 1U << 15U;

template <class Record>
constexpr bool kHasWeight = std::is_same_v<Record, WeightedArc>;

/// Returns what is left at the front, once the records of an arc are merged or added up.
template <class Record>
std::span<Record> sort_records(std::span<Record> records, Repeats repeats) {
  using Key = std::conditional_t<kHasWeight<Record>, hwy::uint128_t, Arc>;
  hwy::Sorter()(reinterpret_cast<Key*>(records.data()), records.size(), hwy::SortAscending());
  if (kHasWeight<Record> && repeats == Repeats::keep) return records;
  std::size_t kept = 0;
  for (const Record& record : records) {
    if (kept == 0 || arc_of(records[kept - 1]) != arc_of(record)) {
      records[kept++] = record;
    } else if constexpr (kHasWeight<Record>) {
      const double sum = records[kept - 1].weight() + record.weight();
      if (!std::isfinite(sum)) {
        fail(Errc::bad_input, "the weights of a repeated edge add up to more than a double holds");
      }
      records[kept - 1] = WeightedArc::of(record.arc, sum);
    }
  }
  return records.first(kept);
}

/// As std::set_union, without the branch that would be mispredicted for every other record.
template <class Record>
void unite(std::span<const Record> left, std::span<const Record> right, std::vector<Record>& both) {
  both.resize(left.size() + right.size());
  auto out = both.begin();
  std::array next{left.begin(), right.begin()};
  while (next[0] != left.end() && next[1] != right.end()) {
    const bool takes_left = key_of(*next[0]) <= key_of(*next[1]);
    const bool takes_right = key_of(*next[1]) <= key_of(*next[0]);
    *out++ = *(takes_left ? next[0] : next[1]);
    next[0] += static_cast<int>(takes_left);
    next[1] += static_cast<int>(takes_right);
  }
  both.erase(std::copy(next[1], right.end(), std::copy(next[0], left.end(), out)), both.end());
}

/// Sorted pieces of the runs; those from `first_reversed` on are to be united with the others.
template <class Record>
struct Slices {
  std::vector<std::span<const Record>> all;
  std::size_t first_reversed = 0;
};

/// Sorting a part anew costs the same for any number of slices, and less than a heap does.
template <class Record>
void merge_part(const Slices<Record>& slices, SortKey from, SortKey to, Repeats repeats,
                std::vector<Record>& part) {
  const auto gather = [&](auto some, std::vector<Record>& records) {
    records.clear();
    for (const auto slice : some) {
      records.insert(records.end(), records_below(slice, from).end(),
                     records_below(slice, to).end());
    }
    records.resize(sort_records<Record>(records, repeats).size());
  };
  const std::span all(slices.all);
  if (!kHasWeight<Record> || slices.first_reversed == all.size()) return gather(all, part);
  std::vector<Record> added;
  std::vector<Record> reversed;
  gather(all.first(slices.first_reversed), added);
  gather(all.subspan(slices.first_reversed), reversed);
  unite<Record>(added, reversed, part);
}

/// Into consecutive parts, none of which shares an arc with the next.
template <class Record>
void merge_slices(const Slices<Record>& slices, Repeats repeats,
                  std::vector<std::vector<Record>>& parts) {
  std::uint64_t total = 0;
  for (const auto slice : slices.all) total += slice.size();
  const auto guide = std::ranges::max(slices.all, {}, &std::span<const Record>::size);
  parts.resize(std::min(ceil_div(total, kRecordsPerPart), guide.size()));
  const auto start_of = [&](std::size_t part) {
    if (part == 0 || part == parts.size()) return part == 0 ? 0 : kPastAllKeys;
    return key_of(arc_of(guide[part * guide.size() / parts.size()]));
  };
  parallel_for(parts.size(), 1, [&](std::uint64_t part, std::uint64_t /*end*/) {
    merge_part(slices, start_of(part), start_of(part + 1), repeats, parts[part]);
  });
}

/// Returns a key below which all runs are in their buffers.
template <class Record>
SortKey top_up_all(std::vector<RunCursor<Record>>& cursors) {
  std::vector<SortKey> limits(cursors.size());
  parallel_for(cursors.size(), 1, [&](std::uint64_t run, std::uint64_t /*end*/) {
    limits[run] = cursors[run].top_up();
  });
  return std::ranges::min(limits);
}

/// Gathers enough for a sink to keep its threads busy.
class Batch {
 public:
  Batch(const RunSink& sink, std::uint64_t size) : sink_(sink), size_(size) {}

  template <class Record>
  void put(std::span<const Record> records) {
    while (!records.empty()) {
      const auto part = records.first(std::min(records.size(), size_ - arcs_.size()));
      append(part);
      records = records.subspan(part.size());
      if (arcs_.size() == size_) flush();
    }
  }

  void flush() {
    if (!arcs_.empty()) sink_(arcs_, weights_);
    arcs_.clear();
    weights_.clear();
  }

 private:
  void append(std::span<const Arc> arcs) { arcs_.insert(arcs_.end(), arcs.begin(), arcs.end()); }
  void append(std::span<const WeightedArc> records) {
    const auto at = std::ssize(arcs_);
    arcs_.resize(at + records.size());
    weights_.resize(at + records.size());
    std::ranges::transform(records, arcs_.begin() + at, &WeightedArc::arc);
    std::ranges::transform(records, weights_.begin() + at,
                           [](const WeightedArc& record) { return record.weight(); });
  }

  const RunSink& sink_;
  std::uint64_t size_;
  std::vector<Arc> arcs_;
  std::vector<double> weights_;
};

/// Parts the first record of each arc from its repeats.
class SortedOutput {
 public:
  SortedOutput(const RunSink& sink, const RunSink& repeat_sink)
      : firsts_(sink, kArcsPerOutput), repeats_(repeat_sink, kRepeatsPerOutput) {}

  void put(std::span<const Arc> distinct) { firsts_.put(distinct); }
  void put(std::span<const WeightedArc> records) {
    for (auto at = records.begin(); at != records.end();) {
      const auto first = std::find_if(at, records.end(),
                                      [&](const WeightedArc& other) { return other.arc != last_; });
      repeats_.put<WeightedArc>({at, first});
      at = std::find_if(first, records.end(), [&](const WeightedArc& other) {
        return std::exchange(last_, other.arc) == other.arc;
      });
      firsts_.put<WeightedArc>({first, at});
    }
  }

  void flush() {
    firsts_.flush();
    repeats_.flush();
  }

 private:
  Batch firsts_;
  Batch repeats_;
  Arc last_ = make_arc(kNoVertex, kNoVertex);
};

/// Copies of one record may be more than any buffer holds, so they are counted.
void put_copies(SortKey key, std::span<RunCursor<WeightedArc>> cursors, std::size_t first_reversed,
                SortedOutput& output) {
  std::array<std::uint64_t, 2> copies{};
  for (std::size_t run = 0; run < cursors.size(); ++run) {
    copies[run < first_reversed ? 0 : 1] += cursors[run].skip(key);
  }
  const WeightedArc record{static_cast<std::uint64_t>(key), static_cast<Arc>(key >> 64U)};
  for (auto left = std::ranges::max(copies); left > 0; --left) output.put({&record, 1});
}

}  // namespace

template <class Record>
ArcSorter<Record>::ArcSorter(const Scratch& scratch, std::uint64_t expected, SortRules rules)
    : rules_(rules),
      buffer_bytes_(scratch.memory.limit() / 2),
      run_length_(
          std::clamp((std::min(buffer_bytes_ / sizeof(Record), expected) / thread_count()) + 1,
                     kShortestRun, kLongestRun)),
      spool_(scratch) {
  scratch.require_room(expected * sizeof(Record) * (rules.both_ways ? 2 : 1));
  pending_.reserve(run_length_ * thread_count());
}

template <class Record>
void ArcSorter<Record>::add(std::span<const Record> records) {
  while (!records.empty()) {
    const auto part =
        records.first(std::min(records.size(), pending_.capacity() - pending_.size()));
    pending_.insert(pending_.end(), part.begin(), part.end());
    records = records.subspan(part.size());
    if (pending_.size() == pending_.capacity()) spill();
  }
}

template <class Record>
void ArcSorter<Record>::spill() {
  const unsigned ways = rules_.both_ways ? 2 : 1;
  const std::uint64_t start = spool_.extend(ways * pending_.size() * sizeof(Record));
  const std::size_t first_run = runs_[0].size();
  for (unsigned way = 0; way < ways; ++way) {
    runs_[way].resize(first_run + ceil_div(pending_.size(), run_length_));
  }
  parallel_for(pending_.size(), run_length_, [&](std::uint64_t begin, std::uint64_t end) {
    auto run = std::span(pending_).subspan(begin, end - begin);
    for (unsigned way = 0; way < ways; ++way) {
      if (way == 1) std::ranges::for_each(run, [](Record& record) { reverse(record); });
      run = sort_records(run, rules_.repeats);
      const std::uint64_t offset = start + (((way * pending_.size()) + begin) * sizeof(Record));
      spool_.write(offset, std::as_bytes(run));
      runs_[way][first_run + (begin / run_length_)] = {offset, run.size_bytes()};
    }
  });
  pending_.clear();
}

template <class Record>
void ArcSorter<Record>::drain(const RunSink& sink, const RunSink& repeat_sink) {
  spill();
  pending_ = HugeVector<Record>();
  const std::size_t runs = runs_[0].size() + runs_[1].size();
  std::vector<RunCursor<Record>> cursors;
  cursors.reserve(runs);
  for (const std::vector<Extent>& of_one_way : runs_) {
    for (const Extent run : of_one_way) {
      const std::uint64_t all_buffers = std::min(buffer_bytes_ / 3, 64_MiB);
      cursors.emplace_back(spool_, run, std::clamp(all_buffers / runs, 1_KiB, 1_MiB));
    }
  }

  const bool runs_have_repeats = kHasWeight<Record> && rules_.repeats == Repeats::keep;
  Slices<Record> slices{.first_reversed = runs_[0].size()};
  std::vector<std::vector<Record>> parts;
  SortedOutput output(sink, repeat_sink);
  for (SortKey limit = 0; limit != kPastAllKeys && runs > 0;) {
    limit = top_up_all(cursors);
    const bool is_last = limit == kPastAllKeys;
    if (!runs_have_repeats && !is_last) limit = key_of(static_cast<Arc>(limit >> 64U) + 1);
    slices.all.clear();
    for (auto& cursor : cursors) slices.all.push_back(cursor.take_below(limit));
    merge_slices(slices, rules_.repeats, parts);
    for (const auto& part : parts) output.put(part);
    // A part that happened to be large must not keep its room for good.
    std::erase_if(parts, [](const auto& part) { return part.capacity() > 2 * kRecordsPerPart; });
    if constexpr (kHasWeight<Record>) {
      if (runs_have_repeats && !is_last) put_copies(limit, cursors, slices.first_reversed, output);
    }
  }
  output.flush();
}

template class ArcSorter<Arc>;
template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
