#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pmgpu/error.hpp>
#include <pmgpu/medium.hpp>

#include "base/medium/bulk_io.hpp"
#include "base/medium/health.hpp"
#include "base/os/mapping.hpp"
#include "base/os/range_locks.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

class Disk;

/// What a store does to a mapping that no longer writes to the medium.
enum class OnStore : std::uint8_t {
  fault,
  /// It lands in a copy of its page, where the medium and the system allow one.
  copy,
  /// It lands in a copy of the whole mapping, which is made at once.
  whole_copy,
};

/// From the fastest down. A drive that does not tell what it is counts as `drive`.
enum class Speed : std::uint8_t { memory, devdax, fsdax, nvme, drive, rotating };

/// The bytes under a namespace, or under one of its devices. Any thread may call it.
///
/// Any part of a write may become durable at any time, in any order. All of it is durable once a
/// later sync() returns, and so are a new size and mapped stores that were passed to flush().
class Medium {
 public:
  Medium() = default;
  Medium(const Medium&) = delete;
  Medium& operator=(const Medium&) = delete;
  virtual ~Medium() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual MediumKind kind() const = 0;
  [[nodiscard]] virtual Durability durability() = 0;
  [[nodiscard]] virtual Speed speed();
  [[nodiscard]] virtual const RangeLocks& locks() const = 0;
  /// Shared locks that count as someone else's, and may outlive the medium.
  [[nodiscard]] virtual std::unique_ptr<RangeLocks> open_more_locks() const = 0;
  /// Throws Errc::busy while a program that takes no locks has it open.
  virtual void require_no_other_user() const {}

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// A namespace's size is a multiple of this.
  [[nodiscard]] virtual std::uint64_t size_unit() const = 0;
  [[nodiscard]] bool resizable() const {
    return kind() != MediumKind::devdax && kind() != MediumKind::block;
  }
  [[nodiscard]] bool is_on_disk() const {
    return kind() == MediumKind::file || kind() == MediumKind::block;
  }
  /// New bytes are zero and backed by real space. Mappings of the bytes that stay remain valid.
  virtual void resize(std::uint64_t size) = 0;
  /// Makes an empty file end with `page`. Where it can, it grows and writes in one step, so that no
  /// kill leaves only zeros.
  virtual void start_with(std::uint64_t offset, std::span<const std::byte> page);
  /// Gives `extent` blocks of its own, which a sparse copy of a file or one made by reflink lacks,
  /// so that no store can fail.
  virtual void reserve(Extent extent) = 0;

  virtual void read(std::uint64_t offset, std::span<std::byte> out) = 0;
  virtual void write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void flush(Extent extent) = 0;
  /// The same for `parts` of `mapping`, which map() gave for the extent at `offset`. It runs on
  /// this thread alone and faults no page in.
  virtual void flush_mapped(const Mapping& mapping, std::uint64_t offset,
                            std::span<const Extent> parts);
  /// False where a mapped store that others can see is as durable as it gets: eADR, plain memory.
  [[nodiscard]] virtual bool stores_need_flush() { return true; }
  virtual void sync() = 0;
  /// After a sync, so that reads of `extent` show what is durable: the page cache keeps the bytes
  /// of a write that failed. Pages that a reader has mapped cannot go, and are written again. It is
  /// then true, and the caller syncs.
  [[nodiscard]] virtual bool drop_cache(Extent /*extent*/) { return false; }

  /// For array data, which a disk moves past the page cache. Both throw IoError.
  virtual IoTally read_bulk(std::span<const IoPiece> pieces);
  virtual IoTally write_bulk(std::span<const IoPiece> pieces);
  /// As read(), but from the drive even where the page cache could hide its damage.
  virtual void read_uncached(std::uint64_t offset, std::span<std::byte> out) { read(offset, out); }
  /// A hint that read() will soon be asked for `extent`.
  virtual void expect_read(Extent /*extent*/) {}
  /// Null unless the medium is on a disk.
  [[nodiscard]] virtual Disk* disk() { return nullptr; }

  /// `extent` is not empty and starts on a block. A medium on a disk maps for reading only.
  [[nodiscard]] virtual std::shared_ptr<Mapping> map(Extent extent, Mode mode) = 0;
  /// A writable mapping for the CPU alone, which may share its pages, and their faults, with
  /// others.
  [[nodiscard]] virtual std::shared_ptr<Mapping> view(Extent extent) {
    return map(extent, Mode::write);
  }

  using FillPart = std::function<void(Extent part, std::span<std::byte> memory)>;
  /// For reading, with memory of its own in place of `parts`, which are ascending runs and may have
  /// bad blocks. `fill` gives their bytes, and is asked for more where the medium needs that.
  [[nodiscard]] virtual std::shared_ptr<Mapping> map_around(Extent extent,
                                                            const std::vector<Extent>& parts,
                                                            OnStore on_store, const FillPart& fill);

  /// From now on no store through `mapping`, which map() gave for `extent`, reaches the medium. It
  /// keeps its address.
  virtual void cut_off(const Mapping& mapping, Extent extent, OnStore on_store) = 0;
  /// As cut_off() with OnStore::copy, but false where a store would fault.
  [[nodiscard]] virtual bool make_private(const Mapping& /*mapping*/, Extent /*extent*/) {
    return false;
  }

  /// Looked up anew. Reading or mapping one throws IoError, and writing all of one replaces it.
  [[nodiscard]] virtual BadBlocks bad_blocks() { return {}; }
  /// Empty where the hardware keeps no such count.
  [[nodiscard]] virtual std::optional<ShutdownCount> shutdown_count() { return std::nullopt; }
  /// Drains the memory controller's queues, so that `extent` survives even an unsafe shutdown.
  virtual void deep_flush(Extent /*extent*/) {}
};

/// Throws the IoError that a read would.
void require_no_bad_block(const Medium& medium, const BadBlocks& bad, Extent extent);

/// A few blocks go through the page cache, which then still has them for the next change.
void write_few_or_many(Medium& medium, std::span<const IoPiece> pieces);

/// For what has a second copy: false where the read fails.
[[nodiscard]] inline bool try_read(Medium& medium, std::uint64_t offset, std::span<std::byte> out,
                                   decltype(&Medium::read) read = &Medium::read) {
  try {
    (medium.*read)(offset, out);
    return true;
  } catch (const Error& error) {
    if (error.code() == Errc::device_missing) throw;
    return false;
  }
}

}  // namespace pmgpu::detail
