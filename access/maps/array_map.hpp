#pragma once

#include <cstddef>
#include <memory>

#include <pmgpu/path.hpp>

#include "access/maps/attaching.hpp"
#include "access/processor/processor.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"
#include "store/in_place/array_edit.hpp"

namespace pmgpu::detail {

/// Whether a map's registration, and the trust in its blocks, may pass from one call to the next.
enum class Reuse : bool { no, yes };

struct AttachedEdit {
  std::shared_ptr<EditMemory> memory;
  Address address;  ///< of the memory's first block

  [[nodiscard]] std::byte* at(std::uint64_t offset) const {
    return address.get() + (offset - memory->blocks().offset);
  }
};

/// The edit's own memory, by exactly this path; see choose_path() for what it throws.
AttachedEdit attach_edit(Processor& processor, ArrayEdit& edit, Path path);

/// Part of a committed array at one address, verified if the processor's options ask for it.
class ReadMap {
 public:
  /// By exactly this path; see choose_path() for what it throws.
  ReadMap(Processor& processor, std::shared_ptr<const StoredArray> array, Extent part, Path path,
          Holder holder = Holder::reader, Reuse reuse = Reuse::no);

  /// Null for an empty part.
  [[nodiscard]] const std::byte* data() const { return data_; }
  /// The same, good for as long as it is held. It keeps neither the array's space nor its contents.
  [[nodiscard]] Address memory() const {
    return {const_cast<std::byte*>(data_), [charge = charge_, address = address_](std::byte*) {}};
  }

 private:
  void attach(Processor& processor, Extent blocks, Path path, Holder holder);
  void attach_with_cache(Processor& processor, Extent blocks, Path path, Holder holder);
  void join(Processor& processor, ArrayEdit& edit, Extent part, Path path);

  std::shared_ptr<const StoredArray> array_;  // keeps the space from being reused
  ArrayUses::Token use_;
  Budget::Charge charge_;
  std::shared_ptr<const ContextCache::Item> kept_;
  Address address_;
  const std::byte* data_ = nullptr;
};

/// All of a new array at one address. Destroying it before close() bars the array's commit.
class WriteMap {
 public:
  WriteMap(std::shared_ptr<Processor> processor, std::shared_ptr<DraftArray> array, Path path);
  WriteMap(const WriteMap&) = delete;
  WriteMap& operator=(const WriteMap&) = delete;
  ~WriteMap();

  [[nodiscard]] std::byte* data() const { return address_.get(); }
  /// The caller has waited for every store. Call it once.
  void close();

 private:
  std::shared_ptr<Processor> processor_;
  std::shared_ptr<DraftArray> array_;
  Path path_;
  Budget::Charge charge_;
  std::shared_ptr<Mapping> mapping_;  // null unless the draft counts this map as open
  Address address_;
};

}  // namespace pmgpu::detail
