#pragma once

#include <memory>
#include <utility>

#include "access/windows.hpp"
#include "base/parallel.hpp"
#include "graph/worklist.hpp"

namespace pmgpu::detail {

/// The operators of operators.hpp on the host's threads.
class CpuOperators {
 public:
  /// The lists are as near to the CPU as cached heads are, so more would only cost memory.
  static constexpr unsigned kMostHeads = 2;
  /// The longest list that one thread reads while the others wait.
  static constexpr std::uint64_t kLongestLoneList = 16_KiB;

  explicit CpuOperators(const std::shared_ptr<Processor>& /*cpu*/) {}

  template <class Step>
  Tally scan(Vertex vertices, const Step& step) const {
    Tally total;
    parallel_for(ceil_div(vertices, kWordBits), 1024, [&](std::uint64_t begin, std::uint64_t end) {
      Tally part;
      for (auto word = static_cast<std::uint32_t>(begin); word < end; ++word) {
        const std::uint32_t mask = step.candidates(word) & bits_below(vertices, word);
        std::uint32_t chosen = 0;
        for (std::uint32_t rest = mask; rest != 0; rest &= rest - 1) {
          const Verdict verdict = step((word * kWordBits) + lowest_bit(rest));
          chosen |= static_cast<std::uint32_t>(verdict.chosen) << lowest_bit(rest);
          part.cost += verdict.cost;
          part.extra += verdict.extra;
          ++part.candidates;
        }
        step.finish(word, mask, chosen);
      }
      relaxed::add(total.candidates, part.candidates);
      relaxed::add(total.cost, part.cost);
      relaxed::add(total.extra, part.extra);
    });
    return total;
  }

  template <class Visit>
  void traverse(const Window& window, const Pass& pass, const Visit& visit) const {
    const auto* const data = reinterpret_cast<const std::uint32_t*>(window.data);
    parallel_for(window.blocks, 128, [&](std::uint64_t begin, std::uint64_t end) {
      for (std::uint64_t block = begin; block < end; ++block) {
        std::uint32_t marks = std::exchange(pass.tiles.words[window.first_block + block], 0);
        for (; marks != 0; marks &= marks - 1) {
          const std::uint64_t tile = (block * kTilesPerBlock) + lowest_bit(marks);
          visit_tile(pass, (window.first_block * kTilesPerBlock) + tile, data + (tile * kTileWords),
                     visit);
        }
      }
    });
  }

  template <class Step>
  void run_rounds(const Rounds<Step>& rounds) const {
    constexpr unsigned kItemsPerShare = 512;
    Ledger& ledger = *rounds.work.ledger;
    for (Round round = ledger.round(rounds.first); rounds.may_run(round);
         round = ledger.round(round.number + 1)) {
      ledger.book(round);
      parallel_for(round.count, kItemsPerShare, [&](std::uint64_t begin, std::uint64_t end) {
        relaxed::add(ledger.bytes_read, rounds.template take<2 * kItemsPerShare>(
                                            round, static_cast<std::uint32_t>(begin),
                                            static_cast<std::uint32_t>(end), 1));
      });
    }
  }
};

}  // namespace pmgpu::detail
