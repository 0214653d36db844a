#pragma once

// The parity of one buffer in one save. A save writes only the chunks that differ from those of its
// place, and the old ones are gone before the host sees the new. So a stripe's parity is that of
// the last save, changed by the chunks in which the two differ; or that of all its chunks, if that
// takes fewer reads.

#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "access/checkpoint/capture.hpp"
#include "store/parity/stripe_parity.hpp"

namespace pmgpu::detail {

/// Any thread may call it. It borrows its store, the digests and the sums.
class SaveParity {
 public:
  /// One buffer in a place.
  struct Place {
    ArrayRecord array;
    std::span<const Digest> digests;   ///< of all saves under one key
    std::shared_ptr<Mapping> mapping;  ///< of its blocks, or null
  };

  /// The digests and sums of `own` are those of this save once a piece is kept. If it `verifies`,
  /// it also mends the parity of stripes that have not changed.
  SaveParity(const FailStopDevices& store, Place own, std::span<const std::uint32_t> sums,
             std::optional<Place> last, bool verifies);

  /// Once for each piece of whole chunks, when its `changed` runs are on the medium. `memory` has
  /// those too, and begins with the piece.
  void keep(Extent piece, const std::vector<Extent>& changed, const std::byte* memory);

 private:
  struct Stripe {
    Stripe(const ParityLayout& layout, std::uint64_t number) : parity(layout, number) {}

    StripeParity parity;
    // These are guarded by mutex_.
    std::bitset<2 * ParityLayout::kStripeBytes / kChunkBytes> added;
    Columns changed;
    std::uint64_t kept_bytes = 0;
  };

  [[nodiscard]] bool differs_from_last(std::uint64_t offset) const;
  [[nodiscard]] std::span<const std::uint32_t> sums_of(std::uint64_t stripe) const;
  void keep_share(std::uint64_t number, Extent share, const std::vector<Extent>& changed,
                  const std::byte* memory);
  void add_data(const Place& place, const std::vector<Extent>& runs, StripeParity& parity) const;
  /// False if it cannot be read.
  bool add_parity(const Place& place, Columns columns, StripeParity& parity) const;
  void finish(Stripe& stripe) const;

  const FailStopDevices& store_;
  const Place own_;
  const std::span<const std::uint32_t> sums_;
  const std::optional<Place> last_;
  const bool verifies_;
  const ParityLayout layout_;
  std::mutex mutex_;  // guards the rest
  std::map<std::uint64_t, Stripe> stripes_;
};

}  // namespace pmgpu::detail
