#include "graph/arc_sorter.hpp"

#include <algorithm>
#include <queue>

#include "base/parallel.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kShortestRun = 1U << 12U;
constexpr std::uint64_t kLongestRun = 1U << 24U;
constexpr std::uint64_t kArcsPerOutput = 1U << 20U;

Arc arc_of(Arc record) { return record; }
Arc arc_of(const WeightedArc& record) { return record.arc; }

/// Reads one sorted run through a buffer.
template <class Record>
class RunCursor {
 public:
  RunCursor(const Spool& spool, Extent run, std::uint64_t buffer_bytes)
      : spool_(spool), rest_(run), capacity_(buffer_bytes / sizeof(Record)) {
    refill();
  }

  [[nodiscard]] const Record& front() const { return buffer_[next_]; }
  /// False at the end of the run.
  bool advance() {
    if (++next_ == buffer_.size()) refill();
    return !buffer_.empty();
  }

 private:
  void refill() {
    buffer_.resize(std::min(capacity_, rest_.bytes / sizeof(Record)));
    const auto bytes = std::as_writable_bytes(std::span(buffer_));
    spool_.read(rest_.offset, bytes);
    rest_ = {rest_.offset + bytes.size(), rest_.bytes - bytes.size()};
    next_ = 0;
  }

  const Spool& spool_;
  Extent rest_;
  std::uint64_t capacity_;
  std::vector<Record> buffer_;
  std::size_t next_ = 0;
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
    const auto run = std::span(pending_).subspan(begin, end - begin);
    std::sort(run.begin(), run.end());
    const Extent extent{start + (begin * sizeof(Record)), run.size_bytes()};
    spool_.write(extent.offset, std::as_bytes(run));
    runs_[first_run + (begin / run_length_)] = extent;
  });
  pending_.clear();
}

template <class Record>
void ArcSorter<Record>::drain(const RunSink& sink) {
  spill();
  pending_.shrink_to_fit();
  if (runs_.empty()) return;

  std::vector<RunCursor<Record>> cursors;
  cursors.reserve(runs_.size());
  using Entry = std::pair<Record, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heads;
  for (const Extent run : runs_) {
    cursors.emplace_back(spool_, run, std::clamp(buffer_bytes_ / runs_.size(), 1_KiB, 256_KiB));
    heads.emplace(cursors.back().front(), cursors.size() - 1);
  }

  std::vector<Arc> arcs;
  std::vector<double> weights;
  while (!heads.empty()) {
    const auto [record, run] = heads.top();
    heads.pop();
    if (cursors[run].advance()) heads.emplace(cursors[run].front(), run);
    if (!arcs.empty() && arcs.back() == arc_of(record)) continue;
    if (arcs.size() == kArcsPerOutput) {
      sink(arcs, weights);
      arcs.clear();
      weights.clear();
    }
    arcs.push_back(arc_of(record));
    if constexpr (std::is_same_v<Record, WeightedArc>) weights.push_back(record.weight);
  }
  sink(arcs, weights);
}

template class ArcSorter<Arc>;
template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
