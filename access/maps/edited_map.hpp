#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <pmgpu/transfer.hpp>

#include "access/maps/array_map.hpp"
#include "access/services/kernel_ring.hpp"

namespace pmgpu::detail {

/// The range of an edit at one address of a processor, and the ways to persist it. Any thread may
/// call it. Destroying it before close() leaves the array unsealed.
class EditedMap {
 public:
  /// Chooses the path. If that fails, the hold is cancelled.
  EditedMap(std::shared_ptr<Processor> processor, const ElementType& type,
            std::unique_ptr<EditHold> hold);
  EditedMap(const EditedMap&) = delete;
  EditedMap& operator=(const EditedMap&) = delete;
  ~EditedMap();

  [[nodiscard]] const std::string& name() const { return edit_->array().name(); }
  [[nodiscard]] const PathChoice& path() const { return path_; }
  [[nodiscard]] std::byte* data() const;
  [[nodiscard]] std::uint64_t bytes() const { return part_.bytes; }
  [[nodiscard]] bool interrupted() const { return hold_->interrupted(); }

  /// The ring serves the work that `give_work` starts, until the fence that `mark` then makes.
  void launch(const std::function<void(const ring::Target&)>& give_work,
              const std::function<Fence()>& mark);
  /// Runs `wait_for_work`, whose failure is the namespace's for good, and throws any such failure.
  void settle(const std::function<void()>& wait_for_work) const;

  /// The stores to these elements are done.
  void persist(Range elements) const;
  [[nodiscard]] Transfer start_persisting(Range elements, Fence stores_done) const;
  /// All work is done. Call it once.
  void close();

 private:
  void open_ring();
  void close_ring() noexcept;
  [[nodiscard]] std::shared_ptr<RingService> service() const;

  const std::shared_ptr<Processor> processor_;
  const ElementType type_;
  const std::unique_ptr<EditHold> hold_;
  const std::shared_ptr<ArrayEdit> edit_;
  Extent part_;
  PathChoice path_;
  AttachedEdit attached_;

  mutable std::mutex mutex_;  // guards the making of the ring
  std::unique_ptr<KernelRing> ring_;
};

}  // namespace pmgpu::detail
