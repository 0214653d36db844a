#pragma once

// The CPU's scan. A thread takes a block, and runs each instruction over the living rows of a
// vector, which lie side by side in its slots.

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "table/scan/interpreter.hpp"

namespace pmgpu::detail::tables {

class VectorScan {
 public:
  using Slot = std::array<Word, kVectorRows>;

  VectorScan(const ScanJob& job, Word worker)
      : job_(job),
        aggregates_(job, worker),
        worker_(worker),
        slots_(reinterpret_cast<Slot*>(job.scratch) + (worker * slots_for(job.program))) {}

  /// The last is for unpacking.
  static Word slots_for(const Program& program) { return program.slots + 1; }

  void run() {
    for (Word& steps = aggregates_.steps();; ++steps) {
      const Word block = worker_ + (steps / kBlockVectors * job_.workers);
      if (block >= job_.block_count || !job_.groups.has_room()) return;
      scan(block, static_cast<unsigned>(steps % kBlockVectors));
    }
  }

  // For the interpreter.

  void fill(unsigned target, Word value) { std::fill_n(slots_[target].data(), living_, value); }

  template <class Operation>
  void apply(const Instruction& step, const Operation& operation) {
    const Word* const a = slots_[step.a].data();
    const Word* const b = slots_[step.b].data();
    set_each(step.target, [&](std::size_t i) { return operation(a[i], b[i]); });
  }

  void load(const Instruction& step) {
    const ColumnBlock block = blocks_[step.x];
    if (block.coding == Coding::plain) {
      return block.with_elements([&](auto element) {
        gather(step.target, [element, first = vector_ * kVectorRows](unsigned row) {
          return element(first + row);
        });
      });
    }
    if (block.width == 0) return fill(step.target, block.decode(0));
    const std::uint32_t* const words = block.vector(vector_);
    if (living_ < kVectorRows / 8) {
      return gather(step.target, [&](unsigned row) {
        return block.decode(block.code_in(words + (row % kLanes), row / kLanes));
      });
    }
    const bool is_in_place = is_whole_ || holes_ > 0;
    Word* const all = slots_[is_in_place ? step.target : job_.program.slots].data();
    unpack(block, words, all);
    for (const std::uint16_t hole : std::span(hole_places_).first(holes_))
      all[hole] = all[rows_[hole]];
    if (!is_in_place) gather(step.target, [all](unsigned row) { return all[row]; });
    const Word* const stored = slots_[step.target].data();
    if (block.coding == Coding::fractions)
      set_each(step.target, [&](std::size_t i) { return block.fraction_of(stored[i]); });
    if (block.coding == Coding::ranks)
      set_each(step.target, [&](std::size_t i) { return block.rank_of(stored[i]); });
  }

  void load_nulls(const Instruction& step) {
    const ColumnBlock block = blocks_[step.x];
    if (!block.has_nulls) return fill(step.target, 0);
    const std::uint32_t* const flags = block.vector(vector_) + (block.width * kLanes);
    gather(step.target,
           [flags](unsigned row) { return Word{(flags[row % kLanes] >> (row / kLanes)) & 1U}; });
  }

  void keep(unsigned slot) {
    const Word* const truths = slots_[slot].data();
    const std::size_t count = living_;
    const Word survivors = std::accumulate(truths, truths + count, Word{0});
    if (survivors == count) return;
    holes_ = 0;
    if (is_whole_ && count - survivors <= hole_places_.size()) return fill_holes(truths);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      rows_[kept] = is_whole_ ? static_cast<std::uint16_t>(i) : rows_[i];
      kept += truths[i] & 1U;
    }
    living_ = kept;
    is_whole_ = false;
  }

