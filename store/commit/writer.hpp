#pragma once

// The one way from a commit to the next. docs/durability.md has the order of its writes.

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <pmgpu/namespace.hpp>

#include "base/threads/owned_mutex.hpp"
#include "store/commit/device_writer.hpp"
#include "store/devices/assembly.hpp"
#include "store/format/catalog_edit.hpp"
#include "store/snapshots/block_saver.hpp"
#include "store/space/shared_blocks.hpp"

namespace pmgpu::detail {

/// What a device's superblock says of its space.
struct DeviceSizes {
  std::uint32_t format_version = 0;
  std::uint64_t size = 0;
  std::uint64_t max_size = 0;
  std::uint64_t metadata_bytes = 0;
  bool lacks_objects = false;

  static DeviceSizes of(const Superblock& superblock) {
    return {superblock.version, superblock.size, superblock.max_size,
            kHeaderBytes + (2 * superblock.catalog_extent(0).bytes), superblock.lacks_objects != 0};
  }
};

/// The commit that a handle sees. Any thread may look at it, and only a Writer reaches the rest.
class CommitState {
 public:
  struct Seen {
    std::shared_ptr<const Catalog> catalog = std::make_shared<const Catalog>();
    /// That of the catalog, unless the handle shows a snapshot.
    std::uint64_t generation = 0;
    /// Of the devices that were present.
    std::array<DeviceSizes, kMostDevices> sizes{};
  };

  explicit CommitState(DeviceSet& devices)
      : devices_(devices), retired_(devices.locks()), saver_(devices) {}

  /// For a writer, on opening. Free space is whatever the stored state leaves unclaimed.
  void claim(Assembly& stored);
  /// Takes the newest commit, on opening.
  void adopt(const Assembly& stored);
  /// For a reader that has no handle yet.
  void show(const Catalog& snapshot) { seen_.catalog = std::make_shared<const Catalog>(snapshot); }

  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;
  [[nodiscard]] Seen seen() const;
  /// What a device holds now.
  [[nodiscard]] StoredState reread(unsigned device) const;

 private:
  friend class Writer;
  friend class TransactionLock;

  /// Null on a device that is not present.
  [[nodiscard]] Reservation claim(Extent extent, std::string_view owner);
  void claim_arrays(Catalog& catalog);

  DeviceSet& devices_;
  OwnedMutex writing_;  // guards these
  RetiredSpace retired_;
  std::map<unsigned, DeviceWriter> writers_;  // of the devices that are present
  std::uint64_t next_array_id_ = 1;
  SharedBlocks shared_blocks_;
  BlockSaver saver_;
  bool has_left_stamp_ = false;

  std::atomic<bool> transaction_open_{false};
  mutable std::mutex publishing_;  // held while a commit writes the superblocks
  mutable std::mutex mutex_;       // the rest changes under both this and writing_
  Seen seen_;
};

/// The right to commit and to take space. While it lives the catalog changes only on its thread,
/// which may hold several.
class Writer {
 public:
  /// Throws as Store::require_writable() does.
  explicit Writer(Store& store);
  /// Empty while another thread has one.
  [[nodiscard]] static std::optional<Writer> if_free(Store& store);
  [[nodiscard]] static bool is_on_this_thread(Store& store);

  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }

  /// Everything that `edit` names has been written or flushed.
  void commit(CatalogEdit edit) const { commit(std::move(edit), {}); }
  /// Stores the catalog anew on that device, from memory.
  void rewrite_catalog(unsigned device) const { commit({}, {.new_logs = DeviceMask::of(device)}); }
  /// Commits if there are saved blocks that no snapshot needs any more, as any commit would.
  void drop_unneeded_blocks() const;
  /// Commits the current format, if it has an older one and there is room.
  void upgrade() const;

  /// Makes both superblocks and both catalog copies of a device hold `stored`, durably.
  void heal(unsigned device, const StoredState& stored) const;
  /// The same for all devices, on opening. Those that are behind `newest` catch up with it.
  void heal_all(const StoredState& newest) const;
  /// Commits that durable devices are absent, unless that is known or there is no room. One of them
  /// may have a commit that was cut short, which would still count once its space had been reused.
  void record_absences() const;
  /// Commits `edit`, whose table has the device under a number that this handle has not known.
  /// The device gets the commit first, so no other names it before it is ready.
  void commit_with_new_device(CatalogEdit edit, unsigned device, FoundDevice found) const;
  /// Commits `edit`, whose table lacks the device, and stops using that.
  void commit_without_device(CatalogEdit edit, unsigned device) const;

