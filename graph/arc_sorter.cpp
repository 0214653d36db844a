#include "graph/arc_sorter.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "base/parallel.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kShortestRun = 1U << 12U;
constexpr std::uint64_t kLongestRun = 1U << 22U;
constexpr std::uint64_t kArcsPerOutput = 1U << 20U;
/// So many are sorted within a core's cache.
constexpr std::uint64_t kRecordsPerPart = 1U << 15U;

Arc arc_of(Arc record) { return record; }
Arc arc_of(const WeightedArc& record) { return record.arc; }

/// Returns how many are left at the front.
template <class Record>
std::size_t sort_distinct(std::span<Record> records) {
  constexpr bool kWeighted = std::is_same_v<Record, WeightedArc>;
  using Key = std::conditional_t<kWeighted, hwy::uint128_t, Arc>;
  hwy::Sorter()(reinterpret_cast<Key*>(records.data()), records.size(), hwy::SortAscending());
  std::size_t kept = 0;
  for (const Record& record : records) {
    if (kept == 0 || arc_of(records[kept - 1]) != arc_of(record)) {
      records[kept++] = record;
    } else if constexpr (kWeighted) {
      records[kept - 1].weight = std::min(records[kept - 1].weight, record.weight);
    }
  }
  return kept;
}

/// Reads one sorted run through a buffer.
template <class Record>
class RunCursor {
 public:
  RunCursor(const Spool& spool, Extent run, std::uint64_t buffer_bytes)
      : spool_(spool), start_(run.offset), rest_(run), capacity_(buffer_bytes / sizeof(Record)) {}

  /// Returns an arc up to which all of the run is in the buffer.
  Arc top_up() {
    if (rest_.bytes > 0 && 2 * unread_.size() <= capacity_) {
      const std::size_t kept = unread_.size();
      buffer_.erase(buffer_.begin(), buffer_.end() - std::ssize(unread_));
      buffer_.resize(std::min(capacity_, kept + (rest_.bytes / sizeof(Record))));
      unread_ = buffer_;
      const auto bytes = std::as_writable_bytes(std::span(buffer_).subspan(kept));
      spool_.read(rest_.offset, bytes);
      spool_.discard(start_, {rest_.offset, bytes.size()});
      rest_ = {rest_.offset + bytes.size(), rest_.bytes - bytes.size()};
    }
    return rest_.bytes > 0 ? arc_of(buffer_.back()) : ~Arc{0};
  }

  /// They last until the next top_up().
  std::span<const Record> take_up_to(Arc last) {
    const auto taken = records_up_to(unread_, last);
    unread_ = unread_.subspan(taken.size());
    return taken;
  }

  static std::span<const Record> records_up_to(std::span<const Record> sorted, Arc last) {
    return {sorted.begin(), std::ranges::partition_point(sorted, [last](const Record& record) {
              return arc_of(record) <= last;
            })};
  }

 private:
  const Spool& spool_;
  std::uint64_t start_;
  Extent rest_;
  std::uint64_t capacity_;
  std::vector<Record> buffer_;
  std::span<const Record> unread_;
};

/// Returns an arc up to which all runs are in their buffers.
template <class Record>
Arc top_up_all(std::vector<RunCursor<Record>>& cursors) {
  std::vector<Arc> limits(cursors.size());
  parallel_for(cursors.size(), 1, [&](std::uint64_t run, std::uint64_t /*end*/) {
    limits[run] = cursors[run].top_up();
  });
  return std::ranges::min(limits);
}

