#include "store/keyed/keyed_upkeep.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/keyed/cleaner.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu::detail {
namespace {

/// False unless damage keeps its index from being loaded.
bool salvage_index(const Writer& writer, const std::string& name) {
  const auto object = writer.store()->catalog()->object(name);
  const LogLayout layout(name, *object);
  const RecordBuffer no_slab;
  const KeyedVersion version{{writer.store(), name, *object}, layout, no_slab};
  KeyIndex index(KeyedSettings::of(name, *object), index_budget());
  if (!meets_damage([&] { index.catch_up(version); })) return false;
  index.salvage(version);
  LogChange change(writer, name);
  index.save(version.log, change.object());
  // A handle may have applied what is lost.
  count_rewind(name, change.object());
  change.commit();
  return true;
}

}  // namespace

void require_no_lost_value(const LogVersion& log, const RecordBuffer& slab) {
  const LogLayout layout(log.name, log.object);
  if (std::ranges::all_of(layout.segments, std::logical_not(), &Segment::sound_from)) return;
  KeyIndex index(KeyedSettings::of(log.name, log.object), index_budget());
  index.catch_up({log, layout, slab});
  for (const KeyEntry& entry : index.table().entries()) {
    if (entry.number >= layout.settled_end) continue;
    const Segment& segment = layout.segment_of(log.name, entry.number);
    if (entry.number < segment.sound_from)
      static_cast<void>(SegmentReader(log, segment).place_of(entry.number));
  }
}

std::vector<std::string> repair_keyed_store(const Writer& writer, const std::string& name,
                                            const std::set<std::string>& damaged) {
  const std::shared_ptr<Store>& store = writer.store();
  std::vector<std::string> done;
  if (store->catalog()->object(name)->slab() != nullptr) return done;
  if (salvage_index(writer, name)) {
    done.push_back(
        fmt::format("the index of {} has been made anew from the records that are left, so keys "
                    "may have earlier values, and erased ones may be back",
                    quote(name)));
  }
  KeyedReader reader(store,
                     LogKey::look_up(store->name(), *store->catalog(), name, KeyedStore::kKind),
                     index_budget());
  if (Cleaner(writer, name, reader).drop(damaged)) {
    done.push_back(
        fmt::format("{} had damage where it keeps no value, which is gone", quote(name)));
  }
  return done;
}

}  // namespace pmgpu::detail
