#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>

#include <pmgpu/edit.hpp>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/edit_memory.hpp"

namespace pmgpu::detail {

/// The one open edit of an array in a process, which its maps, reads and batches share. Any thread
/// may call it. Extents count from the array's start.
class ArrayEdit {
 public:
  /// Makes room for a copy of so many bytes.
  using Allocate = std::function<std::shared_ptr<Mapping>(std::uint64_t bytes)>;
  using Attach = std::function<void(const std::shared_ptr<EditMemory>&)>;

  ArrayEdit(StoredArray array, Extent blocks, ArrayUses::Token change)
      : array_(std::move(array)), blocks_(blocks), change_(std::move(change)) {}

  [[nodiscard]] Store& store() const { return *array_.store(); }
  /// As it was before the edit, led by its fastest durable copy.
  [[nodiscard]] const StoredArray& array() const { return array_; }
  [[nodiscard]] Extent blocks() const { return blocks_; }

  /// Passes the edit's memory to `attach`. It is made the first time, and kept unless that throws.
  /// Throws Errc::path_unavailable if it has another backing.
  void open_memory(Backing backing, const Allocate& allocate, const Attach& attach);
  /// Where its memory is the medium, it goes on in another writable mapping of the same blocks,
  /// whose pages are faulted in already. Nobody may cut that off afterwards.
  void adopt_mapping(const std::shared_ptr<Mapping>& mapping);
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  /// As EditMemory::write_back, on all threads. It does nothing once the edit is sealed.
  std::uint64_t write_back(Extent part);
  /// Makes what was written back durable.
  void sync() const { store().sync(array_.record().devices()); }
  /// Brings the medium up to date with a copy, since reads go to the medium.
  void show_to_reads(std::span<const Extent> parts);
  /// Applies what falls in its memory, and has `elsewhere` apply all but the blocks that it is
  /// given.
  void apply(const Patches& patches, const std::function<void(Extent done)>& elsewhere);

 private:
  friend class EditHold;
  enum class Stage : std::uint8_t { open, sealed, abandoned };

  void require_not_abandoned() const;
  /// No store gets through it from now on.
  void stop(Stage stage);
  void end();
  /// Seals what the medium has, if there is a writer.
  void abandon(const std::optional<Writer>& writer) noexcept;

  const StoredArray array_;
  const Extent blocks_;
  std::atomic<bool> touched_{false};
  bool unverified_ = false;  // its blocks may have held damage when it opened

  std::mutex holds_mutex_;  // guards these four
  unsigned holds_ = 0;
  bool spoiled_ = false;  // a hold ended without closing, so the array may be out of order
  ArrayUses::Token change_;
  std::vector<Reservation> room_to_seal_;

  std::shared_mutex mutex_;  // guards the rest; shared while bytes move
  Stage stage_ = Stage::open;
  std::shared_ptr<EditMemory> memory_;
};

/// One handle's share in an edit. The last to end seals the array, and marks it unless all were
/// closed.
class EditHold {
 public:
  /// Opens the array's edit, or joins it.
  EditHold(const std::shared_ptr<Store>& store, std::string_view name, const EditOptions& options);
  EditHold(const EditHold&) = delete;
  EditHold& operator=(const EditHold&) = delete;
  ~EditHold();

  [[nodiscard]] const std::shared_ptr<ArrayEdit>& edit() const { return edit_; }
  [[nodiscard]] bool interrupted() const;
  /// The bytes of the array that `count` of `type` take, from `first` on, counted from the start of
  /// this hold's range. Throws unless they lie in it.
  [[nodiscard]] Extent part(const ElementType& type, std::uint64_t first,
                            std::optional<std::uint64_t> count) const;

  /// No store of this hold's is in flight. Call one of the two, once.
  void close();
  /// For a hold that was of no use: if nothing was changed, the array is as it was.
  void cancel() noexcept;

 private:
  bool join(const std::shared_ptr<ArrayEdit>& open);
  void release(const std::function<void(const Writer&)>& finish);

  std::shared_ptr<ArrayEdit> edit_;
  Extent range_;
  bool held_ = true;
};

}  // namespace pmgpu::detail