/// Merges sorted slices into consecutive parts. Sorting a part anew costs the same for any number
/// of slices, and less than a heap does.
template <class Record>
void merge_slices(const std::vector<std::span<const Record>>& slices,
                  std::vector<std::vector<Record>>& parts) {
  std::uint64_t total = 0;
  for (const auto slice : slices) total += slice.size();
  const auto guide = std::ranges::max(slices, {}, &std::span<const Record>::size);
  parts.resize(std::min(ceil_div(total, kRecordsPerPart), guide.size()));
  const auto before_part = [&](std::span<const Record> slice, std::size_t part) {
    if (part == 0 || part == parts.size()) return slice.first(part == 0 ? 0 : slice.size());
    return RunCursor<Record>::records_up_to(slice,
                                            arc_of(guide[part * guide.size() / parts.size()]));
  };
  parallel_for(parts.size(), 1, [&](std::uint64_t part, std::uint64_t /*end*/) {
    std::vector<Record>& records = parts[part];
    records.clear();
    for (const auto slice : slices) {
      records.insert(records.end(), before_part(slice, part).end(),
                     before_part(slice, part + 1).end());
    }
    records.resize(sort_distinct<Record>(records));
  });
}

/// Gathers enough for the sink to keep its threads busy.
class SortedOutput {
 public:
  explicit SortedOutput(const RunSink& sink) : sink_(sink) {}

  template <class Record>
  void put(std::span<const Record> records) {
    while (!records.empty()) {
      const auto part = records.first(std::min(records.size(), kArcsPerOutput - arcs_.size()));
      append(part);
      records = records.subspan(part.size());
      if (arcs_.size() == kArcsPerOutput) flush();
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
    std::ranges::transform(records, weights_.begin() + at, &WeightedArc::weight);
  }

  const RunSink& sink_;
  std::vector<Arc> arcs_;
  std::vector<double> weights_;
};

}  // namespace

template <class Record>
ArcSorter<Record>::ArcSorter(const Scratch& scratch, std::uint64_t expected)
    : buffer_bytes_(scratch.memory.limit() / 2),
      run_length_(
          std::clamp((std::min(buffer_bytes_ / sizeof(Record), expected) / thread_count()) + 1,
                     kShortestRun, kLongestRun)),
      spool_(scratch) {
  scratch.require_room(expected * sizeof(Record));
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
  const std::uint64_t start = spool_.extend(pending_.size() * sizeof(Record));
  const std::size_t first_run = runs_.size();
  runs_.resize(first_run + ceil_div(pending_.size(), run_length_));
  parallel_for(pending_.size(), run_length_, [&](std::uint64_t begin, std::uint64_t end) {
    auto run = std::span(pending_).subspan(begin, end - begin);
    run = run.first(sort_distinct(run));
    const Extent extent{start + (begin * sizeof(Record)), run.size_bytes()};
    spool_.write(extent.offset, std::as_bytes(run));
    runs_[first_run + (begin / run_length_)] = extent;
  });
  pending_.clear();
}

template <class Record>
void ArcSorter<Record>::drain(const RunSink& sink) {
  spill();
  pending_ = HugeVector<Record>();
  std::vector<RunCursor<Record>> cursors;
  cursors.reserve(runs_.size());
  for (const Extent run : runs_) {
    const std::uint64_t all_buffers = std::min(buffer_bytes_ / 3, 64_MiB);
    cursors.emplace_back(spool_, run, std::clamp(all_buffers / runs_.size(), 1_KiB, 1_MiB));
  }

  std::vector<std::span<const Record>> slices;
  std::vector<std::vector<Record>> parts;
  SortedOutput output(sink);
  for (Arc last = 0; last != ~Arc{0} && !cursors.empty();) {
    last = top_up_all(cursors);
    slices.clear();
    for (auto& cursor : cursors) {
      if (const auto slice = cursor.take_up_to(last); !slice.empty()) slices.push_back(slice);
    }
    merge_slices(slices, parts);
    for (const auto& part : parts) output.put<Record>(part);
    // A part that happened to be large must not keep its room for good.
    std::erase_if(parts, [](const auto& part) { return part.capacity() > 2 * kRecordsPerPart; });
  }
  output.flush();
}

template class ArcSorter<Arc>;
template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
