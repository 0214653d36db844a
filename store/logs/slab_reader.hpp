#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/stopwatch.hpp"
#include "store/logs/frames.hpp"
#include "store/logs/log_version.hpp"

namespace pmgpu::detail {

/// The durable records of a slab, from whichever copy has them whole. It follows a live writer.
class SlabReader {
 public:
  /// Reads what it lacks of the log's slab. It has no records if there is none.
  void catch_up(const LogVersion& log);

  /// Those that damage has taken are among them, as lost.
  [[nodiscard]] const RecordBuffer& records() const { return records_; }
  /// Without those that were appended after a later commit than that of this generation.
  [[nodiscard]] RecordBuffer records_as_of(std::uint64_t generation) const;
  /// Of so many first records, a device that failed a read, or is not there, may have some that the
  /// others have lost. 0 if none may.
  [[nodiscard]] std::uint64_t doubts_up_to() const { return doubts_up_to_; }

 private:
  struct Frame {
    FrameHeader header;
    std::vector<std::byte> bytes;
    std::vector<RecordView> records;
  };
  class Copies;

  /// False unless the next frame is there.
  bool read_frame(Copies& copies);
  bool suspects_gap(const Copies& copies);
  /// False if no frame follows the one that is missing.
  bool skip_damage(Copies& copies);
  void lose_up_to(std::uint64_t records);

  std::uint64_t id_ = 0;
  std::uint64_t offset_ = 0;
  std::optional<std::uint64_t> gap_;  // the last that it has looked past
  Stopwatch since_gap_;
  RecordBuffer records_;
  std::map<std::uint64_t, std::uint64_t> first_of_generation_;
  std::uint64_t lost_up_to_ = 0;
  std::uint64_t doubts_up_to_ = 0;
};

/// For what a reader has found, and whose writer may not have synced it yet: a record that has been
/// seen must not vanish.
void make_durable(const Store& store, Extent extent);

}  // namespace pmgpu::detail
