#include "store/commit/device_writer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/catalog_log.hpp"
#include "store/format/log_blocks.hpp"

namespace pmgpu::detail {

DeviceWriter::DeviceWriter(DeviceSet& devices, unsigned number, const Superblock& last,
                           RetiredSpace& retired)
    : devices_(devices),
      number_(number),
      allocator_(devices.medium(number), number, last.size, last.max_size, devices.locks(),
                 retired),
      superblock_(last),
      size_(last.size),
      max_size_(last.max_size) {}

bool DeviceWriter::claim_log() {
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const Extent own = superblock_.catalog_extent(copy);
    log_space_[copy] = allocator_.claim({start_of_device(number_) + own.offset, own.bytes});
  }
  return log_space_[0] && log_space_[1];
}

// The fastest device is meant to fill up, and the catalog goes on growing after that.
std::uint64_t DeviceWriter::headroom() const {
  if (devices_.known().count() == 1 || devices_.volatiles().has(number_)) return 0;
  return round_down(std::min(std::max(size_, max_size_) / 128, 64_MiB), kBlockBytes);
}

void DeviceWriter::keep_room_for_next_log() {
  if (room_for_next_log_[0] && headroom() <= 2 * headroom_asked_) return;
  room_for_next_log_ = {};
  headroom_asked_ = headroom();
  for (std::uint64_t bytes = headroom_asked_; !room_for_next_log_[0]; bytes /= 2) {
    try {
      room_for_next_log_ = catalog_space(std::max(bytes, catalog_capacity()));
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || bytes <= catalog_capacity()) throw;
    }
  }
}

Allocation DeviceWriter::take(std::uint64_t bytes) {
  keep_room_for_next_log();
  try {
    return allocator_.allocate(bytes);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
  }
  // That room may lie in the only hole that fits.
  const std::uint64_t room = std::exchange(room_for_next_log_, {})[0]->bytes;
  Allocation space = allocator_.allocate(bytes);
  room_for_next_log_ = catalog_space(room);
  return space;
}

CatalogSpace DeviceWriter::catalog_space(std::uint64_t capacity) {
  return {allocator_.allocate(capacity).reservation, allocator_.allocate(capacity).reservation};
}

bool DeviceWriter::holds_arrays() const {
  std::uint64_t own = 0;
  for (const CatalogSpace* const space : {&log_space_, &room_for_next_log_}) {
    for (const Reservation& copy : *space) own += copy ? copy->bytes : 0;
  }
  return allocator_.bytes_in_use() > own;
}

void DeviceWriter::set_sizes(std::uint64_t size, std::uint64_t max_size) {
  size_ = size;
  max_size_ = max_size;
}

// A full medium must still take a commit that only removes, whose log fits the last one's capacity.
// The last one's space then serves the log after it; a larger log proves that there is other room.
CatalogSpace DeviceWriter::space_for_log(std::uint64_t log_bytes, std::uint64_t least) {
  if (log_bytes > kLargestCatalog) {
    fail(Errc::invalid_argument, "the names and attributes in {} would pass the limit of {}",
         quote(devices_.name()), format_size(kLargestCatalog));
  }
  room_for_next_log_ = {};
  const auto with_capacity = [&](std::uint64_t capacity) {
    CatalogSpace space = catalog_space(capacity);
    if (capacity > catalog_capacity()) {
      room_for_next_log_ = catalog_space(capacity);
      headroom_asked_ = 0;
    }
    return space;
  };
  const std::uint64_t ample = capacity_for_log(log_bytes);
  least = std::max({least, log_block_bytes(log_bytes), kBlockBytes});
  try {
    return with_capacity(ample);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || least >= ample) throw;
  }
  return with_capacity(least);
}

Superblock DeviceWriter::describe(const Catalog& catalog) const {
  Superblock next = superblock_;
  next.generation = catalog.generation;
  next.max_size = max_size_;
  if (!catalog.slabs().empty()) next.reader_features |= kSlabsFeature;
  if (!catalog.devices) return next;
  const DeviceRecord& record = catalog.devices->at(number_);
  next.reader_features |= kDevicesFeature;
  next.device = static_cast<std::uint16_t>(number_);
  next.members = members_of(*catalog.devices);
  next.device_id = record.id;
  next.stamp = catalog.stamp_of(catalog.generation);
  next.parent_stamp = catalog.stamp_of(catalog.generation - 1);
  next.is_on_all = 0;
  next.boot_id = record.is_volatile ? id_of_this_boot() : 0;
  return next;
}

bool DeviceWriter::add_to_log(LogEntries& entries, Superblock& superblock) const {
  if (superblock.lacks_objects != 0 ||
      !log_has_room(superblock, entries.changes().size() + entries.room_for_absence()))
    return false;
  try {
    append_to_log(devices_.own(number_), entries.changes(), superblock);
  } catch (const Error&) {
    return false;  // one block that takes no write must not stop every commit
  }
  return true;
}

DeviceWriter::Next DeviceWriter::write_log(LogEntries& entries, Log log) {
  Next next{this, describe(entries.catalog()), log_space_};
  if (log != Log::goes_on || !add_to_log(entries, next.superblock)) {
    const bool is_whole = log != Log::lacks_objects;
    const auto few =
        is_whole ? std::vector<std::byte>() : encode_without_objects(entries.catalog());
    const std::span<const std::byte> bytes = is_whole ? entries.whole() : few;
    next.space =
        space_for_log(bytes.size() + entries.room_for_absence(), is_whole ? catalog_capacity() : 0);
    begin_log_at({offset_in_device(next.space[0]->offset), offset_in_device(next.space[1]->offset)},
                 next.space[0]->bytes, next.superblock);
    next.superblock.lacks_objects = is_whole ? 0 : 1;
    append_to_log(devices_.own(number_), bytes, next.superblock);
  }
  next.superblock.size = next_size();
  return next;
}

void DeviceWriter::adopt(Next next) {
  superblock_ = next.superblock;
  size_ = superblock_.size;
  log_space_ = std::move(next.space);
  allocator_.set_max_size(max_size_);
}

}  // namespace pmgpu::detail
