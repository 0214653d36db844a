#include "store/keyed/keyed_upkeep.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/keyed/cleaner.hpp"

namespace pmgpu::detail {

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

bool salvage_index(const Writer& writer, const std::string& name) {
  const auto object = writer.store()->catalog()->object(name);
  if (object->slab() != nullptr) return false;
  const LogLayout layout(name, *object);
  const RecordBuffer no_slab;
  const KeyedVersion version{{writer.store(), name, *object}, layout, no_slab};
  KeyIndex index(KeyedSettings::of(name, *object), index_budget());
  try {
    index.catch_up(version);
    return false;
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
  }
  index.salvage(version);
  commit_index(writer, version, index);
  return true;
}

}  // namespace pmgpu::detail
