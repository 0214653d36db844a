#pragma once

// What the sorter sorts: an Arc, or a WeightedArc.

#include <bit>
#include <cstdint>
#include <cstring>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Sorts as one number of 128 bits: by arc, and then by weight.
struct alignas(16) WeightedArc {
  static constexpr std::uint64_t kSign = 1ULL << 63U;

  PMGPU_HOST_DEVICE static WeightedArc of(Arc arc, double weight) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &weight, sizeof bits);
    return {bits >= kSign ? ~bits : bits | kSign, arc};
  }
  [[nodiscard]] double weight() const {
    return std::bit_cast<double>(weight_key >= kSign ? weight_key ^ kSign : ~weight_key);
  }

  std::uint64_t weight_key;  ///< rises with the weight, and is 0 for no finite one
  Arc arc;
};

__extension__ using SortKey = unsigned __int128;

/// No record of this arc has a lower one.
inline SortKey key_of(Arc arc) { return SortKey{arc} << 64U; }
inline SortKey key_of(const WeightedArc& record) { return key_of(record.arc) | record.weight_key; }

inline Arc arc_of(Arc record) { return record; }
inline Arc arc_of(const WeightedArc& record) { return record.arc; }

inline void reverse(Arc& arc) { arc = make_arc(target_of(arc), source_of(arc)); }
inline void reverse(WeightedArc& record) { reverse(record.arc); }

}  // namespace pmgpu::detail
