#include "store/logs/log_upkeep.hpp"

#include <algorithm>

#include <pmgpu/keyed_store.hpp>

#include "store/keyed/keyed_upkeep.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

RecordBuffer verify_log(const LogVersion& log) {
  const LogLayout layout(log.name, log.object);
  SlabReader reader;
  reader.catch_up(log);
  RecordBuffer of_slab = reader.records_as_of(log.store->catalog()->generation);
  std::uint64_t sound_from = SegmentParts{layout.settled_end, {}, &of_slab}.whole().sound_from;
  for (const Segment& segment : layout.segments)
    sound_from = std::max(sound_from, segment.sound_from);
  if (sound_from > layout.first) fail_lost_record(log.name, sound_from - 1);
  if (log.object.kind == KeyedStore::kKind) require_no_lost_value(log, of_slab);
  return of_slab;
}

ObjectRecord settle_copy(const std::shared_ptr<Store>& target, const std::string& name,
                         const ObjectRecord& log, const RecordBuffer& of_slab) {
  const LogLayout layout(name, log);
  ObjectRecord copy{.attributes = log.attributes};
  const std::uint64_t end = layout.end_with(of_slab.index.size());
  if (!of_slab.index.empty() && end > layout.first)
    copy.arrays = write_segment({target, name, copy}, {layout.settled_end, {}, &of_slab});
  set_settled_end(copy, end);
  return copy;
}

}  // namespace pmgpu::detail
