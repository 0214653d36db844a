#include "access/records/mapped_index.hpp"

#include <bit>

#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/keyed/keyed_upkeep.hpp"

namespace pmgpu::detail {

MappedIndex::MappedIndex(Processor& processor, std::shared_ptr<Store> store, const LogKey& key,
                         std::uint64_t kernels_entries, RunIndexLoad run)
    : processor_(processor),
      store_(std::move(store)),
      name_(key.name),
      kernels_entries_(kernels_entries),
      run_(std::move(run)),
      viewer_(store_, key) {}

MappedIndex::Part MappedIndex::map(const LogVersion& log, const std::string& member) const {
  const auto array =
      copy_for(processor_, std::make_shared<const StoredArray>(log.member(member)), Use::map);
  Part part{array->record().id, array->record().data_offset};
  choose_path(processor_, request_to_read({array}, Use::map), [&](Path path) {
    part.map = std::make_shared<ReadMap>(processor_, array, Extent{0, array->record().bytes}, path);
  });
  return part;
}

std::uint64_t MappedIndex::map_segments(const KeyedVersion& version) {
  std::map<std::uint64_t, Part> parts;
  for (const Segment& segment : version.layout.segments) {
    const ArrayRecord& data = version.log.object.arrays.at(segment.data_member());
    const auto old = parts_.find(segment.first);
    if (old != parts_.end() && old->second.id == data.id && data.has_copy_at(old->second.offset))
      parts.insert(*old);
  }
  parts_ = std::move(parts);
  std::uint64_t first_new = version.layout.settled_end;
  for (const Segment& segment : version.layout.segments) {
    if (parts_.contains(segment.first)) continue;
    parts_[segment.first] = map(version.log, segment.data_member());
    first_new = std::min(first_new, segment.first);
  }
  return first_new;
}

bool MappedIndex::can_go_on(const KeyedVersion& version, std::uint64_t from) const {
  return rewinds_ == version.layout.rewinds && from >= first_ && end_ <= version.end() &&
         version.layout.has_all_from(from) &&
         kernels_entries_ + saved_count_ + (version.end() - first_) <= entry_count_;
}

void MappedIndex::start_over(const KeyedVersion& version) {
  version.require_sound_order();
  const auto saved = version.log.object.arrays.find(kSavedIndex);
  saved_count_ =
      saved != version.log.object.arrays.end() ? saved->second.bytes / sizeof(KeyEntry) : 0;
  first_ = version.layout.first;
  rewinds_ = version.layout.rewinds;
  // With room to grow by half, so that starting over stays a constant share of the work.
  const std::uint64_t stored = saved_count_ + (version.end() - first_);
  entry_count_ = kernels_entries_ + stored + (stored / 2) + 4096;
  table_.slot_count = std::bit_ceil(entry_count_ + (entry_count_ / 8));
  table_.fresh_entries = kernels_entries_;
  table_.seed = KeyedSettings::of(name_, version.log.object).seed;
  const std::uint64_t slot_bytes = table_.slot_count * sizeof(std::uint64_t);
  const std::uint64_t bytes = slot_bytes + (entry_count_ * sizeof(keyed::Entry));
  memory_ = processor_.allocate(
      bytes, fmt::format("an index of the {} records of {}, and its room", stored, quote(name_)));
  processor_.fill(memory_.get(), 0, bytes);
  table_.slots = reinterpret_cast<std::uint64_t*>(memory_.get());
  table_.entries = reinterpret_cast<keyed::Entry*>(memory_.get() + slot_bytes);
}

void MappedIndex::load(const KeyedVersion& version, std::uint64_t from, bool with_saved) {
  std::vector<std::shared_ptr<ReadMap>> maps;  // that only this needs
  const auto mapped = [&](const std::string& member) {
    return maps.emplace_back(map(version.log, member).map)->data();
  };
  std::vector<MappedRecords> parts;
  for (const Segment& segment : version.layout.segments) {
    if (segment.end() <= from && !with_saved) continue;
    parts.push_back({segment.first, segment.count,
                     reinterpret_cast<const RecordPlace*>(mapped(segment.index_member())),
                     parts_[segment.first].map->data(), segment.data_bytes});
  }
  slab_copy_.reset();
  if (const RecordBuffer& slab = version.slab; !slab.index.empty()) {
    const auto places = std::as_bytes(std::span(slab.index));
    slab_copy_ = processor_.allocate(slab.data.size() + places.size(), "the newest values");
    processor_.upload(slab_copy_.get(), slab.data);
    processor_.upload(slab_copy_.get() + slab.data.size(), places);
    parts.push_back({version.layout.settled_end, slab.index.size(),
                     reinterpret_cast<const RecordPlace*>(slab_copy_.get() + slab.data.size()),
                     slab_copy_.get(), slab.data.size()});
  }
  IndexLoad work{.table = table_,
                 .part_count = parts.size(),
                 .saved_count = with_saved ? saved_count_ : 0,
                 .first = from,
                 .first_entry = kernels_entries_ + (with_saved ? 0 : saved_count_ + from - first_)};
  work.table.fresh_entries = entry_count_;
  work.items = work.saved_count + (version.end() - from);
  if (work.items == 0) return;
  if (work.saved_count > 0)
    work.saved = reinterpret_cast<const KeyEntry*>(mapped(std::string(kSavedIndex)));

  std::uint64_t is_malformed = 0;
  const auto flag = std::as_writable_bytes(std::span(&is_malformed, 1));
  const auto rows = std::as_bytes(std::span(parts));
  const Address scratch = processor_.allocate(flag.size() + rows.size(), "loading an index");
  processor_.upload(scratch.get(), flag);
  processor_.upload(scratch.get() + flag.size(), rows);
  work.is_malformed = reinterpret_cast<std::uint64_t*>(scratch.get());
  work.parts = reinterpret_cast<const MappedRecords*>(scratch.get() + flag.size());
  run_(work);
  processor_.download(scratch.get(), flag);
  if (is_malformed != 0) {
    fail(Errc::damaged,
         "cannot tell which values {} has: a record is lost or malformed; `pmgpu check --repair` "
         "goes on without that",
         quote(name_));
  }
}

void MappedIndex::catch_up() {
  const TraceRange trace("map a keyed store");
  const LogView view = viewer_.look();
  const LogVersion log{store_, name_, *view.object};
  slab_.catch_up(log);
  const KeyedVersion version{log, *view.layout, slab_.records()};
  // If this throws, the next call starts over.
  Address table = std::move(memory_);
  const std::uint64_t from = std::min(map_segments(version), end_);
  pin_ = view.pin;
  if (table && can_go_on(version, from)) {
    if (from < version.layout.settled_end || end_ < version.end()) load(version, from, false);
  } else {
    table.reset();
    start_over(version);
    table = std::move(memory_);
    require_no_lost_value(log, version.slab);
    load(version, first_, true);
  }
  processor_.wait();
  memory_ = std::move(table);
  end_ = version.end();
}

void MappedIndex::take_uses(const std::function<void(const Hash128&)>& use) {
  if (!memory_) return;
  const std::uint64_t count = kernels_entries_ + saved_count_ + (end_ - first_);
  std::vector<keyed::Entry> entries;
  for (std::uint64_t at = 0; at < count; at += entries.size()) {
    entries.resize(std::min<std::uint64_t>(count - at, 64_KiB));
    processor_.download(table_.entries + at, std::as_writable_bytes(std::span(entries)));
    bool has_changed = false;
    for (keyed::Entry& entry : entries) {
      if (entry.bytes < keyed::Entry::kUsed) continue;
      use(entry.hash);
      entry.bytes -= keyed::Entry::kUsed;
      has_changed = true;
    }
    if (has_changed) processor_.upload(table_.entries + at, std::as_bytes(std::span(entries)));
  }
}

}  // namespace pmgpu::detail
