#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "store/commit/small_arrays.hpp"
#include "store/format/catalog.hpp"
#include "store/in_place/edit_memory.hpp"
#include "store/parity/parity_builder.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// A new array in space that no commit names yet. Any thread may call it.
class DraftArray {
 public:
  using Attach = std::function<void(const std::shared_ptr<Mapping>&)>;

  /// Whether one that is shorter than a block waits in memory, and then shares a block.
  enum class IfSmall : bool { takes_blocks, shares_one };

  /// Allocates the space that `description` needs.
  DraftArray(std::shared_ptr<Store> store, std::string name, ArrayRecord description,
             IfSmall if_small = IfSmall::takes_blocks, DeviceMask preferred = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayRecord& record() const { return record_; }
  [[nodiscard]] Medium& medium() const { return store_->medium_of(record_); }

  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  /// What has been written, verified, and zeros elsewhere.
  void read(std::uint64_t offset, std::span<std::byte> out);
  /// For a uint8 array of one dimension and no parity, of which nothing past `bytes` has been
  /// written.
  void shorten(std::uint64_t bytes);

  /// Opens a writable map of a non-empty array, unless `attach` throws. All open maps share one
  /// mapping. Each ends in exactly one successful close_map() or one abandon_map().
  void open_map(Backing backing, const Attach& attach);
  void close_map();
  void abandon_map() noexcept;

  /// The sole right to write part of the array, which bars its commit meanwhile. Any thread may
  /// call it. Destroying it between begin_writing() and close() bars the commit for good.
  class Claim {
   public:
    Claim(std::shared_ptr<DraftArray> array, Extent part);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// A block of the medium that may be overwritten while the claim lasts; none if it is empty, or
    /// the array is small.
    [[nodiscard]] std::optional<std::uint64_t> scratch_block() const;
    void begin_writing() { begun_ = true; }
    /// Any bytes of the part.
    void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
    /// Takes note of whole blocks that the caller has written to the medium. It then adds them to
    /// the result.
    [[nodiscard]] ParityBuilder& record(std::uint64_t offset,
                                        std::span<const std::uint32_t> sums) const;
    /// No write is in flight, and none has failed.
    void close();

   private:
    void release();

    std::shared_ptr<DraftArray> array_;  // null once released
    Extent part_;
    bool begun_ = false;
  };

  /// For a caller that has failed to fill it, and cannot remove it.
  void bar_commit() noexcept;
  /// Throws unless the array could be sealed now.
  void require_settled();
  /// Writes out the rest, and returns the record that now owns the space.
  ArrayRecord seal();
  /// The same for one that may be small.
  ArrayRecord seal(SmallArrayWriter& small_arrays);
  /// The space becomes free when the last map or claim is gone.
  void discard() noexcept;

 private:
  void require_open() const;
  void require_no_map() const;
  void require_settled_locked() const;
  void require_unclaimed(Extent part) const;
  void release_map();
  void free_if_unused();
  void write_locked(std::uint64_t offset, std::span<const std::byte> bytes);
  void write_back_copy();
  void write_blocks(std::uint64_t offset, std::span<const std::byte> bytes);
  /// Only `fresh` differs from what the parity has of them.
  void store_blocks(std::uint64_t offset, std::span<const std::byte> bytes, Extent fresh);
  /// The part of that which needs no lock.
  void store_pieces(std::uint64_t offset, std::span<const std::byte> bytes, Extent fresh);
  /// Before whole blocks are written, of which the parity may have an earlier state.
  void note_rewrite(Extent blocks);
  void sum_mapped(std::uint64_t end, const std::function<void(Extent)>& hand_over);
  void patch_block(std::uint64_t offset, std::span<const std::byte> bytes);
  void read_written(std::uint64_t offset, std::span<std::byte> out) const;
  void zero_unwritten();

  const std::shared_ptr<Store> store_;
  const std::string name_;
  ArrayRecord record_;
  std::uint64_t zero_from_ = 0;

  std::shared_mutex mutex_;  // guards the rest
  Reservation reservation_;
  std::vector<std::byte> in_memory_;  // all of it, if it is small
  std::vector<std::uint32_t> sums_;
  std::vector<std::uint8_t> written_;      // a byte per block, so that threads do not share a word
  std::unique_ptr<ParityBuilder> parity_;  // null unless it has blocks
  std::shared_ptr<Mapping> mapping_;
  Backing backing_ = Backing::medium;
  unsigned open_maps_ = 0;
  std::vector<Extent> claims_;
  /// Why the checksums may not match the bytes; empty while they do.
  std::string_view spoiled_by_;
  bool finished_ = false;
};

}  // namespace pmgpu::detail
