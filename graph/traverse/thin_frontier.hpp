#pragma once

// Sweeping all vertices for each level would make road networks slow. So after eight thin levels in
// a row, BFS and SSSP keep their frontier as a list, and one cooperative kernel runs up to 512
// levels with only a barrier between them. A round that holds a hub, or whose lists must be staged
// first, goes by tiles. A list that overflows hands back to the sweeps, since a bitmap has the same
// vertices. Far or deferred vertices wait outside the list, and the rounds stop when their turn
// comes.

#include <algorithm>

#include "graph/traverse/traversal.hpp"

namespace pmgpu::detail {

/// Puts the vertices of a bitmap on the first round's list.
struct ListVertices : OnAll {
  Worklist work;
  Bitmap vertices;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return vertices.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    Additions<1> first(work, 0);
    first.push(v);
    first.flush();
    return {};
  }
};

/// A round whose lists must be shared among threads or fetched first goes by tiles, in these three
/// parts. They sweep only the round's own list.
template <class Step>
struct TakeAndMark : OnAll {
  Worklist work;
  Round round;
  Step step;
  Pass pass;

  PMGPU_HOST_DEVICE StepResult operator()(std::uint32_t item) const {
    const Vertex v = work.items_of(round.number)[item];
    Additions<1> next(work, round.number + 1);
    const StepResult result = step.take(round, v, next) ? mark_tiles(pass, v) : StepResult{};
    next.flush();
    if (result.chosen) pass.vertices.set(v);
    return result;
  }
};

template <class Step>
struct VisitTaken {
  Worklist work;
  Round round;
  Step step;

  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    Additions<kGapsPerPack> next(work, round.number + 1);
    step.visit(round, v, piece, next);
    next.flush();
  }
};

struct Unmark : OnAll {
  const Vertex* items;
  Bitmap vertices;

  PMGPU_HOST_DEVICE StepResult operator()(std::uint32_t item) const {
    vertices.clear_around(items[item]);
    return {};
  }
};

/// Takes a search over for as long as its frontier is thin; see worklist.hpp.
template <class Operators>
class ThinFrontier {
 public:
  static constexpr unsigned kPatience = 8;

  struct Outcome {
    std::uint32_t rounds;
    std::uint64_t taken;  ///< vertices, in all rounds
    Round next;           ///< empty, too long for the list, or past the horizon
  };

  ThinFrontier(Traversal<Operators>& lists, Arena& arena) : lists_(lists) {
    work_.capacity = std::clamp<std::uint32_t>(lists.vertices() / 32, 256, 1U << 20U);
    arena.plan(work_.counts, 1);
    arena.plan(work_.items, 2 * std::uint64_t{work_.capacity});
  }

  [[nodiscard]] bool is_thin(std::uint64_t frontier) const {
    return frontier <= work_.capacity / 2;
  }
  void reset() { thin_in_a_row_ = 0; }

  /// Asked before each sweep. A frontier that is thin only briefly, as at both ends of a search of
  /// a social network, is better read in address order.
  bool should_take_over(std::uint64_t frontier, unsigned patience = kPatience) {
    thin_in_a_row_ = is_thin(frontier) ? thin_in_a_row_ + 1 : 0;
    return thin_in_a_row_ > patience;
  }

  template <class Step>
  Outcome run(Bitmap frontier, const Step& step, std::uint64_t least_key = kNoKey,
              std::uint64_t horizon = kNoKey) {
    work_.horizon = horizon;
    Processor& processor = lists_.processor();
    place(processor, work_.counts,
          WorklistCounts{
              .rounds = {Round{.least_key = least_key}, Round{.number = 1}, Round{.number = 2}}});
    lists_.scan(ListVertices{.work = work_, .vertices = frontier});
    lists_.clear(lists_.pass_vertices());
    WorklistCounts counts = fetch(processor, work_.counts);
    for (;;) {
      const Round round = counts.round(counts.current);
      if (!work_.goes_on_to(round)) return {round.number, counts.taken, round};
      counts = lists_.run_rounds(work_, counts, step);
      if (counts.current == round.number) counts = run_by_tiles(counts, round, step);
    }
  }

 private:
  template <class Step>
  WorklistCounts run_by_tiles(WorklistCounts counts, const Round& round, const Step& step) {
    counts.book(round);
    place(lists_.processor(), work_.counts, counts);
    const auto mark = [&](const Pass& pass) {
      return lists_.scan(TakeAndMark<Step>{{}, work_, round, step, pass}, round.count);
    };
    lists_.visit_marked(mark, VisitTaken<Step>{work_, round, step});
    lists_.scan(Unmark{{}, work_.items_of(round.number), lists_.pass_vertices()}, round.count);
    return fetch(lists_.processor(), work_.counts);
  }

  Traversal<Operators>& lists_;
  Worklist work_;
  unsigned thin_in_a_row_ = 0;
};

}  // namespace pmgpu::detail
