#pragma once

// The GPU's scan. A warp takes a vector, and each thread the 32 rows of one lane. Threads share
// nothing but the table of groups, so host threads can stand in for them.

#include <array>

#include "base/bits.hpp"
#include "table/interpreter.hpp"
#include "table/scanner.hpp"

namespace pmgpu::detail::tables {

class LaneScan {
 public:
  /// The words of the widest lane.
  static constexpr Word kStagedWords = 65;

  static ScanShape shape(const Program& program, std::uint64_t most_workers) {
    return {.most_workers = most_workers,
            .team = kLanes,
            .rows_at_once = kVectorRows / kLanes,
            .teams_per_block = kBlockVectors,
            .cache_bytes = 4096,
            .scratch_bytes = program.columns * kStagedWords * sizeof(std::uint32_t)};
  }

  /// Apart from the rest, which can then stay in registers.
  using Slots = std::array<Word, kMostSlots>;

  PMGPU_HOST_DEVICE LaneScan(const ScanJob& job, Word worker, Slots& slots)
      : job_(job),
        slots_(slots),
        notebook_(job, worker),
        warp_(worker / kLanes),
        lane_(static_cast<unsigned>(worker % kLanes)),
        staged_(reinterpret_cast<std::uint32_t*>(job.scratch) +
                (warp_ * job.program.columns * kStagedWords * kLanes) + lane_) {}

  /// Neighbouring warps take neighbouring vectors, so that all read one narrow, advancing band.
  PMGPU_HOST_DEVICE void run() {
    Word& steps = notebook_.steps();
    for (;; ++steps) {
      const Word vector = warp_ + (steps * (job_.workers / kLanes));
      if (vector / kBlockVectors >= job_.block_count || !job_.groups.has_room()) break;
      scan(vector / kBlockVectors, static_cast<unsigned>(vector % kBlockVectors));
    }
    notebook_.bytes_read() += bytes_read_;
  }

  // For the interpreter.

  PMGPU_HOST_DEVICE void fill(unsigned target, Word value) { slots_[target] = value; }
  template <class Operation>
  PMGPU_HOST_DEVICE void apply(const Instruction& step, const Operation& operation) {
    slots_[step.target] = operation(slots_[step.a], slots_[step.b]);
  }

  PMGPU_HOST_DEVICE void load(const Instruction& step) {
    const ColumnBlock& block = blocks_[step.x];
    if (block.coding != Coding::plain)
      return fill(step.target, block.decode(block.code_in(staged(step.x), place_)));
    bytes_read_ += block.width / 8;
    fill(step.target, block.at((vector_ * kVectorRows) + (place_ * kLanes) + lane_));
  }
  PMGPU_HOST_DEVICE void load_nulls(const Instruction& step) {
    fill(step.target, truth_word(blocks_[step.x].null_in(staged(step.x), place_)));
  }

  PMGPU_HOST_DEVICE void keep(unsigned slot) {
    if (slots_[slot] == 0) living_ &= ~(1U << place_);
  }

  PMGPU_HOST_DEVICE void locate() {
    const GroupTable& groups = job_.groups;
    const auto key = [this](unsigned word) { return slots_[job_.program.key_slots[word]]; };
    Word row = 0;
    if (groups.index != nullptr) {
      row = groups.find_or_add(key, groups.hash(key), notebook_.spare_row());
    } else if (job_.program.key_words > 0) {
      row = groups.dense_row(key(0));
    }
    own_ = notebook_.cells_for(row);
    shared_ = groups.accumulators(row);
  }

  template <class Fold, class Operand>
  PMGPU_HOST_DEVICE void fold(const Instruction& step, const Operand& operand) {
    const Word value = operand(slots_[step.a]);
    own_ != nullptr ? Fold::alone(own_ + (step.x * kLanes), kLanes, value)
                    : Fold::shared(shared_ + step.x, value);
  }

 private:
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t* staged(Word column) const {
    return staged_ + (column * kStagedWords * kLanes);
  }

  PMGPU_HOST_DEVICE void scan(Word block, unsigned vector) {
    const unsigned first = (vector * kVectorRows) + lane_;
    if (first >= job_.block_rows[block]) return;
    const unsigned rows = (job_.block_rows[block] - first + kLanes - 1) / kLanes;
    living_ = rows >= 32 ? ~0U : (1U << rows) - 1;
    blocks_ = job_.blocks + (block * job_.program.columns);
    vector_ = vector;
    for (std::uint32_t number = 0; number < job_.program.stage_count && living_ != 0; ++number) {
      const Stage stage = job_.program.stages[number];
      for (std::uint32_t column = stage.first_column; column < stage.end_column; ++column)
        fetch(column);
      for (std::uint32_t left = living_; left != 0; left &= left - 1) {
        place_ = lowest_bit(left);
        for (std::uint32_t i = stage.first; i < stage.end; ++i)
          execute(job_.program.code[i], job_, *this);
      }
    }
  }

  /// Whether a living row has bits in this word of the lane.
  [[nodiscard]] PMGPU_HOST_DEVICE bool needs(unsigned word, unsigned width) const {
    if (living_ == ~0U || word >= width) return true;
    const unsigned first = word * 32 / width;
    const unsigned last = ((word * 32) + 31) / width;
    return ((living_ >> first) & (~0U >> (31 - (last - first)))) != 0;
  }

  /// Each word crosses the link once, in a request that the warp shares, and several are on their
  /// way at a time.
  PMGPU_HOST_DEVICE void fetch(Word column) {
    constexpr unsigned kAtOnce = 8;
    const ColumnBlock& block = blocks_[column];
    const unsigned words = block.lane_words();
    if (block.coding == Coding::plain || words == 0) return;
    const unsigned width = block.width;
    const std::uint32_t* const from = block.vector(vector_) + lane_;
    std::uint32_t* const to = staged(column);
    for (unsigned first = 0; first < words; first += kAtOnce) {
      std::array<std::uint32_t, kAtOnce> held{};
      for (unsigned i = 0; i < kAtOnce; ++i) {
        if (first + i >= words || !needs(first + i, width)) continue;
        held[i] = from[(first + i) * kLanes];
        bytes_read_ += sizeof held[i];
      }
      for (unsigned i = 0; i < kAtOnce; ++i) {
        if (first + i < words) to[(first + i) * kLanes] = held[i];
      }
    }
  }

  const ScanJob& job_;
  Slots& slots_;
  Notebook<kLanes> notebook_;
  Word warp_;
  unsigned lane_;
  std::uint32_t* staged_;

  const ColumnBlock* blocks_ = nullptr;
  unsigned vector_ = 0;
  std::uint32_t living_ = 0;
  unsigned place_ = 0;
  Word* own_ = nullptr;
  Word* shared_ = nullptr;
  Word bytes_read_ = 0;
};

}  // namespace pmgpu::detail::tables
