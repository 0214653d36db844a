#pragma once

#include <memory>

#include "access/windows/windows.hpp"
#include "base/threads/parallel.hpp"
#include "graph/traverse/look_ahead.hpp"
#include "graph/traverse/worklist.hpp"

namespace pmgpu::detail {

/// The operators of operators.hpp on the host's threads.
class CpuOperators {
 public:
  /// The lists are as near to the CPU as cached heads are, so more would only cost memory.
  static constexpr unsigned kMostHeads = 2;
  /// The longest list that one thread reads while the others wait.
  static constexpr std::uint64_t kLongestLoneList = 16_KiB;
  /// What a list costs to read, in bytes, however early the reader stops. Never 0, which is no
  /// work.
  static constexpr std::uint64_t kLeastRead = 8;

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
          const StepResult result = step((word * kWordBits) + lowest_bit(rest));
          chosen |= static_cast<std::uint32_t>(result.chosen) << lowest_bit(rest);
          part.cost += result.cost;
          part.extra += result.extra;
          part.chosen += result.chosen ? 1 : 0;
          ++part.candidates;
        }
        step.finish(word, mask, chosen);
      }
      relaxed::add(total.candidates, part.candidates);
      relaxed::add(total.chosen, part.chosen);
      relaxed::add(total.cost, part.cost);
      relaxed::add(total.extra, part.extra);
    });
    return total;
  }

  template <class Visit>
  void traverse(const Window& on_medium, const Window& cached, const Pass& pass,
                const Visit& visit) const {
    for (const Window& window : {on_medium, cached}) share_among_threads(window, pass, visit);
  }

  template <class Step>
  void run_rounds(const Rounds<Step>& rounds) const {
    constexpr unsigned kItemsPerShare = 512;
    WorklistCounts& counts = *rounds.work.counts;
    for (Round round = counts.round(rounds.first); rounds.may_run(round);
         round = counts.round(round.number + 1)) {
      counts.book(round);
      parallel_for(round.count, kItemsPerShare, [&](std::uint64_t begin, std::uint64_t end) {
        relaxed::add(counts.bytes_read, rounds.template take<2 * kItemsPerShare>(
                                            round, static_cast<std::uint32_t>(begin),
                                            static_cast<std::uint32_t>(end), 1));
      });
    }
  }

 private:
  template <class Visit>
  static void share_among_threads(const Window& window, const Pass& pass, const Visit& visit) {
    parallel_for(window.blocks, 128, [&](std::uint64_t begin, std::uint64_t end) {
      const Window part{window.data + (begin * kBlockBytes), window.first_block + begin,
                        end - begin};
      if constexpr (Gathers<Visit>) {
        LookAhead ahead(visit);
        visit_marked(part, pass, [&](Vertex v, const Piece& piece) { ahead.add(v, piece); });
        ahead.flush();
      } else {
        visit_marked(part, pass, visit);
      }
    });
  }

  template <class Visit>
  static void visit_marked(const Window& window, const Pass& pass, const Visit& visit) {
    const auto* const data = reinterpret_cast<const std::uint32_t*>(window.data);
    std::uint32_t* const marks = pass.tiles.words + window.first_block;
    const auto for_each_marked = [&](std::uint64_t block, const auto& use) {
      for (std::uint32_t rest = marks[block]; rest != 0; rest &= rest - 1) {
        use((block * kTilesPerBlock) + lowest_bit(rest));
      }
    };
    std::uint64_t next_tile = ~std::uint64_t{0};
    Vertex from = 0;
    for (std::uint64_t block = 0; block < window.blocks; ++block) {
      if (block + 1 < window.blocks) {
        for_each_marked(block + 1, [&](std::uint64_t tile) {
          prefetch(data + (tile * kTileWords));
          prefetch(data + (tile * kTileWords) + (kTileWords / 2));
        });
      }
      for_each_marked(block, [&](std::uint64_t tile) {
        const std::uint64_t number = (window.first_block * kTilesPerBlock) + tile;
        if (number != next_tile) from = first_owner(pass.index, number);
        from = visit_tile(pass, number, from, data + (tile * kTileWords), visit);
        next_tile = number + 1;
      });
      marks[block] = 0;
    }
  }
};

}  // namespace pmgpu::detail
