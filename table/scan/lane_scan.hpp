#pragma once

// The GPU's scan. A warp takes a vector, and each thread the 32 rows of one lane. Threads share
// nothing but the table of groups, so host threads can stand in for them.

#include <array>

#include "base/bits.hpp"
#include "table/scan/interpreter.hpp"
#include "table/scan/scanner.hpp"

// An array stays in registers only if every index is known.
#ifdef __CUDA_ARCH__
#define PMGPU_UNROLL _Pragma("unroll")
#else
#define PMGPU_UNROLL
#endif

namespace pmgpu::detail::tables {

/// It also brings the warp's threads back in step. Once apart, each would take its turn alone.
PMGPU_HOST_DEVICE inline bool in_any_lane(bool truth) {
#ifdef __CUDA_ARCH__
  return __any_sync(~0U, truth ? 1 : 0) != 0;
#else
  return truth;
#endif
}

PMGPU_HOST_DEVICE inline void keep_lanes_in_step() {
#ifdef __CUDA_ARCH__
  __syncwarp();
#endif
}

class LaneScan {
 public:
  static ScanShape shape(const Program& program, std::uint64_t most_workers) {
    return {.most_workers = most_workers,
            .team = kLanes,
            .rows_at_once = kVectorRows / kLanes,
            .teams_per_block = kBlockVectors,
            .cache_bytes = 4096,
            .scratch_bytes = scratch_words(program) * sizeof(Word)};
  }

  PMGPU_HOST_DEVICE static Word slot_words(const Program& program) {
    return Word{program.slots} * kRowsAtOnce;
  }

  /// `warp_slots` is quicker memory than the scratch, if there is any, with slot_words() for each
  /// thread of the warp.
  PMGPU_HOST_DEVICE LaneScan(const ScanJob& job, Word worker, Word* warp_slots = nullptr)
      : job_(job),
        aggregates_(job, worker),
        warp_(worker / kLanes),
        lane_(static_cast<unsigned>(worker % kLanes)),
        slots_((warp_slots != nullptr ? warp_slots : of_warp(0)) + lane_),
        staged_(reinterpret_cast<std::uint32_t*>(of_warp(slot_words(job.program))) + lane_) {}

  /// All threads of a warp call it. Neighbouring warps take neighbouring vectors, so that all read
  /// one narrow, advancing band.
  PMGPU_HOST_DEVICE void run() {
    for (Word& steps = aggregates_.steps();; ++steps) {
      const Word vector = warp_ + (steps * (job_.workers / kLanes));
      if (in_any_lane(vector / kBlockVectors >= job_.block_count || !job_.groups.has_room())) break;
      scan(vector / kBlockVectors, static_cast<unsigned>(vector % kBlockVectors));
    }
    aggregates_.bytes_read() += bytes_read_;
  }

  // For the interpreter.

  PMGPU_HOST_DEVICE void fill(unsigned target, Word value) {
    set_each(target, [value](unsigned) { return value; });
  }
  template <class Operation>
  PMGPU_HOST_DEVICE void apply(const Instruction& step, const Operation& operation) {
    set_each(step.target,
             [&](unsigned row) { return operation(slot(step.a, row), slot(step.b, row)); });
  }

  PMGPU_HOST_DEVICE void load(const Instruction& step) {
    const ColumnBlock block = blocks_[step.x];
    if (block.coding != Coding::plain) {
      const std::uint32_t* const words = lane_of(block, step.x);
      return set_each(step.target, [&](unsigned row) {
        return block.decode(block.code_in(words, places_[row]));
      });
    }
    bytes_read_ += rows_ * block.width / 8;
    block.with_elements([&](auto element) {
      set_each(step.target, [&](unsigned row) {
        return element((vector_ * kVectorRows) + (places_[row] * kLanes) + lane_);
      });
    });
  }
  PMGPU_HOST_DEVICE void load_nulls(const Instruction& step) {
    const ColumnBlock& block = blocks_[step.x];
    const std::uint32_t* const words = lane_of(block, step.x);
    set_each(step.target,
             [&](unsigned row) { return truth_word(block.null_in(words, places_[row])); });
  }

  PMGPU_HOST_DEVICE void keep(unsigned truths) {
    for_each_row([&](unsigned row) {
      if (slot(truths, row) == 0) living_ &= ~(1U << places_[row]);
    });
  }

