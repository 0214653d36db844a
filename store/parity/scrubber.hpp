#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Verifies the data and the parity of one array, in any number of steps, and tells damage that
/// can be mended from the rest. Each call takes one copy, and the array with all of them.
class Scrubber {
 public:
  /// A repair needs a Writer, and a sync afterwards.
  enum class Repair : bool { no, yes };

  explicit Scrubber(Repair repair) : repair_(repair) {}

  /// With the parity of their stripes. It throws what a read of a block that is lost would.
  void check(const StoredArray& array, const StoredArray& copy, Extent blocks);
  /// The two halves of that. The first adds the stripes that the second is to check.
  void check_data(const StoredArray& array, const StoredArray& copy, Extent blocks,
                  std::set<std::uint64_t>& stripes);
  void check_parity(const StoredArray& array, const StoredArray& copy, std::uint64_t stripe);
  /// Of a version in a snapshot, the pages that the live array does not have, if there is one.
  void check_old_tables(const StoredArray& copy, bool has_live_array);

  /// Of blocks that can be rebuilt, and are still damaged.
  [[nodiscard]] std::size_t count_left() const { return left_.size(); }
  /// In words; empty if there are none.
  [[nodiscard]] std::string describe_left(const std::string& name) const;
  [[nodiscard]] std::string describe_healed(const std::string& name) const;
  /// Adds both to `report`, behind `prefix`.
  void conclude(const std::string& name, CheckReport& report, const std::string& prefix = "") const;

 private:
  void look_at_damage(const StoredArray& array, const StoredArray& copy, Extent blocks);
  void check_twin(const StoredArray& array, const StoredArray& copy);
  void found(const StoredArray& copy, std::uint64_t offset, std::span<const std::byte> bytes);

  Repair repair_;
  // Offsets of the media.
  std::set<std::uint64_t> left_;
  std::set<std::uint64_t> healed_;
};

}  // namespace pmgpu::detail
