#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/checkpoint/checkpoint_slot.hpp"

namespace pmgpu::detail {

/// The state of a Checkpoint. One thread at a time uses it.
class Checkpointer {
 public:
  /// A caller who waits for each save gains nothing from a whole copy in host memory, and can spare
  /// pinning one with `most_staged_bytes`.
  Checkpointer(std::shared_ptr<Processor> processor, std::shared_ptr<Store> store, std::string name,
               std::uint64_t most_staged_bytes = kLargestSize);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const PathChoice& path() const { return path_; }

  /// With no shape, it has one dimension.
  void add(std::string_view member, const ElementType& type, std::span<std::byte> memory,
           std::optional<Shape> shape);
  /// The step, or nothing if there is no checkpoint yet. It verifies before it fills any buffer.
  std::optional<std::uint64_t> restore(const Fence& buffers_free);

  /// With `afresh`, this save and the next copy everything.
  void save(std::uint64_t step, Capturer& stream, bool afresh);
  [[nodiscard]] bool done() const { return !ending_ || ending_->done(); }
  /// Throws the last save's failure, once.
  void wait();

 private:
  /// What is captured between two fences.
  using Slice = std::vector<CheckpointSlot::Piece>;

  [[nodiscard]] RunSteps on_workers() const;
  [[nodiscard]] std::optional<SaveRecords> if_reusable(std::optional<SaveRecords> spare) const;
  void choose_slot(bool afresh);
  void claim_place(bool verifies_last);
  void choose_way(const std::function<void()>& before_mapping);
  void prepare_place(bool verifies_last);
  [[nodiscard]] std::vector<Slice> cut_slices() const;
  void start_slice(const Slice& slice, Capturer& stream);
  void drop_failed_save() noexcept;

  const std::shared_ptr<Processor> processor_;
  const std::shared_ptr<Store> store_;
  const std::string name_;
  const std::uint64_t most_staged_bytes_;
  CheckpointBuffers buffers_;

  PathChoice path_;
  std::uint64_t slice_bytes_ = 0;
  /// For the path `staged`: room for so many slices, used in turn.
  std::uint64_t staged_slices_ = 0;
  PinnedMemory staging_;
  PinnedMemory reports_;
  std::uint64_t round_ = 0;

  std::deque<std::unique_ptr<CheckpointSlot>> written_;  // by the last two saves
  std::unique_ptr<CheckpointSlot> slot_;                 // of the save in flight
  Kept kept_ = Kept::last;
  Workers committer_{1, [] {}};
  std::unique_ptr<Workers::Job> claiming_;  // null unless claim_place() runs beside the captures
  std::vector<std::unique_ptr<Workers::Job>> slices_;
  std::unique_ptr<Workers::Job> ending_;
};

}  // namespace pmgpu::detail
