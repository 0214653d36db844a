#include "store/arrays/stored_array.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "store/arrays/checksum_cache.hpp"
#include "store/sharing/committed_view.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {

StoredArray::StoredArray(std::shared_ptr<Store> store, std::string name, ArrayRecord record,
                         std::shared_ptr<const PendingLog> log)
    : store_(std::move(store)),
      name_(std::move(name)),
      record_(std::move(record)),
      log_(std::move(log)) {
  choose_copy({});
}

void StoredArray::choose_copy(DeviceMask preferred) {
  const DeviceSet& all = store_->known_devices();
  medium_ = record_.devices() ? nullptr : &all.medium_at(0);
  view_.reset();
  drives_.clear();
  DeviceMask usable = record_.devices() & all.present();
  if (!usable) return;
  // An edit's stores go to the fastest durable copy first.
  const bool is_edited = record_.in_place.unsealed.bytes > 0;
  if ((is_edited || snapshot_) && usable - all.volatiles()) usable -= all.volatiles();
  if (!is_edited && usable & preferred) usable = usable & preferred;
  const unsigned device = all.fastest(usable);
  record_.lead_with(device);
  if (grown_ && grown_->device() != device) {
    auto grown = std::make_shared<ArrayRecord>(*grown_);
    grown->lead_with(device);
    grown_ = std::move(grown);
  }
  medium_ = &all.medium(device);
  is_volatile_ = all.volatiles().has(device);

  if (log_) view_ = with_log_applied(*medium_, record_, log_);
  if (record_.slide) view_ = with_slide_undone(*medium_, record_);
  if (record_.is_small()) view_ = with_own_block(*medium_, record_);
  if (snapshot_ && !is_volatile_) view_ = with_saved_blocks(all, view_, record_, snapshot_);
  if (view_ || is_edited || usable.count() == 1 || !medium_->is_on_disk()) return;
  for (const unsigned drive : usable) {
    if (all.own(drive).speed() == medium_->speed())
      drives_.push_back(record_.only_on(DeviceMask::of(drive)));
  }
}

StoredArray StoredArray::preferring(DeviceMask devices) const {
  StoredArray other = *this;
  other.choose_copy(devices);
  return other;
}

StoredArray StoredArray::only_on(unsigned device) const {
  StoredArray one = *this;
  one.record_.keep_only(DeviceMask::of(device));
  if (grown_) one.grown_ = std::make_shared<ArrayRecord>(grown_->only_on(DeviceMask::of(device)));
  one.checksums_.reset();
  one.choose_copy({});
  return one;
}

std::vector<StoredArray> StoredArray::each_copy() const {
  const DeviceSet& all = store_->devices();
  std::vector<StoredArray> copies;
  for (const unsigned device : all.fastest_first(record_.devices() & all.present())) {
    if (!snapshot_ || is_volatile_ || !all.volatiles().has(device))
      copies.push_back(only_on(device));
  }
  return copies;
}

StoredArray StoredArray::as_stored() const {
  StoredArray plain = *this;
  plain.mends_ = false;
  return plain;
}

bool StoredArray::may_mend(const Error& error) const {
  return mends_ && is_damage(error.code()) && is_redundant() && vouches_for({});
}

bool StoredArray::vouches_for(Extent blocks) const {
  const InPlace& state = record_.in_place;
  return state.unsealed.overlap(blocks).bytes == 0 &&
         (state.log == LogState::none || (state.log == LogState::pending && log_));
}

std::uint64_t StoredArray::location_of(std::uint64_t offset) const {
  if (!snapshot_ || is_volatile_) return offset;
  const std::vector<SavedIndex::Copy> saved = snapshot_->saved_in({offset, kBlockBytes});
  return saved.empty() ? offset : saved.front().offset;
}

DeviceMask StoredArray::devices() const {
  DeviceMask serving = record_.devices() & DeviceMask::of(record_.device());
  for (const ArrayRecord& copy : drives_) serving |= copy.devices();
  return serving;
}

StoredArray::Source StoredArray::source_of(std::uint64_t offset) const {
  if (drives_.empty()) return {medium(), record_};
  const ArrayRecord& copy = drives_[random_at(0, offset / 1_MiB) % drives_.size()];
  return {store_->devices().medium(copy.device()), copy};
}

void StoredArray::read_from(std::shared_ptr<SnapshotHold> snapshot) {
  follows_changes_ = false;
  is_in_snapshot_ = true;
  if (record_.is_small() || record_.bytes == 0) return;
  snapshot_ = std::move(snapshot);
  choose_copy({});
}

void StoredArray::hide_rows_past(const ArrayRecord& older) {
  if (older.bytes != record_.bytes) grown_ = std::make_shared<const ArrayRecord>(record_);
  record_.shape = older.shape;
  record_.bytes = older.bytes;
}

StoredArray StoredArray::with_all_rows() const {
  StoredArray all = *this;
  if (grown_) all.record_ = *std::exchange(all.grown_, nullptr);
  return all;
}

std::shared_ptr<const StoredArray> StoredArray::mappable_twin() const {
  if (!snapshot_ || !is_frozen()) return nullptr;
  // A passing snapshot is there so that no map refuses the writer.
  if (snapshot_ != store_->snapshot() || record_.slide || record_.in_place.log != LogState::none)
    require_in_place();
  auto twin = std::make_shared<StoredArray>(*this);
  try {
    twin->hold_ = store_->uses().begin_map(name_, record_.id).token;
  } catch (const Error& error) {
    fail<ArrayError>(Errc::path_unavailable, "{}", error.what());
  }
  // Its tables are still read from the snapshot.
  if (!snapshot_->saved_in(record_.on_medium(record_.all_blocks())).empty()) require_in_place();
  twin->is_mappable_ = true;
  return twin;
}