  PMGPU_HOST_DEVICE void locate() {
    const GroupTable& groups = job_.groups;
    shared_rows_ = 0;
    for_each_row([&](unsigned row) {
      const auto key = [&](unsigned word) { return slot(job_.program.key_slots[word], row); };
      Word group = 0;
      if (groups.index != nullptr) {
        group = groups.find_or_add(key, groups.hash(key), aggregates_.spare_row());
      } else if (job_.program.key_words > 0) {
        group = groups.dense_row(key(0));
      }
      Word* const own = aggregates_.cells_for(group);
      cells_[row] = own != nullptr ? own : groups.accumulators(group);
      shared_rows_ |= own != nullptr ? 0 : 1U << row;
    });
  }

  template <class Fold, class Operand>
  PMGPU_HOST_DEVICE void fold(const Instruction& step, const Operand& operand) {
    std::array<Word, kRowsAtOnce> values{};
    for_each_row([&](unsigned row) { values[row] = operand(slot(step.a, row)); });
    for_each_row([&](unsigned row) {
      (shared_rows_ >> row & 1U) != 0
          ? Fold::shared(cells_[row] + step.x, values[row])
          : Fold::alone(cells_[row] + (step.x * kLanes), kLanes, values[row]);
    });
  }

 private:
  /// Of one thread: they share the decoding of an instruction, and their loads overlap.
  static constexpr unsigned kRowsAtOnce = 4;
  static constexpr unsigned kWordsAtOnce = 8;

