#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "store/in_place/patches.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// What a writable map addresses: the medium itself, or a copy that is written back.
enum class Backing : std::uint8_t { medium, copy };

/// Whole blocks of a committed array in memory that may be stored to. Any thread may call it, also
/// one that a kernel waits for. Extents count from the array's start.
class EditMemory {
 public:
  // What is written back goes to all copies of `array`.
  /// `mapping` is the leading copy's own, of `blocks`.
  static std::shared_ptr<EditMemory> on_medium(const std::shared_ptr<Store>& store,
                                               const ArrayRecord& array, Extent blocks,
                                               const std::shared_ptr<Mapping>& mapping);
  /// Fills `mapping`, which has the size of `blocks`, from the medium.
  static std::shared_ptr<EditMemory> as_copy(std::shared_ptr<Store> store, const ArrayRecord& array,
                                             Extent blocks, std::shared_ptr<Mapping> mapping);

  EditMemory(std::shared_ptr<Store> store, const ArrayRecord& array, Extent blocks,
             std::shared_ptr<Mapping> mapping)
      : store_(std::move(store)),
        data_offset_(array.data_offset),
        devices_(array.devices()),
        blocks_(blocks),
        mapping_(std::move(mapping)) {}
  EditMemory(const EditMemory&) = delete;
  EditMemory& operator=(const EditMemory&) = delete;
  virtual ~EditMemory() = default;

  [[nodiscard]] virtual Backing backing() const = 0;
  /// Whether it writes back whole blocks, and not only flushes lines.
  [[nodiscard]] virtual bool writes_blocks() const = 0;
  [[nodiscard]] Extent blocks() const { return blocks_; }
  [[nodiscard]] const std::shared_ptr<Mapping>& mapping() const { return mapping_; }
  [[nodiscard]] std::byte* at(std::uint64_t offset) const {
    return mapping_->bytes().data() + (offset - blocks_.offset);
  }

  /// Hands what `parts` hold by now to the medium, so that the next sync() makes it durable.
  /// They come in any order and may overlap. Returns the bytes that were written or flushed. A
  /// failure is the store's, for good.
  std::uint64_t write_back(std::span<const Extent> parts);
  void sync() const { store_->sync(devices_); }
  /// Stores what falls in blocks(), on all threads, and writes it back.
  void apply(const Patches& patches);

 protected:
  virtual std::uint64_t hand_over(std::span<const Extent> parts) = 0;
  [[nodiscard]] Store& store() const { return *store_; }
  [[nodiscard]] Medium& medium() const { return store_->medium_at(data_offset_); }
  [[nodiscard]] std::uint64_t data_offset() const { return data_offset_; }

 private:
  std::shared_ptr<Store> store_;
  std::uint64_t data_offset_;
  DeviceMask devices_;
  Extent blocks_;
  std::shared_ptr<Mapping> mapping_;
};

}  // namespace pmgpu::detail
