#pragma once

// A frontier too thin to repay a sweep of all vertices is kept as a list. A round takes each vertex
// off the list, and its step puts those of the next round on:
//
//   bool step.take(round, vertex, next)           whether to read the vertex's neighbours
//   void step.visit(round, vertex, piece, next)
//   step.word_of(vertex)                          the address that take() will want
//
// A step keeps a bitmap of what it has put on the list, so a list that overflows loses nothing: the
// algorithm goes on by sweeps.

#include <array>
#include <cstdint>

#include "graph/traverse/operators.hpp"

namespace pmgpu::detail {

inline constexpr std::uint64_t kNoKey = ~std::uint64_t{0};

/// For one thread of a GPU. A short list with nearly a tile of padding behind it is still short.
inline constexpr std::uint64_t kLongestLoneListOnGpu = std::uint64_t{2} * kTileBytes;

struct Round {
  std::uint32_t number = 0;
  std::uint32_t count = 0;           ///< of the vertices put on its list, whether or not they fit
  std::uint64_t least_key = kNoKey;  ///< of those noted for it
  Vertex first_vertex = kNoVertex;   ///< the one with the longest list, by the stored order
  std::uint32_t carried_over = 0;    ///< how many the round before left unread
  std::uint32_t previous_count = 0;
  std::uint32_t previous_stretch = 0;

  /// How often to double a step's reach, so that rounds do not just pass their list on.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t stretch() const {
    const std::uint32_t read = previous_count - carried_over;
    if (read < previous_count / 16) return previous_stretch + 1;
    return read > previous_count / 4 && previous_stretch > 0 ? previous_stretch - 1
                                                             : previous_stretch;
  }
};

/// In the processor's memory.
struct WorklistCounts {
  /// While one round is read and the next is filled, the third is cleared.
  std::array<Round, 3> rounds;
  std::uint32_t current = 0;
  std::uint64_t taken = 0;
  std::uint64_t bytes_read = 0;

  PMGPU_HOST_DEVICE Round& round(std::uint32_t number) { return rounds[number % 3]; }

  /// One thread does this during each round.
  PMGPU_HOST_DEVICE void book(const Round& now) {
    round(now.number + 2) = {.number = now.number + 2};
    current = now.number + 1;
    round(current).previous_count = now.count;
    round(current).previous_stretch = now.stretch();
    taken += now.count;
  }
};

struct Worklist {
  WorklistCounts* counts = nullptr;
  Vertex* items = nullptr;  ///< two lists, which take turns
  std::uint32_t capacity = 0;
  /// Work that waits outside the list comes before a round whose least key is past this.
  std::uint64_t horizon = kNoKey;

  [[nodiscard]] PMGPU_HOST_DEVICE bool goes_on_to(const Round& round) const {
    return round.count > 0 && round.count <= capacity && round.least_key <= horizon;
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Vertex* items_of(std::uint32_t round) const {
    return items + (round % 2 == 0 ? 0 : capacity);
  }
};

/// One thread's additions to a round. It gathers them, so that threads seldom meet at the counts.
template <unsigned Room>
class Additions {
 public:
  PMGPU_HOST_DEVICE Additions(const Worklist& work, std::uint32_t round)
      : round_(work.counts->round(round)), items_(work.items_of(round)), capacity_(work.capacity) {}

  PMGPU_HOST_DEVICE void push(Vertex v) {
    if (count_ == Room) flush();
    held_[count_++] = v;
  }
  PMGPU_HOST_DEVICE void note(std::uint64_t key) {
    least_key_ = key < least_key_ ? key : least_key_;
  }
  PMGPU_HOST_DEVICE void count_carried_over() { ++carried_over_; }

  PMGPU_HOST_DEVICE void flush() {
    if (carried_over_ > 0) relaxed::add(round_.carried_over, carried_over_);
    carried_over_ = 0;
    if (least_key_ != kNoKey) relaxed::lower(round_.least_key, least_key_);
    if (count_ == 0) return;
    const std::uint32_t at = relaxed::add(round_.count, count_);
    Vertex first = kNoVertex;
    for (unsigned i = 0; i < count_; ++i) {
      if (at + i < capacity_) items_[at + i] = held_[i];
      first = held_[i] < first ? held_[i] : first;
    }
    relaxed::lower(round_.first_vertex, first);
    count_ = 0;
  }

 private:
  Round& round_;
  Vertex* items_;
  std::uint32_t capacity_;
  unsigned count_ = 0;
  unsigned carried_over_ = 0;
  std::uint64_t least_key_ = kNoKey;
  std::array<Vertex, Room> held_;
};

/// Lists of which every tile has an address: in a map of the medium, or in the edge cache.
struct ResidentLists {
  ListIndex index;
  const std::uint32_t* mapped = nullptr;
  const std::uint32_t* cached = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE bool is_cached(std::uint64_t tile) const {
    return tile / kTilesPerBlock >= index.first_cached_block;
  }
  [[nodiscard]] PMGPU_HOST_DEVICE const std::uint32_t* words_of(std::uint64_t tile) const {
    if (!is_cached(tile)) return mapped + (tile * kTileWords);
    return cached + ((tile - (index.first_cached_block * kTilesPerBlock)) * kTileWords);
  }
};

/// What run_rounds() works on.
template <class Step>
struct Rounds {
  Worklist work;
  ResidentLists lists;
  Step step;
  Vertex hubs;          ///< a vertex before this one has too long a list for one thread
  std::uint32_t first;  ///< the number of the round to start with
  std::uint32_t end;

  [[nodiscard]] PMGPU_HOST_DEVICE bool may_run(const Round& round) const {
    return round.number != end && work.goes_on_to(round) && round.first_vertex >= hubs;
  }

  /// Takes every `stride`th item of [begin, stop). Returns the bytes read from the medium.
  template <unsigned Room>
  PMGPU_HOST_DEVICE std::uint64_t take(const Round& round, std::uint32_t begin, std::uint32_t stop,
                                       std::uint32_t stride) const {
    Additions<Room> next(work, round.number + 1);
    std::uint64_t bytes_read = 0;
    for (std::uint32_t item = begin; item < stop; item += stride) {
      const Vertex v = work.items_of(round.number)[item];
#ifndef __CUDA_ARCH__
      look_ahead(work.items_of(round.number) + item, stop - item);
#endif
      if (!step.take(round, v, next)) continue;
      const std::uint64_t list_start = lists.index.offsets[v];
      const std::uint64_t list_stop = lists.index.offsets[v + 1];
      for (std::uint64_t at = list_start; at < list_stop; at += kTileBytes - (at % kTileBytes)) {
        const std::uint64_t tile = at / kTileBytes;
        if (!lists.is_cached(tile)) bytes_read += kTileBytes;
        const Piece piece =
            Piece::of(lists.words_of(tile), tile, list_start, list_stop, lists.index.vertices);
        step.visit(round, v, piece, next);
      }
    }
    next.flush();
    return bytes_read;
  }

  /// For a CPU core, which would otherwise wait for each offset and then for its list.
  void look_ahead(const Vertex* items, std::uint32_t left) const {
    constexpr unsigned kLead = 8;
    if (left <= 2 * kLead) return;
    prefetch(&lists.index.offsets[items[std::size_t{2} * kLead]]);
    prefetch(step.word_of(items[std::size_t{2} * kLead]));
    const std::uint64_t at = lists.index.offsets[items[kLead]];
    prefetch(lists.words_of(at / kTileBytes) + (at % kTileBytes / 4));
  }
};

}  // namespace pmgpu::detail
