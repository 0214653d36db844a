#pragma once

// A CPU core that decodes a neighbour and at once looks it up waits for one miss after another. So
// it decodes many, asks the cache for each, and only then visits them.

#include <array>
#include <cstdint>
#include <span>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Stands in for a Piece.
struct DecodedPiece {
  std::span<const Vertex> neighbours;
  const double* weights;
  bool is_whole_list;

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Vertex neighbour : neighbours) visit(neighbour);
  }
  template <class Visit>
  void for_each_arc(unsigned /*weight_bytes*/, Visit&& visit) const {
    for (std::size_t i = 0; i < neighbours.size(); ++i) visit(neighbours[i], weights[i]);
  }
};

/// A visit that reads all of each piece, and one word for each neighbour.
template <class Visit>
concept Gathers = requires(const Visit& visit) {
  visit.word_of(Vertex{});
  visit.weight_bytes();
};

template <Gathers Visit>
class LookAhead {
 public:
  explicit LookAhead(const Visit& visit) : visit_(visit) {}

  void add(Vertex v, const Piece& piece) {
    const Visit visit = visit_;
    const unsigned weight_bytes = visit.weight_bytes();
    unsigned end = arcs_;
    piece.for_each_arc(weight_bytes, [&](Vertex neighbour, double weight) {
      __builtin_prefetch(visit.word_of(neighbour), 0, 2);
      if constexpr (Visit::kReadsWeights) weights_[end] = weight;
      neighbours_[end++] = neighbour;
      return true;
    });
    pieces_[held_++] = {
        v, {{&neighbours_[arcs_], end - arcs_}, &weights_[arcs_], piece.is_whole_list}};
    arcs_ = end;
    if (arcs_ >= kEnough || held_ == kEnough) flush();
  }

  void flush() {
    for (const Held& held : std::span(pieces_).first(held_)) visit_(held.vertex, held.piece);
    held_ = arcs_ = 0;
  }

 private:
  static constexpr unsigned kEnough = 256;
  /// A full pack takes two bytes or more.
  static constexpr unsigned kRoom = kEnough + (kGapsPerPack * kTileBytes / 2);

  struct Held {
    Vertex vertex;
    DecodedPiece piece;
  };

  const Visit& visit_;
  unsigned held_ = 0;
  unsigned arcs_ = 0;
  std::array<Held, kEnough> pieces_;
  std::array<Vertex, kRoom> neighbours_;
  std::array<double, kRoom> weights_;
};

}  // namespace pmgpu::detail
