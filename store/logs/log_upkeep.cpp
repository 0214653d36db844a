#include "store/logs/log_upkeep.hpp"

#include <algorithm>

#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

RecordBuffer verify_log(const LogVersion& log) {
  const LogLayout layout(log.name, log.object);
  SlabReader reader;
  if (const ArrayRecord* const slab = log.object.slab())
    reader.catch_up(*log.store, log.name, *slab);
  std::uint64_t sound_from =
      SegmentParts{layout.settled_end, {}, reader.records()}.whole().sound_from;
  for (const Segment& segment : layout.segments)
    sound_from = std::max(sound_from, segment.sound_from);
  if (sound_from > layout.first) fail_lost_record(log.name, sound_from - 1);
  return reader.records();
}

ObjectRecord settle_copy(const std::shared_ptr<Store>& target, const std::string& name,
                         const ObjectRecord& log, const RecordBuffer& of_slab) {
  const LogLayout layout(name, log);
  ObjectRecord copy{.attributes = log.attributes};
  const std::uint64_t end = layout.settled_end + of_slab.index.size();
  if (!of_slab.index.empty() && end > layout.first)
    copy.arrays = write_segment({target, name, copy}, {layout.settled_end, {}, of_slab});
  set_settled_end(copy, std::max(end, layout.first));
  return copy;
}

}  // namespace pmgpu::detail
