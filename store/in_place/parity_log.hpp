#pragma once

// How a change in place keeps parity right. New parity blocks go into its redo log, whole, so they
// become true in the same commit as the data.

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/draft_log.hpp"
#include "store/parity/stripe_parity.hpp"

namespace pmgpu::detail {

/// Of one array, under a Writer. It borrows its arguments.
class ParityLog {
 public:
  /// `bytes` is the length that `before` will have.
  ParityLog(const StoredArray& before, std::uint64_t bytes, DraftLog& log, LogIndex& index);

  // Any thread may call these three, but not during the others. Offsets count from the array's
  // start.
  /// Takes the old and the new bytes of all that changes, in any order. The old are verified: a
  /// damaged one would pass into the parity, and come back as data whose checksum holds.
  void add(std::uint64_t offset, std::span<const std::byte> bytes);
  /// For many calls of add() within one stripe.
  [[nodiscard]] StripeParity& stripe(std::uint64_t number);
  /// For a block that is overwritten whole, and whose old bytes are lost.
  void compute_anew(std::uint64_t offset);

  [[nodiscard]] const ParityLayout& layout() const { return layout_; }
  /// Moves what has been added to the log, which frees its memory.
  void flush();
  /// Lays the new bytes over a block.
  using Patch = std::function<void(std::uint64_t offset, std::span<std::byte> block)>;
  /// Returns the runs of parity that a snapshot may need, for InPlaceEdit.
  [[nodiscard]] std::vector<Extent> finish(const Patch& patch);

 private:
  void add_present_parity(StripeParity& parity);
  void append(std::span<const std::uint64_t> numbers, const Page* blocks);

  const StoredArray& before_;
  ParityLayout old_layout_;
  ParityLayout layout_;
  DraftLog& log_;
  LogIndex& index_;
  std::mutex mutex_;  // guards the rest
  std::map<std::uint64_t, StripeParity> stripes_;
  std::set<std::uint64_t> anew_;  // numbers of parity blocks
};

/// Writes a log's parity to the leading copy. The store's next sync makes it durable.
void apply_parity(const Store& store, const ArrayRecord& array, const ArrayLog& log,
                  const ReadLog& read);

}  // namespace pmgpu::detail
