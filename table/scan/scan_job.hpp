#pragma once

#include <cstdint>

#include "table/scan/groups.hpp"

namespace pmgpu::detail::tables {

/// One window of a scan, as a processor's workers see it.
struct ScanJob {
  Program program;
  GroupTable groups;

  const ColumnBlock* blocks = nullptr;  ///< `program.columns` for each block of rows
  const std::uint32_t* block_rows = nullptr;
  std::uint32_t block_count = 0;
  std::uint32_t window = 0;       ///< it counts from 1
  bool reads_own_memory = false;  ///< so that loading a word twice costs little

  std::uint32_t workers = 0;
  std::uint32_t cached_groups = 0;  ///< by each worker; a power of two
  Word* aggregates = nullptr;       ///< they start at zero
  std::byte* scratch = nullptr;     ///< as the scanner likes

  [[nodiscard]] PMGPU_HOST_DEVICE Word entry_words() const {
    return 1 + groups.row_words - groups.key_words;
  }
};

/// What a worker keeps for itself during a whole scan: how far it has come, and accumulators for
/// the first groups that it meets, so that a few groups are not fought over. `Stride` workers
/// interleave their words.
template <unsigned Stride>
class LocalAggregates {
 public:
  static constexpr Word kHeaderWords = 8;
  PMGPU_HOST_DEVICE static Word words(const ScanJob& job) {
    return kHeaderWords + (job.cached_groups * job.entry_words());
  }

  PMGPU_HOST_DEVICE LocalAggregates(const ScanJob& job, Word worker)
      : job_(job),
        words_(job.aggregates + (worker / Stride * Stride * words(job)) + (worker % Stride)) {}

  /// How many steps it has done in this window.
  [[nodiscard]] PMGPU_HOST_DEVICE Word& steps() const {
    if (at(0) != job_.window) {
      at(0) = job_.window;
      at(1) = 0;
    }
    return at(1);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word& spare_row() const { return at(2); }
  [[nodiscard]] PMGPU_HOST_DEVICE Word& bytes_read() const { return at(3); }

  /// Its own accumulators for a row of the table, or null if it has no room for them.
  [[nodiscard]] PMGPU_HOST_DEVICE Word* cells_for(Word row) const {
    if (job_.groups.index == nullptr && job_.groups.capacity <= job_.cached_groups) {
      *entry(row) = row + 1;
      return entry(row) + Stride;
    }
    const unsigned tries = job_.cached_groups <= 64 ? 4 : 1;
    for (unsigned attempt = 0; attempt < tries; ++attempt) {
      Word* const tag = entry((row + attempt) & (job_.cached_groups - 1));
      if (*tag == row + 1) return tag + Stride;
      if (*tag != 0) continue;
      *tag = row + 1;
      return tag + Stride;
    }
    return nullptr;
  }

  /// Adds all that it has to the table, once, after the last window.
  PMGPU_HOST_DEVICE void hand_in() const {
    relaxed::add(job_.groups.status->bytes_read, bytes_read());
    const Stage& last = job_.program.stages[job_.program.stage_count - 1];
    for (Word place = 0; place < job_.cached_groups; ++place) {
      const Word* const tag = entry(place);
      for (std::uint32_t i = last.first; *tag != 0 && i < last.end; ++i) {
        const Instruction& step = job_.program.code[i];
        if (step.op >= Op::count) {
          merge(step.op, job_.groups.accumulators(*tag - 1) + step.x,
                tag + ((1 + step.x) * Stride));
        }
      }
    }
  }

 private:
  [[nodiscard]] PMGPU_HOST_DEVICE Word& at(Word word) const { return words_[word * Stride]; }
  [[nodiscard]] PMGPU_HOST_DEVICE Word* entry(Word place) const {
    return &at(kHeaderWords + (place * job_.entry_words()));
  }

  PMGPU_HOST_DEVICE static void merge(Op op, Word* shared, const Word* own) {
    if (op == Op::sum_wide) return folds::WideSum::merge(shared, own[0], own[Stride]);
    if (op == Op::sum_real) return folds::RealSum::merge(shared, own[0], own[Stride]);
    op == Op::greatest ? folds::Greatest::shared(shared, *own) : folds::Sum::shared(shared, *own);
  }

  const ScanJob& job_;
  Word* words_;
};

}  // namespace pmgpu::detail::tables
