#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "base/threads/fence.hpp"
#include "store/format/checksum_table.hpp"
#include "store/sharing/array_versions.hpp"
#include "store/sharing/read_gate.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

class ChecksumCache;

/// What the store says of bytes that were read. StoredArray::require() makes an error of it.
struct [[nodiscard]] ReadStatus {
  enum class Kind : std::uint8_t { good, changed, damaged };
  /// What of the array has changed or is damaged.
  enum class Subject : std::uint8_t { data, checksums, place };

  static ReadStatus bad_block(std::uint64_t at) { return {Kind::damaged, Subject::data, at}; }
  static ReadStatus bad_table(std::uint64_t at) { return {Kind::damaged, Subject::checksums, at}; }

  Kind kind = Kind::good;
  Subject subject = Subject::data;
  std::uint64_t offset = 0;  ///< in the array, from which damage keeps it from being verified
};

/// Reads one committed version of an array, from its fastest copy, which leads its record. Its
/// reads mend what damage they can. Offsets count from the array's start.
class StoredArray {
 public:
  /// With a slide in `record` it reads from both places, and with a `log` through that.
  StoredArray(std::shared_ptr<Store> store, std::string name, ArrayRecord record,
              std::shared_ptr<const PendingLog> log = nullptr);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayRecord& record() const { return record_; }
  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }
  /// What it is read from. It throws in a forked child, and if no copy is present.
  [[nodiscard]] Medium& medium() const;
  /// That one's, and the other drives that have a copy and share its reads.
  [[nodiscard]] DeviceMask devices() const;
  /// The same array from a copy on one of `devices`, if one may serve.
  [[nodiscard]] StoredArray preferring(DeviceMask devices) const;
  /// And as if it had no other copy than this one.
  [[nodiscard]] StoredArray only_on(unsigned device) const;
  /// Each that may stand in for this one, alone.
  [[nodiscard]] std::vector<StoredArray> each_copy() const;
  /// And with reads that mend nothing.
  [[nodiscard]] StoredArray as_stored() const;
  /// Whether it has parity, or another copy.
  [[nodiscard]] bool is_redundant() const {
    return record_.has_parity || !record_.replicas.empty();
  }
  /// Whether store/parity/mending.hpp is worth a try after a read has failed so.
  [[nodiscard]] bool may_mend(const Error& error) const;
  /// Whether the checksums of these blocks count, as it is read.
  [[nodiscard]] bool vouches_for(Extent blocks) const;
  /// Where a block of its medium lies, since a snapshot may have it elsewhere.
  [[nodiscard]] std::uint64_t location_of(std::uint64_t offset) const;
  /// From now on its reads say nothing of how much it is wanted.
  void stop_counting_reads() { counts_reads_ = false; }
  [[nodiscard]] ChecksumTable table() const {
    return {medium(), store_->uuid(), grown_ ? *grown_ : record_};
  }

  /// `part` widened to whole blocks, but not past the array's end.
  [[nodiscard]] Extent blocks_around(Extent part) const;

  /// For handles of plain arrays, which change in place. Others stay in the state that they have.
  void follow_changes() {
    follows_changes_ = true;
    hold_ = store_->revisions().follow(record_.id);
  }
  [[nodiscard]] bool follows_changes() const { return follows_changes_; }
  /// Keeps `hold`, under which this state stays the newest.
  void stay_while(ReadHold hold) {
    follows_changes_ = false;
    hold_ = std::move(hold);
  }
  /// From now on it is read as it is in that snapshot, and no change in place reaches it. A small
  /// array, which moves before it changes, needs none.
  void read_from(std::shared_ptr<SnapshotHold> snapshot);
  /// Whether no change in place reaches it. No blocks are saved for a volatile copy.
  [[nodiscard]] bool is_frozen() const { return is_in_snapshot_ && !is_volatile_; }
  /// From now on it has only the rows that `older` has.
  void hide_rows_past(const ArrayRecord& older);
  /// With those that it hides.
  [[nodiscard]] StoredArray with_all_rows() const;
  /// This array for scattered reads: judge() keeps the checksums that it has read, within
  /// `budget`.
  [[nodiscard]] std::shared_ptr<const StoredArray> caching_checksums(const Budget& budget) const;
  /// Holds off changes in place, but for those of the edit that is open now. In a snapshot there
  /// are none.
  [[nodiscard]] ArrayUses::MapUse use_for_map() const {
    store_->require_own_process();
    return is_frozen() ? ArrayUses::MapUse{} : store_->uses().begin_map(name_, record_.id);
  }
  /// Of one in a snapshot, a twin that can be mapped, and holds off changes to the live array.
  /// Throws Errc::path_unavailable if there have been any. It is null for other arrays.
  [[nodiscard]] std::shared_ptr<const StoredArray> mappable_twin() const;
  /// Throws if it may hold half of a batch, and no log is at hand to complete that.
  void require_whole(Verify verify) const;
  /// The same, and also while it is half moved or has no durable copy at hand.
  void require_changeable(Verify verify) const;
  /// Whether the medium has its bytes as they are read, so that they can be mapped or sent by p2p.
  /// A small array is copied for either.
  [[nodiscard]] bool is_in_place() const { return !view_ || record_.is_small() || is_mappable_; }
  /// Throws Errc::path_unavailable if not.
  void require_in_place() const;
  /// Whether no edit, batch or move is under way, so that its revision and its length stand for
  /// the bytes on the medium.
  [[nodiscard]] bool is_settled() const {
    return !view_ && record_.in_place.is_sealed() && record_.in_place.log == LogState::none;
  }
  /// `blocks` comes from blocks_around(). The mapping is good while this object lives.
  [[nodiscard]] std::shared_ptr<Mapping> map(Extent blocks) const;

  /// Gives a sum for each of `blocks` as it was read. The array's last may be short.
  using SumBlocks = std::function<void(Extent blocks, std::span<std::uint32_t> sums)>;
  /// Copies what was read to the host, from so far into the memory that holds it.
  using Download = std::function<void(std::uint64_t at, std::span<std::byte> target)>;
  /// And the other way.
  using Upload = std::function<void(std::uint64_t at, std::span<const std::byte> source)>;
  /// Reads extents of a medium back to back, and sums each whole block unless `sums` is empty.
  using Load = std::function<void(Medium&, std::span<const Extent>, std::span<std::uint32_t> sums)>;

  /// `blocks` start on a block. `sum` is asked only for those that need it.
  ReadStatus judge(Extent blocks, const SumBlocks& sum) const;
  ReadStatus judge(Extent blocks, const std::byte* in_host_memory) const;
  /// It takes `download` if a short last block was summed with its padding.
  ReadStatus judge(Extent blocks, std::span<const std::uint32_t> sums,
                   const Download& download = nullptr) const;
  /// Throws unless it is good. Damage ends the store's trust.
  void require(ReadStatus status) const;
  template <class... Found>
  void verify(Extent blocks, const Found&... found) const {
    require(judge(blocks, found...));
  }
  /// Fetches the checksums of a long part early. They would otherwise queue behind its data at the
  /// drive, with every reader waiting for them.
  void expect_to_verify(Extent part) const;

  /// For the count of reads, of one that does not name its parts to reading().
  void count_read(std::uint64_t bytes) const;
  /// Every read of `parts` goes through here, with its verification, unless the array is paged. It
  /// throws Errc::changed, whatever `read_and_verify` found, if it was changed in place before.
  void reading(std::span<const Extent> parts, Verify verify,
               const std::function<void()>& read_and_verify) const;
  /// Any range, on all threads.
  void read(std::uint64_t offset, std::span<std::byte> out, Verify verify) const;
  /// Runs of whole blocks, into memory that the host may not reach.
  void load(std::span<const Extent> runs, Verify verify, const Load& load, const Download& download,
            const Upload& upload) const;
  /// Whole blocks, past the page cache. Unlike those two, it leaves reading() to the caller.
  IoTally read_blocks(std::vector<IoPiece> pieces, Verify verify) const;

  /// Whole blocks as the medium has them.
  struct Share {
    Extent own;  ///< the array's bytes among them
    std::span<std::byte> blocks;
    std::span<const std::uint32_t> sums;
  };
  /// Reads and sums `blocks`, past the page cache, and passes them on in shares, on all threads.
  void scan(Extent blocks, Verify verify, const std::function<void(const Share&)>& use = {}) const;

 private:
  /// One copy, and its medium.
  struct Source {
    Medium& medium;
    const ArrayRecord& record;
  };

  void choose_copy(DeviceMask preferred);
  /// The same part always comes from the same drive, whose cache may have it.
  [[nodiscard]] Source source_of(std::uint64_t offset) const;
  ReadStatus look_for_change() const;
  /// False if it has met damage that may be mended.
  [[nodiscard]] bool is_read_by(const auto& read_and_verify) const;
  /// The sum of its short last block goes on over the hidden bytes there.
  [[nodiscard]] std::uint32_t add_hidden_bytes(std::uint32_t sum) const;
  void read_piece(std::uint64_t offset, std::span<std::byte> out, Verify verify) const;

  std::shared_ptr<Store> store_;
  std::string name_;
  ArrayRecord record_;
  std::shared_ptr<const PendingLog> log_;
  Medium* medium_ = nullptr;  // null if no copy is present
  std::shared_ptr<Medium> view_;
  std::vector<ArrayRecord> drives_;  // a copy each, if several share the reads
  std::shared_ptr<ChecksumCache> checksums_;
  std::shared_ptr<const ArrayRecord> grown_;  // if it hides rows
  std::shared_ptr<SnapshotHold> snapshot_;
  bool is_in_snapshot_ = false;
  bool is_volatile_ = false;
  bool counts_reads_ = true;
  bool mends_ = true;
  bool is_mappable_ = false;  // in spite of its snapshot
  bool follows_changes_ = false;
  ReadHold hold_;
};

struct StoredObject {
  std::shared_ptr<Store> store;
  std::string name;
  std::shared_ptr<const ObjectRecord> record;
};

/// Throws `error` with the array's name and a place in it, unless it is an ArrayError: the place
/// that an IoError gives, or else `offset`. Call it while `error` is being handled.
[[noreturn]] void fail_at_place(const std::string& name, const ArrayRecord& array,
                                std::uint64_t offset, const Error& error);
/// Runs `call`, and does that to its failure.
template <class Call>
auto naming_place(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                  const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    fail_at_place(name, array, offset, error);
  }
}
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