  void locate() {
    any_shared_ = false;
    few_groups_ = 0;
    if (job_.program.key_words == 0) return place(0, 0);
    const GroupTable groups = job_.groups;
    const std::size_t count = living_;
    if (groups.index == nullptr) {
      const Word* const keys = slots_[job_.program.key_slots[0]].data();
      if (may_sweep_) find_few_groups(keys);
      for (std::size_t i = 0; few_groups_ == 0 && i < count; ++i)
        place(i, groups.dense_row(keys[i]));
      return;
    }
    const auto key_of = [this](std::size_t i) {
      return [this, i](unsigned word) { return slots_[job_.program.key_slots[word]][i]; };
    };
    // Each pass asks for the memory that the next needs.
    Slot& hashes = slots_[job_.program.slots];
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = groups.hash(key_of(i));
      __builtin_prefetch(&groups.index[hashes[i] & groups.index_mask]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t likely = relaxed::peek(groups.index[hashes[i] & groups.index_mask]);
      __builtin_prefetch(groups.row(likely == 0 ? 0 : likely - 1));
    }
    for (std::size_t i = 0; i < count; ++i)
      place(i, groups.find_or_add(key_of(i), hashes[i], aggregates_.spare_row()));
  }

  template <class Fold, class Operand>
  void fold(const Instruction& step, const Operand& operand) {
    const Word* const values = slots_[step.a].data();
    const std::size_t count = living_;
    const Word offset = step.x;
    if (job_.program.key_words == 0) {
      sweep<Fold>(cells_[0] + offset, [&](std::size_t i) { return operand(values[i]); });
    } else if (few_groups_ != 0) {
      const Word* const keys = slots_[job_.program.key_slots[0]].data();
      for (Word left = few_groups_; left != 0; left &= left - 1) {
        const Word row = std::countr_zero(left);
        sweep<Fold>(aggregates_.cells_for(row) + offset, [&](std::size_t i) {
          return operand(values[i]) & (0 - truth_word(keys[i] == row));
        });
      }
    } else if (!any_shared_) {
      for (std::size_t i = 0; i < count; ++i)
        Fold::alone(cells_[i] + offset, 1, operand(values[i]));
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        Word* const cell = cells_[i] + offset;
        is_shared_[i] ? Fold::shared(cell, operand(values[i]))
                      : Fold::alone(cell, 1, operand(values[i]));
      }
    }
  }

 private:
  void scan(Word block, unsigned vector) {
    const unsigned rows = job_.block_rows[block];
    if (vector * kVectorRows >= rows) return;
    living_ = std::min(kVectorRows, rows - (vector * kVectorRows));
    is_whole_ = true;
    holes_ = 0;
    blocks_ = job_.blocks + (block * job_.program.columns);
    vector_ = vector;
    for (std::uint32_t number = 0; number < job_.program.stage_count && living_ > 0; ++number) {
      const Stage stage = job_.program.stages[number];
      for (std::uint32_t column = stage.first_column; column < stage.end_column; ++column) {
        const ColumnBlock& read = blocks_[column];
        aggregates_.bytes_read() += read.coding == Coding::plain
                                        ? living_ * read.width / 8
                                        : read.lane_words() * kLanes * sizeof(std::uint32_t);
      }
      for (std::uint32_t i = stage.first; i < stage.end; ++i)
        execute(job_.program.code[i], job_, *this);
    }
  }

  /// Where few rows drop out, the last ones take their places, and all others stay where they are.
  void fill_holes(const Word* truths) {
    std::iota(rows_.begin(), rows_.end(), 0);
    is_whole_ = false;
    std::size_t end = living_;
    for (std::size_t i = 0; i < end; ++i) {
      if (truths[i] != 0) continue;
      --end;
      while (end > i && truths[end] == 0) --end;
      if (end == i) break;
      rows_[i] = static_cast<std::uint16_t>(end);
      hole_places_[holes_++] = static_cast<std::uint16_t>(i);
    }
    living_ = end;
  }

  /// A SIMD sweep for each of a few groups beats adding row by row, where each row waits for the
  /// last of its group. Sums of floats cannot be reordered so.
  [[nodiscard]] bool may_sweep() const {
    const Stage& last = job_.program.stages[job_.program.stage_count - 1];
    return job_.groups.capacity <= std::min<Word>(64, job_.cached_groups) &&
           std::none_of(job_.program.code + last.first, job_.program.code + last.end,
                        [](const Instruction& step) { return step.op == Op::sum_real; });
  }

  void find_few_groups(const Word* keys) {
    constexpr int kMostSweeps = 6;
    Word present = 0;
    Word highest = 0;
    for (const Word key : std::span(keys, living_)) {
      present |= Word{1} << (key % 64);
      highest = std::max(highest, key);
    }
    if (highest < job_.groups.capacity && std::popcount(present) <= kMostSweeps)
      few_groups_ = present;
  }

  /// Adds `value(i)` of every living row to one accumulator. Adding 0 changes none.
  template <class Fold, class Operand>
  void sweep(Word* cell, const Operand& value) const {
    const std::size_t count = living_;
    std::array<Word, Fold::kWords> own{};
    std::copy_n(cell, own.size(), own.begin());
    if constexpr (std::is_same_v<Fold, folds::WideSum>) {
      // Halves need no carry from row to row.
      Word low = 0;
      std::int64_t high = 0;
      for (std::size_t i = 0; i < count; ++i) {
        low += value(i) & 0xFFFF'FFFFU;
        high += signed_of(value(i)) >> 32U;
      }
      own = same_bits<decltype(own)>(same_bits<__uint128_t>(own) +
                                     (static_cast<__uint128_t>(Wide{high}) << 32U) + low);
    } else {
      for (std::size_t i = 0; i < count; ++i) Fold::alone(own.data(), 1, value(i));
    }
    std::copy(own.begin(), own.end(), cell);
  }

  template <class Make>
  void set_each(unsigned target, const Make& make) {
    Word* const out = slots_[target].data();
    const std::size_t count = living_;
    for (std::size_t i = 0; i < count; ++i) out[i] = make(i);
  }

  /// `at` takes a row of the vector.
  template <class At>
  void gather(unsigned target, const At& at) {
    if (is_whole_)
      return set_each(target, [&](std::size_t i) { return at(static_cast<unsigned>(i)); });
    set_each(target, [&](std::size_t i) { return at(rows_[i]); });
  }

  static void unpack(const ColumnBlock& block, const std::uint32_t* words, Word* out) {
    const unsigned width = block.width;
    const Word base = block.base;
    const Word step = block.step;
    for (unsigned place = 0; place < kVectorRows / kLanes; ++place, out += kLanes) {
      if (width > 32 || step >> 32U != 0) {
        for (unsigned lane = 0; lane < kLanes; ++lane)
          out[lane] = base + (step * block.code_in(words + lane, place));
        continue;
      }
      // In 32-bit steps, of which SIMD does twice as many. Bits that a code does not reach are
      // masked.
      const unsigned shift = place * width % 32;
      const std::uint32_t* const low = words + (place * width / 32 * kLanes);
      const std::uint32_t* const high = shift + width > 32 ? low + kLanes : low;
      const std::uint32_t mask = ~0U >> (32 - width);
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const std::uint32_t code =
            ((low[lane] >> shift) | (high[lane] << 1U << (31 - shift))) & mask;
        out[lane] = base + (Word{code} * static_cast<std::uint32_t>(step));
      }
    }
  }

  void place(std::size_t i, Word row) {
    Word* const own = aggregates_.cells_for(row);
    is_shared_[i] = own == nullptr;
    cells_[i] = own;
    if (own != nullptr) return;
    any_shared_ = true;
    cells_[i] = job_.groups.accumulators(row);
    __builtin_prefetch(cells_[i], 1);
  }

  const ScanJob job_;
  LocalAggregates<1> aggregates_;
  Word worker_;
  Slot* slots_;
  bool may_sweep_ = may_sweep();

  const ColumnBlock* blocks_ = nullptr;
  unsigned vector_ = 0;
  std::size_t living_ = 0;
  bool is_whole_ = true;  // the living rows are the vector's first; otherwise `rows_` lists them
  std::array<std::uint16_t, kVectorRows> rows_{};
  std::array<std::uint16_t, kVectorRows / 16> hole_places_{};
  std::size_t holes_ = 0;  // if not 0, `rows_` differs from a whole vector only in these places
  std::array<Word*, kVectorRows> cells_{};
  std::array<bool, kVectorRows> is_shared_{};
  bool any_shared_ = false;
  Word few_groups_ =
      0;  // if not 0, a bit for each group of the living rows, and `cells_` is not set
};

}  // namespace pmgpu::detail::tables
