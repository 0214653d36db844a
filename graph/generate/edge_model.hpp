#pragma once

#include <cstdint>

#include <pmgpu/graph_writer.hpp>

#include "base/random.hpp"
#include "graph/arc.hpp"

namespace pmgpu::detail {

/// A graph whose every edge is a pure function of its index, so that any thread on either
/// processor can draw it, as often as it is needed.
class EdgeModel {
 public:
  explicit EdgeModel(const GenerateOptions& options)
      : model_(options.model),
        scale_(options.scale),
        edges_(model_ == GraphModel::grid ? (2 * vertices()) - width() - height()
                                          : std::uint64_t{options.edge_factor} << options.scale),
        edge_seed_(random_at(options.seed, 0)),
        shuffle_seed_(random_at(options.seed, 1)),
        weight_seed_(random_at(options.seed, 2)) {}

  [[nodiscard]] PMGPU_HOST_DEVICE unsigned scale() const { return scale_; }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t vertices() const { return 1ULL << scale_; }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t edges() const { return edges_; }

  /// Between ids.
  [[nodiscard]] PMGPU_HOST_DEVICE Arc edge(std::uint64_t index) const {
    if (model_ == GraphModel::urand) {
      return random_at(edge_seed_, index) & make_arc(id_mask(), id_mask());
    }
    if (model_ == GraphModel::grid) return grid_edge(index);
    // Each level picks a quadrant of the matrix, with chances 0.57, 0.19, 0.19 and 0.05.
    constexpr unsigned kPastFirst = 57 * 65536 / 100;
    constexpr unsigned kPastSecond = 76 * 65536 / 100;
    constexpr unsigned kPastThird = 95 * 65536 / 100;
    Vertex row = 0;
    Vertex column = 0;
    std::uint64_t bits = 0;
    for (unsigned level = 0; level < scale_; ++level, bits >>= 16U) {
      if (level % 4 == 0) bits = random_at(edge_seed_, (index * 8) + (level / 4));
      const unsigned draw = bits & 0xFFFFU;
      const auto lower = static_cast<Vertex>(draw >= kPastSecond);
      row = (row << 1U) | lower;
      column = (column << 1U) | (static_cast<Vertex>(draw >= kPastFirst) ^ lower ^
                                 static_cast<Vertex>(draw >= kPastThird));
    }
    return make_arc(shuffle(row), shuffle(column));
  }

  /// From 1 to 255, and the same for an arc and its reverse.
  [[nodiscard]] PMGPU_HOST_DEVICE unsigned weight(Arc arc) const {
    const Arc reverse = make_arc(target_of(arc), source_of(arc));
    return 1 + static_cast<unsigned>(random_at(weight_seed_, arc < reverse ? arc : reverse) % 255);
  }

 private:
  [[nodiscard]] PMGPU_HOST_DEVICE Vertex width() const { return 1U << ((scale_ + 1) / 2); }
  [[nodiscard]] PMGPU_HOST_DEVICE Vertex height() const { return 1U << (scale_ / 2); }

  /// First the edges between rows, then those within them.
  [[nodiscard]] PMGPU_HOST_DEVICE Arc grid_edge(std::uint64_t index) const {
    const std::uint64_t between_rows = vertices() - width();
    if (index < between_rows) {
      return make_arc(static_cast<Vertex>(index), static_cast<Vertex>(index) + width());
    }
    const auto nth = static_cast<Vertex>(index - between_rows);
    const Vertex left = nth + (nth / (width() - 1));
    return make_arc(left, left + 1);
  }

  [[nodiscard]] PMGPU_HOST_DEVICE Vertex id_mask() const {
    return static_cast<Vertex>(vertices() - 1);
  }

  /// A permutation of the ids: each step can be undone modulo their number.
  [[nodiscard]] PMGPU_HOST_DEVICE Vertex shuffle(Vertex id) const {
    for (unsigned round = 0; round < 3; ++round) {
      id = ((id + static_cast<Vertex>(shuffle_seed_ >> (16 * round))) * 0x9E3779B1U) & id_mask();
      id ^= id >> ((scale_ + 1) / 2);
    }
    return id;
  }

  GraphModel model_;
  unsigned scale_;
  std::uint64_t edges_;
  std::uint64_t edge_seed_;
  std::uint64_t shuffle_seed_;
  std::uint64_t weight_seed_;
};

}  // namespace pmgpu::detail
