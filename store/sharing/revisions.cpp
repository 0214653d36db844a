#include "store/sharing/revisions.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

void Revisions::learn(std::shared_ptr<const Catalog> catalog,
                      std::span<const RetiredArray> retired) {
  const std::scoped_lock guard(mutex_);
  for (const RetiredArray& array : retired) {
    for (const ArrayRecord& last : array.last_states) learn_of_removal(last, array.reservations);
  }
  catalog_.swap(catalog);
}

void Revisions::learn_of_removal(ArrayRecord last, const std::vector<Reservation>& space) {
  Record& known = retired_[last.id];
  // A new log has them by their places.
  if (known && known->in_place.revision > last.in_place.revision) return;
  known = std::make_shared<const ArrayRecord>(last);
  const auto followed = followed_.find(last.id);
  if (const auto kept = followed != followed_.end() ? followed->second.lock() : nullptr) {
    last.reservations = space;
    *kept = std::make_shared<const ArrayRecord>(std::move(last));
  }
}

void Revisions::learn(const StoredState& state) {
  learn(std::make_shared<const Catalog>(state.catalog), state.retired);
  superblock_ = state.superblock;
  const std::scoped_lock guard(mutex_);
  std::copy_n(state.superblock_pages[0].begin(), sizeof(Header),
              seen_[state.superblock.device].begin());
}

// A commit is on all its devices before anything follows from it, so one device tells of all
// changes for as long as commits reach it.
unsigned Revisions::choose_source() const {
  const DeviceMask others = devices_.durable() - DeviceMask::of(superblock_.device);
  if (!others) return superblock_.device;
  const auto look_at = [&](unsigned device) {
    try {
      return read_superblock(devices_.own(device));
    } catch (const Error&) {
      return Superblock{.lacks_objects = 1};
    }
  };
  unsigned source = superblock_.device;
  for (const unsigned device : others) {
    // In this order, so that a writer that goes on does not make the source look left behind.
    const Superblock other = look_at(device);
    const Superblock own = look_at(source);
    const std::uint64_t lead = other.members.has(source) ? 1 : 0;
    if (other.lacks_objects == 0 &&
        (own.lacks_objects != 0 || other.generation > own.generation + lead))
      source = device;
  }
  return source;
}

void Revisions::catch_up() {
  const DeviceMask devices = devices_.present();
  Headers now;
  for (const unsigned device : devices) {
    if (!try_read(devices_.own(device), kSuperblockOffsets[0], now[device])) now[device] = {};
  }
  const auto is_known = [&] {
    const std::scoped_lock guard(mutex_);
    bool is_same = true;
    for (const unsigned device : devices) is_same = is_same && now[device] == seen_[device];
    return is_same;
  };
  if (is_known()) return;
  const std::scoped_lock alone(catching_up_);
  if (is_known()) return;
  try {
    const Commit known{superblock_, *catalog_};
    const unsigned source = choose_source();
    const StoredState state = read_stored_state(devices_.own(source), {.known = &known});
    if (state.superblock.lacks_objects != 0) {
      fail(Errc::busy,
           "{} has gone on without room for its catalog on the devices that this reader has; open "
           "it anew",
           quote(devices_.name()));
    }
    if (state.catalog.devices != catalog_->devices) devices_.follow(state.catalog);
    learn(state);
    const std::scoped_lock guard(mutex_);
    for (const unsigned device : devices - DeviceMask::of(source)) seen_[device] = now[device];
  } catch (const Error& error) {
    // No writer gets past damaged metadata either, and this reader may be the way to save the data.
    if (error.code() != Errc::damaged && error.code() != Errc::not_a_namespace) throw;
  }
}

std::unique_lock<std::mutex> Revisions::look() {
  if (mode_ == Mode::read) catch_up();
  return std::unique_lock(mutex_);
}

std::shared_ptr<const void> Revisions::follow(std::uint64_t id) {
  if (mode_ == Mode::read) return nullptr;
  const std::scoped_lock guard(mutex_);
  if (followed_.size() > 2 * followed_after_sweep_) {
    std::erase_if(followed_, [](const auto& entry) { return entry.second.expired(); });
    followed_after_sweep_ = followed_.size();
  }
  auto kept = followed_[id].lock();
  if (!kept) followed_[id] = kept = std::make_shared<Record>();
  return kept;
}

Revisions::Record Revisions::last_state(std::uint64_t id,
                                        const std::shared_ptr<const Catalog>& catalog) const {
  if (const ArrayRecord* const array = catalog->find(id).second) return {catalog, array};
  const auto found = retired_.find(id);
  if (found == retired_.end() || found->second->in_place.revision > catalog->generation)
    return nullptr;
  const auto followed = followed_.find(id);
  const auto kept = followed != followed_.end() ? followed->second.lock() : nullptr;
  return kept && *kept ? *kept : found->second;
}

Revisions::News Revisions::news_of(const ArrayRecord& array,
                                   std::shared_ptr<const Catalog> catalog) {
  const auto guard = look();
  if (!catalog) catalog = catalog_;
  Record last = last_state(array.id, catalog);
  const bool can_follow =
      last && last->bytes >= array.bytes &&
      (mode_ == Mode::read || last->has_copy_at(array.data_offset) || !last->reservations.empty());
  if (!can_follow) return {array.in_place, nullptr, std::move(catalog)};
  return {last->in_place, last, std::move(catalog)};
}

bool Revisions::has_changed(const ArrayRecord& array,
                            const std::shared_ptr<const Catalog>& catalog) {
  const auto guard = look();
  const Record last = last_state(array.id, catalog ? catalog : catalog_);
  return last && last->in_place.revision > array.in_place.revision;
}

bool Revisions::has_moved(const ArrayRecord& array) {
  const auto guard = look();
  const auto found = catalog_->slides().find(array.id);
  return found == catalog_->slides().end() || found->second->slide != array.slide ||
         found->second->data_offset != array.data_offset;
}

std::shared_ptr<const Catalog> Revisions::newest_catalog() {
  const auto guard = look();
  return catalog_;
}

Commit Revisions::newest_commit() {
  const std::scoped_lock alone(catching_up_);
  return {superblock_, *catalog_};
}

void Revisions::note_long_edit(std::uint64_t id) {
  const auto guard = look();
  if (const auto last = last_state(id, catalog_)) long_edits_[id] = last->in_place.edited;
}

bool Revisions::is_in_long_edit(std::uint64_t id) {
  const auto guard = look();
  const auto noted = long_edits_.find(id);
  const auto last = last_state(id, catalog_);
  return noted != long_edits_.end() && last && noted->second == last->in_place.edited;
}

}  // namespace pmgpu::detail
