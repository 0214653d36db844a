#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "base/fence.hpp"
#include "store/catalog.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

class ChecksumCache;

/// Reads one committed version of an array. Offsets count from the array's start.
class StoredArray {
 public:
  StoredArray(std::shared_ptr<Store> store, std::string name, ArrayRecord record)
      : store_(std::move(store)), name_(std::move(name)), record_(std::move(record)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayRecord& record() const { return record_; }
  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }
  [[nodiscard]] Medium& medium() const { return store_->medium(); }

  /// `part` widened to whole blocks, but not past the array's end.
  [[nodiscard]] Extent blocks_around(Extent part) const;

  /// The same array as the writer has it now. Null if that is this one, as it always is for a
  /// reader.
  [[nodiscard]] std::shared_ptr<const StoredArray> newer() const;
  /// This array for scattered reads: verify() keeps the checksums that it has read, within
  /// `budget`.
  [[nodiscard]] std::shared_ptr<const StoredArray> caching_checksums(const Budget& budget) const;
  /// Every read of `parts` from the medium goes through here, with its verification. It throws
  /// Errc::changed, whatever `read_and_verify` found, if the array was changed in place before.
  void reading(std::span<const Extent> parts, Verify verify,
               const std::function<void()>& read_and_verify) const;
  /// Holds off changes in place, but for those of the edit that is open now.
  [[nodiscard]] ArrayUses::MapUse use_for_map() const {
    static_cast<void>(medium());  // it throws in a forked child
    return store_->uses().begin_map(name_, record_.id);
  }
  /// Throws if it is half moved, or the redo log has not been, or can never be, applied in full.
  void require_whole(Verify verify) const;

  /// Any range, on all threads.
  void read(std::uint64_t offset, std::span<std::byte> out, Verify verify) const;
  /// `blocks` comes from blocks_around(). The mapping is good while this object lives.
  [[nodiscard]] std::shared_ptr<Mapping> map(Extent blocks) const;

  /// Whole blocks as the medium has them, unverified.
  struct Share {
    Extent own;  ///< the array's bytes among them
    std::span<std::byte> blocks;
    std::span<const std::uint32_t> sums;
  };
  /// Reads and sums `blocks`, past the page cache, and passes them on in shares, on all threads.
  void scan(Extent blocks, const std::function<void(const Share&)>& use) const;

  /// Fetches the checksums of a long part early. They would otherwise queue behind its data at the
  /// drive, with every reader waiting for them.
  void expect_to_verify(Extent part) const;
  /// Throws Errc::damaged unless `found` are the stored checksums of `blocks`, where they are
  /// sealed.
  void verify(Extent blocks, std::span<const std::uint32_t> found) const;
  [[noreturn]] void fail_checksum(std::uint64_t offset) const;
  [[noreturn]] void fail_table(std::uint64_t offset) const;

 private:
  void require_unchanged() const;
  void verify_from_cache(Extent sealed, std::span<const std::uint32_t> found) const;
  void read_piece(std::uint64_t offset, std::span<std::byte> out, Verify verify) const;

  std::shared_ptr<Store> store_;
  std::string name_;
  ArrayRecord record_;
  std::shared_ptr<ChecksumCache> checksums_;
};

/// What a read, map or transfer that starts now should see.
std::shared_ptr<const StoredArray> current_version(const Array& array);

struct StoredObject {
  std::shared_ptr<Store> store;
  std::string name;
  std::shared_ptr<const ObjectRecord> record;
};

/// Runs `call`, and puts the array's name and a place in it before a failure that lacks them: the
/// place that an IoError gives, or else `offset`.
void naming_place(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                  const std::function<void()>& call);
/// The same for a fence. It borrows `name` and `array`.
Fence naming_failure(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                     Fence fence);

/// The bytes of `count` elements from `first` on, or of all from `first` on if there is no count.
/// Throws if `type` may not view the array or the range is not inside it.
Extent element_range(const std::string& name, const ArrayRecord& array, const ElementType& type,
                     std::uint64_t first, std::optional<std::uint64_t> count);

/// Of each part along the first dimension. Throws unless those hold whole elements of `type`.
std::uint64_t row_bytes(const std::string& name, const ArrayRecord& array, const ElementType& type);

}  // namespace pmgpu::detail
