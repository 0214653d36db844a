#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/logs/frames.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// The durable records of a slab, from whichever copy has them whole. It follows a live writer.
class SlabReader {
 public:
  /// Reads what it lacks of the slab of the log `name`, whose space the caller keeps.
  void catch_up(Store& store, const std::string& name, const ArrayRecord& slab);

  /// Those that damage has taken are among them, as lost.
  [[nodiscard]] const RecordBuffer& records() const { return records_; }
  /// Whether some are lost that a device which failed a read, or is not there, may still have.
  [[nodiscard]] bool may_get_some_back() const { return has_lost_ && has_missed_a_copy_; }

 private:
  struct Frame {
    FrameHeader header;
    std::vector<std::byte> bytes;
    std::vector<RecordView> records;
  };
  class Copies;

  /// False unless the next frame is there.
  bool read_frame(Copies& copies);
  /// False if no frame follows the one that is missing.
  bool skip_damage(Copies& copies);
  void lose_up_to(std::uint64_t records);

  std::uint64_t id_ = 0;
  std::uint64_t offset_ = 0;
  RecordBuffer records_;
  bool has_lost_ = false;
  bool has_missed_a_copy_ = false;
};

}  // namespace pmgpu::detail
