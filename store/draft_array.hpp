#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "store/catalog.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// A new array in space that no commit names yet. Any thread may call it.
class DraftArray {
 public:
  /// What a writable map addresses: the medium itself, or a copy that closing writes back.
  enum class Backing : std::uint8_t { medium, copy };
  using Attach = std::function<void(const std::shared_ptr<Mapping>&)>;
  using Checksum = std::function<void(std::span<std::uint32_t>)>;

  /// Allocates the space that `description` needs. The caller holds the store's turn.
  DraftArray(std::shared_ptr<Store> store, std::string name, ArrayRecord description);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayRecord& record() const { return record_; }
  [[nodiscard]] MediumKind medium_kind() const { return store_->medium().kind(); }

  void write(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Opens a writable map of a non-empty array, unless `attach` throws. All open maps share one
  /// mapping. Each ends in exactly one successful close_map() or one abandon_map().
  void open_map(Backing backing, const Attach& attach);
  /// `checksum` sums the mapping's blocks; it is not needed for a copy.
  void close_map(const Checksum& checksum);
  void abandon_map() noexcept;

  /// Throws unless the array could be sealed now.
  void require_settled();
  /// Writes out the rest, and returns the record that now owns the space.
  ArrayRecord seal();
  /// The space becomes free when the last map is gone.
  void discard() noexcept;

 private:
  void require_open() const;
  void require_no_map() const;
  void require_settled_locked() const;
  void release_map();
  void write_blocks(std::uint64_t offset, std::span<const std::byte> bytes);
  void patch_block(std::uint64_t offset, std::span<const std::byte> bytes);
  void read_written(std::uint64_t offset, std::span<std::byte> out) const;
  void zero_unwritten();

  const std::shared_ptr<Store> store_;
  const std::string name_;
  ArrayRecord record_;
  std::uint64_t zero_from_ = 0;

  std::mutex mutex_;  // guards the rest
  Lease lease_;
  std::vector<std::uint32_t> sums_;
  std::vector<std::uint8_t> written_;  // a byte per block, so that threads do not share a word
  std::shared_ptr<Mapping> mapping_;
  Backing backing_ = Backing::medium;
  unsigned open_maps_ = 0;
  /// Why the checksums may not match the bytes; empty while they do.
  std::string_view spoiled_by_;
  bool finished_ = false;
};

}  // namespace pmgpu::detail
