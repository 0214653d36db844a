#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <pmgpu/detail/update_log.hpp>

#include "access/processor/processor.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

enum class UpdateUnit : bool { element, row };

/// How a processor puts a log in order. Its calls take effect in the order of the work that
/// appends.
class UpdateSorter {
 public:
  UpdateSorter() = default;
  UpdateSorter(const UpdateSorter&) = delete;
  UpdateSorter& operator=(const UpdateSorter&) = delete;
  virtual ~UpdateSorter() = default;

  /// Waits for that work, and empties the log.
  virtual UpdateTally take_tally(const UpdateLog& log) = 0;
  /// Copies the first `count` updates out by ascending index, equal ones in the log's order, and
  /// waits. It may ruin the log. The addresses are the processor's.
  virtual void sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
                    std::uint64_t* indices, std::byte* values) = 0;
};

/// The state of a batch: a log in the processor's memory for each array. One thread at a time uses
/// it.
class UpdateLogs {
 public:
  /// The sort takes 32-bit counts.
  static constexpr std::uint64_t kLargestCapacity = (std::uint64_t{1} << 31U) - 1;
  /// The scratch memory that sorting so many updates needs.
  using ScratchBytes = std::function<std::uint64_t(std::uint64_t count)>;

  UpdateLogs(std::shared_ptr<Processor> processor, std::shared_ptr<Store> store,
             ScratchBytes scratch_bytes);

  UpdateLog add(std::string_view name, const ElementType& type, UpdateUnit unit,
                std::uint64_t capacity);
  /// Both leave the logs empty, even if they throw. The first returns the number of updates.
  std::uint64_t commit(UpdateSorter& sorter);
  void discard(UpdateSorter& sorter);

 private:
  struct Section {
    std::string name;
    std::uint64_t array_id;
    UpdateUnit unit;
    UpdateLog log;
    Address memory;
    std::span<std::byte> scratch;
    PinnedMemory sorted;
  };
  std::vector<UpdateTally> take_tallies(UpdateSorter& sorter);
  static void require_complete(const Section& section, const UpdateTally& tally);

  std::shared_ptr<Processor> processor_;
  std::shared_ptr<Store> store_;
  ScratchBytes scratch_bytes_;
  std::vector<Section> sections_;
  bool half_emptied_ = false;
};

}  // namespace pmgpu::detail
