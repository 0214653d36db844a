#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "base/threads/fence.hpp"
#include "store/format/catalog.hpp"
#include "store/sharing/array_versions.hpp"
#include "store/sharing/read_gate.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

class ChecksumCache;

/// Reads one committed version of an array. Offsets count from the array's start.
class StoredArray {
 public:
  /// With a slide in `record` it reads from both places, and with a `log` through that.
  StoredArray(std::shared_ptr<Store> store, std::string name, ArrayRecord record,
              std::shared_ptr<const PendingLog> log = nullptr);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayRecord& record() const { return record_; }
  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }
  /// What it is read from. It throws in a forked child.
  [[nodiscard]] Medium& medium() const;

  /// `part` widened to whole blocks, but not past the array's end.
  [[nodiscard]] Extent blocks_around(Extent part) const;

  /// For handles of plain arrays, which change in place. Others stay in the state that they have.
  void follow_changes() { follows_changes_ = true; }
  [[nodiscard]] bool follows_changes() const { return follows_changes_; }
  /// Keeps `hold`, under which this state stays the newest.
  void stay_while(ReadHold hold) {
    follows_changes_ = false;
    hold_ = std::move(hold);
  }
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
  /// Throws if it may hold half of a batch, and no log is at hand to complete that.
  void require_whole(Verify verify) const;
  /// The same, and also while it is half moved.
  void require_changeable(Verify verify) const;
  /// Whether the medium has its bytes as they are read, so that they can be mapped or sent by p2p.
  [[nodiscard]] bool is_in_place() const { return view_ == nullptr; }
  /// Throws Errc::path_unavailable if not.
  void require_in_place() const;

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
  std::shared_ptr<Medium> view_;
  std::shared_ptr<ChecksumCache> checksums_;
  bool follows_changes_ = false;
  ReadHold hold_;
};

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