  /// Gives `array` a new id, and space unless it has reservations. Returns the offset from which
  /// its device holds only zeros.
  std::uint64_t place(ArrayRecord& array, DeviceMask preferred = {}) const;
  [[nodiscard]] std::uint64_t new_array_id() const { return state_.next_array_id_++; }
  /// On the fastest durable device with room, of those that are `preferred` first.
  [[nodiscard]] Allocation take(std::uint64_t bytes, DeviceMask preferred = {},
                                DeviceMask barred = {}) const;
  /// On that device, which is present, or not at all.
  [[nodiscard]] Allocation take_on(unsigned device, std::uint64_t bytes) const;
  /// While the result lives, no space is taken in these extents. It must not outlive this.
  [[nodiscard]] std::shared_ptr<const void> avoid(std::vector<Extent> extents) const;
  [[nodiscard]] const SharedBlocks& shared_blocks() const { return state_.shared_blocks_; }

  /// Whether a reader or view of another handle keeps some of `extent` that the catalog does not
  /// show, or has a view of it.
  [[nodiscard]] bool is_held(Extent extent) const;
  /// The same for the array's place on that device, or whether a reader has the array itself.
  [[nodiscard]] bool is_read(const ArrayKey& key, unsigned device) const;
  /// Without growing, or up to its maximum size.
  [[nodiscard]] std::uint64_t free_bytes(unsigned device) const;
  /// Whether the catalog, or a handle of this store, has space there.
  [[nodiscard]] bool holds_arrays(unsigned device) const;

  // Space for moving an array, on the device of the offset. Each is null if there is none.
  /// The first fit that ends by `limit`.
  [[nodiscard]] Reservation space_below(std::uint64_t limit, std::uint64_t bytes) const;
  /// The first fit from `lowest` on, for which a file grows.
  [[nodiscard]] Reservation space_above(std::uint64_t lowest, std::uint64_t bytes) const;
  /// All the usable space right before `offset`.
  [[nodiscard]] Reservation gap_before(std::uint64_t offset) const;
  /// Frees the space that an array has slid out of.
  void free_behind(const ArrayRecord& array) const;

  // These are of one device.
  /// Commits if the catalog has more room than it needs.
  void shrink_catalog(unsigned device) const;
  /// Commits until the catalog has the lowest place, and returns the place for its next log.
  [[nodiscard]] CatalogSpace lower_catalog(unsigned device) const;
  /// What it would need with no gaps, and with room for the next commit.
  [[nodiscard]] std::uint64_t packed_size(unsigned device) const;
  /// What it needs for the space that is taken now.
  [[nodiscard]] std::uint64_t size_needed(unsigned device) const;
  [[nodiscard]] std::uint64_t size(unsigned device) const { return on(device).superblock().size; }
  /// Commits `size`, or size_needed() if that is more, fits a file to that, and returns it.
  [[nodiscard]] std::uint64_t resize(unsigned device, std::uint64_t size) const;
  /// Backs all of `size` with real space, ahead of resize().
  void grow(unsigned device, std::uint64_t size) const;

  /// Gives back what files have grown by for space that no commit names.
  void trim() const;

 private:
  struct Order {
    DeviceMask new_logs;
    /// It gets its superblocks before the others do.
    DeviceMask first;
  };
  using Nexts = std::vector<DeviceWriter::Next>;

  [[nodiscard]] DeviceWriter& on(unsigned device) const { return state_.writers_.at(device); }
  void commit(CatalogEdit edit, Order order) const;
  /// What `table` must say once the commit after `last` has gone to the devices that are present.
  [[nodiscard]] DeviceTable brought_up_to_date(DeviceTable table, const Catalog& last) const;
  [[nodiscard]] Nexts write_logs(const Catalog& last, Delta& delta, DeviceMask anew) const;
  [[nodiscard]] Nexts try_to_write_logs(const Catalog& last, const Delta& delta,
                                        DeviceMask anew) const;
  enum class IsLast : bool { no, yes };  // no other device is still to get the commit
  void write_superblocks(Nexts& nexts, DeviceMask devices, IsLast is_last) const;
  void write_superblock(unsigned device, std::size_t copy, const Page& page) const;
  /// Commits no change. It may fail for want of room, which a later commit that removes needs less
  /// of.
  void commit_if_there_is_room() const;
  /// Gives a device the commit that the others have.
  void catch_up(unsigned device) const;
  /// Of a commit that is in all superblocks.
  void learn(const std::shared_ptr<const Catalog>& catalog, Delta& delta) const;
  void adopt(Nexts nexts, std::shared_ptr<const Catalog> catalog) const;

  std::shared_ptr<Store> store_;
  CommitState& state_;
  std::unique_lock<OwnedMutex> lock_;
};

/// The right to have a transaction open. One exists at a time. It borrows its store.
class TransactionLock {
 public:
  explicit TransactionLock(Store& store);
  TransactionLock(const TransactionLock&) = delete;
  TransactionLock& operator=(const TransactionLock&) = delete;
  ~TransactionLock();

 private:
  Store& store_;
};

}  // namespace pmgpu::detail
