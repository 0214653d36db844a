#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <pmgpu/maintenance.hpp>

#include "store/store.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {

/// Moves the arrays of one device towards its start. The store has no other handle. A move is a
/// verified copy into free space, and then a commit. It borrows its arguments.
class Packer {
 public:
  Packer(const Writer& writer, unsigned device, const Progress& progress, SpaceReport& report);

  /// Moves the arrays that have room to grow to places without, where there are any.
  void drop_slack();
  /// Moves what lies past the offset `limit` into holes below it, where it fits.
  void clear_past(std::uint64_t limit);
  /// Closes every gap, but for those under a thousandth of the array that follows.
  void close_gaps();

 private:
  struct Item {
    ArrayKey key;  ///< of a shared block, one of its arrays
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    bool parked = false;  ///< it was moved up, to widen a gap
  };

  using Move = std::pair<Item, std::map<ArrayKey, ArrayRecord>>;

  void gather_small_arrays();
  void queue_arrays();
  Item next_item();
  void settle(const Item& item);
  bool move_below(const Item& item, std::uint64_t limit);
  bool park(const Item& first, std::uint64_t gap);
  void move(const Item& item, Reservation space);
  void copy(const Item& item, const StoredArray& source, ArrayRecord target, Reservation space);
  void move_shared_block(const Item& item, const Reservation& space);
  void enqueue(const ArrayKey& key, bool parked);
  void slide(const Item& item);
  /// Who keeps it where it is; empty if nobody does.
  [[nodiscard]] std::string_view holder_of(const Item& item) const;
  [[nodiscard]] bool is_movable(const Item& item);
  /// With its copy on this device alone.
  [[nodiscard]] ArrayRecord record_of(const ArrayKey& key) const;
  [[nodiscard]] bool has_replicas(const Item& item) const;
  [[nodiscard]] StoredArray stored(const Item& item) const;
  void skip(const Item& item, const Error& cause);
  void commit_in_parts(std::span<const Move> moves);
  void commit_moves();
  [[nodiscard]] CountBytes counter();

  const Writer& writer_;
  const std::shared_ptr<Store>& store_;
  const unsigned device_;
  const Progress& progress_;
  SpaceReport& report_;

  std::set<std::uint64_t> in_snapshots_;  // the places of their older objects
  std::set<std::string> skipped_;
  std::map<std::uint64_t, Item> queue_;  // by offset
  std::uint64_t queued_bytes_ = 0;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
  /// Those that are not yet committed, in the order of their old places.
  std::vector<Move> moves_;
  /// Where the catalog's next log will go, which no array may take. Like this one's it is
  /// the lowest place, or the two would keep gaps from joining.
  CatalogSpace next_catalog_;
};

}  // namespace pmgpu::detail