  /// A thread's slots, and then its lane of each column.
  PMGPU_HOST_DEVICE static Word scratch_words(const Program& program) {
    return slot_words(program) + (program.lane_words / 2) + 1;
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word* of_warp(Word word) const {
    return reinterpret_cast<Word*>(job_.scratch) +
           (((warp_ * scratch_words(job_.program)) + word) * kLanes);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word& slot(unsigned number, unsigned row) const {
    return slots_[((number * kRowsAtOnce) + row) * kLanes];
  }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t* staged(Word column) const {
    return staged_ + (job_.program.lane_words_before[column] * kLanes);
  }

  [[nodiscard]] PMGPU_HOST_DEVICE const std::uint32_t* lane_of(const ColumnBlock& block,
                                                               Word column) const {
    return job_.reads_own_memory ? block.vector(vector_) + lane_ : staged(column);
  }

  template <class Call>
  PMGPU_HOST_DEVICE void for_each_row(const Call& call) const {
    PMGPU_UNROLL
    for (unsigned row = 0; row < kRowsAtOnce; ++row) {
      if (row < rows_) call(row);
      keep_lanes_in_step();
    }
  }

  /// It loads for all rows before it stores. Those past `rows_` repeat the last, and need no
  /// branch.
  template <class Make>
  PMGPU_HOST_DEVICE void set_each(unsigned target, const Make& make) {
    if (rows_ == 0) return;
    std::array<Word, kRowsAtOnce> values;
    PMGPU_UNROLL
    for (unsigned row = 0; row < kRowsAtOnce; ++row) values[row] = make(row);
    PMGPU_UNROLL
    for (unsigned row = 0; row < kRowsAtOnce; ++row) slot(target, row) = values[row];
  }

  PMGPU_HOST_DEVICE void scan(Word block, unsigned vector) {
    const unsigned first = (vector * kVectorRows) + lane_;
    const unsigned end = job_.block_rows[block];
    const unsigned rows = first < end ? (end - first + kLanes - 1) / kLanes : 0;
    living_ = rows >= 32 ? ~0U : (1U << rows) - 1;
    blocks_ = job_.blocks + (block * job_.program.columns);
    vector_ = vector;
    for (std::uint32_t number = 0; number < job_.program.stage_count && in_any_lane(living_ != 0);
         ++number) {
      const Stage stage = job_.program.stages[number];
      for (std::uint32_t column = stage.first_column; column < stage.end_column; ++column)
        fetch(column);
      if (keep_in_range(stage)) continue;
      for (std::uint32_t left = living_; in_any_lane(left != 0);) {
        take_rows(left);
        for (std::uint32_t i = stage.first; i < stage.end; ++i) {
          const Instruction step = job_.program.code[i];
          execute(step, job_, *this);
          keep_lanes_in_step();
        }
      }
    }
  }

  /// Runs a stage that only tests whether a packed column lies in a range. Most filters are made of
  /// such, and they need no slots. False for any other stage.
  PMGPU_HOST_DEVICE bool keep_in_range(const Stage& stage) {
    const Instruction* const code = job_.program.code + stage.first;
    if (stage.end - stage.first != 3 || code[0].op != Op::load || code[1].op != Op::within)
      return false;
    const ColumnBlock block = blocks_[code[0].x];
    if (block.coding == Coding::plain) return false;
    const std::uint32_t* const words = lane_of(block, code[0].x);
    const Word least = code[1].x;
    const Word span = code[1].y - least;
    for (std::uint32_t left = living_; left != 0;) {
      take_rows(left);
      std::uint32_t dropped = 0;
      PMGPU_UNROLL
      for (const unsigned place : places_)
        dropped |= (block.decode(block.code_in(words, place)) - least > span ? 1U : 0U) << place;
      living_ &= ~dropped;
    }
    return true;
  }

  PMGPU_HOST_DEVICE void take_rows(std::uint32_t& left) {
    rows_ = count_bits(left) < kRowsAtOnce ? count_bits(left) : kRowsAtOnce;
    unsigned place = 0;
    PMGPU_UNROLL
    for (unsigned row = 0; row < kRowsAtOnce; ++row) {
      if (left != 0) place = lowest_bit(left);
      places_[row] = place;
      left &= left - 1;
    }
  }

  /// A bit for each word of the lane in which a living row has bits; all of them if many rows live.
  [[nodiscard]] PMGPU_HOST_DEVICE Word needed_words(unsigned width) const {
    if (count_bits(living_) > 16) return ~Word{0};
    Word needed = 0;
    for (std::uint32_t left = living_; left != 0 && width > 0; left &= left - 1) {
      const unsigned bit = lowest_bit(left) * width;
      needed |= (Word{2} << ((bit + width - 1) / 32)) - (Word{1} << (bit / 32));
    }
    return needed;
  }

  /// The lanes' words of one number share a cache line, so each thread asks for another.
  PMGPU_HOST_DEVICE void prefetch_lanes([[maybe_unused]] const std::uint32_t* vector,
                                        unsigned words, unsigned width, Word needed) {
#ifdef __CUDA_ARCH__
    for (unsigned word = lane_; word < words; word += kLanes)
      asm volatile(
          "prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(vector + (word * kLanes))));
#endif
    if (living_ == 0) return;
    needed &= width < 64 ? (Word{1} << width) - 1 : ~Word{0};
    const unsigned count = count_bits(static_cast<std::uint32_t>(needed)) +
                           count_bits(static_cast<std::uint32_t>(needed >> 32U)) + words - width;
    bytes_read_ += count * sizeof *vector;
  }

  /// Each word crosses the link once, in a request that the warp shares, and several are on their
  /// way at a time.
  PMGPU_HOST_DEVICE void fetch(Word column) {
    const ColumnBlock block = blocks_[column];
    const unsigned words = block.lane_words();
    if (block.coding == Coding::plain || words == 0) return;
    const Word needed = needed_words(block.width);
    const std::uint32_t* const from = block.vector(vector_) + lane_;
    if (job_.reads_own_memory) return prefetch_lanes(from - lane_, words, block.width, needed);
    std::uint32_t* const to = staged(column);
    for (unsigned first = 0; first < words; first += kWordsAtOnce) {
      std::array<std::uint32_t, kWordsAtOnce> held{};
      keep_lanes_in_step();
      PMGPU_UNROLL
      for (unsigned i = 0; i < kWordsAtOnce; ++i) {
        const unsigned word = first + i;
        const bool is_needed = word < block.width ? (needed >> word & 1U) != 0 : word < words;
        if (living_ != 0 && is_needed) {
          held[i] = from[word * kLanes];
          bytes_read_ += sizeof held[i];
        }
      }
      PMGPU_UNROLL
      for (unsigned i = 0; i < kWordsAtOnce; ++i) {
        if (first + i < words) to[(first + i) * kLanes] = held[i];
      }
    }
  }

  const ScanJob& job_;
  LocalAggregates<kLanes> aggregates_;
  Word warp_;
  unsigned lane_;
  Word* slots_;
  std::uint32_t* staged_;

  const ColumnBlock* blocks_ = nullptr;
  unsigned vector_ = 0;
  std::uint32_t living_ = 0;
  Word bytes_read_ = 0;

  // The rows that the interpreter has in hand.
  unsigned rows_ = 0;
  std::array<unsigned, kRowsAtOnce> places_{};
  std::array<Word*, kRowsAtOnce> cells_{};
  unsigned shared_rows_ = 0;  // a bit for each whose cells are the table's
};

}  // namespace pmgpu::detail::tables