Medium& StoredArray::medium() const {
  const DeviceSet& all = store_->devices();
  if (medium_ == nullptr) {
    throw ArrayError(Errc::device_missing,
                     all.explain_need("array " + quote(name_), record_.devices()));
  }
  return view_ ? *view_ : *medium_;
}

Extent StoredArray::blocks_around(Extent part) const {
  const Extent wide = part.widened(kBlockBytes);
  return {wide.offset, std::min(wide.end(), record_.bytes) - wide.offset};
}

std::shared_ptr<const StoredArray> StoredArray::caching_checksums(const Budget& budget) const {
  auto caching = std::make_shared<StoredArray>(*this);
  caching->checksums_ = std::make_shared<ChecksumCache>(record_.blocks(), budget);
  return caching;
}

void StoredArray::require_changeable(Verify verify) const {
  const DeviceSet& all = store_->devices();
  if (record_.devices() && !(record_.devices() & all.durable())) {
    throw ArrayError(Errc::device_missing, all.explain_need("a change to array " + quote(name_),
                                                            record_.devices() - all.volatiles()));
  }
  if (record_.slide) {
    fail<ArrayError>(Errc::busy, "array {} in {} is half moved; run `pmgpu check --repair`",
                     quote(name_), quote(store_->name()));
  }
  require_whole(verify);
}

void StoredArray::require_in_place() const {
  if (is_in_place()) return;
  if (snapshot_) {
    fail<ArrayError>(Errc::path_unavailable,
                     "array {} is read from a snapshot, which has its changed blocks elsewhere",
                     quote(name_));
  }
  fail<ArrayError>(Errc::path_unavailable,
                   "array {} is read through {} that a writer has yet to finish", quote(name_),
                   record_.slide ? "a move" : "the log of a commit");
}

void StoredArray::require_whole(Verify verify) const {
  static_cast<void>(medium());  // it throws if no copy is present
  if (record_.in_place.log == LogState::pending && !view_) {
    fail<ArrayError>(
        Errc::busy,
        "array {} in {} has a committed batch that is not applied in full; run `pmgpu check "
        "--repair`",
        quote(name_), quote(store_->name()));
  }
  if (record_.in_place.log == LogState::lost && verify == Verify::yes) {
    fail<ArrayError>(
        Errc::damaged,
        "array {} in {} is damaged: it may hold half of a batch whose log was lost, or has lost "
        "blocks in a move; restore it from a backup, or read it without verifying",
        quote(name_), quote(store_->name()));
  }
}

std::shared_ptr<Mapping> StoredArray::map(Extent blocks) const {
  require_in_place();
  count_read(blocks.bytes);
  return naming_place(name_, record_, blocks.offset, [&] {
    return record_.is_small() ? medium().map(record_.on_medium(blocks), Mode::read)
                              : store_->map(record_, blocks);
  });
}

void fail_at_place(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                   const Error& error) {
  if (dynamic_cast<const ArrayError*>(&error) != nullptr) throw;
  const auto* const placed = dynamic_cast<const IoError*>(&error);
  fail<ArrayError>(error.code(), "array {}, from byte {}: {}", quote(name),
                   placed != nullptr
                       ? offset_in_device(placed->offset()) - offset_in_device(array.data_offset)
                       : offset,
                   error.what());
}

Fence naming_failure(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                     Fence fence) {
  if (!fence) return nullptr;
  return [&name, &array, offset, fence = std::move(fence)] {
    return naming_place(name, array, offset, fence);
  };
}

Extent element_range(const std::string& name, const ArrayRecord& array, const ElementType& type,
                     std::uint64_t first, std::optional<std::uint64_t> count) {
  if (type.dtype && *type.dtype != array.dtype) {
    fail(Errc::wrong_type, "array {} holds {}, not {}", quote(name), to_string(array.dtype),
         to_string(*type.dtype));
  }
  if (!type.dtype && !type.views_any_array &&
      (array.dtype != Dtype::uint8 || array.bytes % type.bytes != 0)) {
    fail(Errc::wrong_type,
         "array {} holds {} bytes of {}; a struct of {} bytes needs a uint8 array whose size is a "
         "multiple of that",
         quote(name), array.bytes, to_string(array.dtype), type.bytes);
  }
  const std::uint64_t size = array.bytes / type.bytes;
  if (first > size || count.value_or(0) > size - first) {
    fail(Errc::invalid_argument,
         "array {} has {} elements, so {} from element {} on are out of range", quote(name), size,
         count ? fmt::format("{}", *count) : "those", first);
  }
  return {first * type.bytes, count.value_or(size - first) * type.bytes};
}

std::uint64_t row_bytes(const std::string& name, const ArrayRecord& array,
                        const ElementType& type) {
  const std::uint64_t bytes =
      array.shape.empty() || array.bytes == 0 ? 0 : array.bytes / array.shape[0];
  if (bytes == 0 || bytes % type.bytes != 0) {
    fail(Errc::wrong_type, "array {} has no rows that hold whole elements of {} bytes", quote(name),
         type.bytes);
  }
  return bytes;
}

}  // namespace pmgpu::detail
