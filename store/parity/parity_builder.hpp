#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "store/parity/stripe_parity.hpp"

namespace pmgpu::detail {

/// Computes parity from bytes on their way to the medium, in fixed memory, and writes it where
/// nothing counts yet. A stripe whose bytes come twice, or too far apart in time, is read back at
/// the end instead. It does nothing for an array without parity. Any thread may call it, and it
/// borrows its devices.
class ParityBuilder {
 public:
  ParityBuilder(const FailStopDevices& devices, const ArrayRecord& array)
      : ParityBuilder(devices, array, array.all_blocks()) {}
  /// For the columns that `blocks` lie in, whose other members it reads.
  ParityBuilder(const FailStopDevices& devices, const ArrayRecord& array, Extent blocks);

  /// Bytes that never come count as zeros.
  void add(std::uint64_t offset, std::span<const std::byte> bytes);
  /// The same for whole blocks, or up to the array's end, on all threads. It takes their checksums
  /// in the same pass, and then calls `done` for each share.
  void add_and_sum(std::uint64_t offset, std::span<const std::byte> bytes,
                   std::span<std::uint32_t> sums,
                   const std::function<void(Extent)>& done = nullptr);
  /// Gives the exclusive or of the rows in some whole blocks of one stripe, as long as one row.
  using Fold = std::function<std::span<const std::byte>(Extent blocks)>;
  /// For blocks that the host cannot reach.
  void add_folded(Extent blocks, const Fold& fold);
  /// For bytes that have been added already, and are about to change.
  void invalidate(Extent part);
  /// For bytes that will all come again.
  void start_over();
  /// Once all data is on the medium. No other call is in flight.
  void finish();

 private:
  enum class Stage : std::uint8_t { begun_or_not, written, to_read_back };
  struct Open {
    std::shared_ptr<StripeParity> parity;
    std::uint64_t bytes = 0;  ///< that have been added
    unsigned users = 0;
    std::uint64_t last_use = 0;
  };

  void add_to_stripes(Extent part, const std::function<void(StripeParity&, Extent)>& add);
  /// Null if the stripe is to be read back.
  [[nodiscard]] std::shared_ptr<StripeParity> enter(std::uint64_t stripe);
  /// Returns the stripe that is now to be written, if any.
  [[nodiscard]] std::shared_ptr<StripeParity> leave(std::uint64_t stripe, std::uint64_t bytes);
  void write(StripeParity& parity) const;

  const FailStopDevices& devices_;
  ArrayRecord array_;
  ParityLayout layout_;
  Extent blocks_;
  std::mutex mutex_;                       // guards the rest
  std::map<std::uint64_t, Stage> stages_;  // of all stripes that it writes
  std::map<std::uint64_t, Open> open_;
  std::uint64_t clock_ = 0;
};

}  // namespace pmgpu::detail
