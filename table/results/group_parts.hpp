#pragma once

#include "table/scan/group_store.hpp"

namespace pmgpu::detail::tables {

/// What a scan found for one key or aggregate of a group. Those of scans over other rows add to it.
struct GroupPart {
  Value value;      ///< the key, the sum, the least or the greatest
  double rest = 0;  ///< what a sum of floats has lost to rounding
  Word count = 0;   ///< of an aggregate's values that are not null

  void add(const Outcome& outcome, const GroupPart& other);
  [[nodiscard]] Value finish(const Outcome& outcome) &&;
};

/// Whether a scan finds it. These come in the order of the query's text, keys first, whereas the
/// others depend on what the columns hold.
inline bool is_scanned(const Outcome& outcome) {
  return outcome.kind != Outcome::Kind::constant && outcome.kind != Outcome::Kind::arithmetic;
}

GroupPart read_part(const Plan& plan, const Source& source, const Word* group,
                    const Outcome& outcome);

}  // namespace pmgpu::detail::tables
