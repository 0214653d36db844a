#pragma once

#include <functional>
#include <memory>

#include <pmgpu/detail/page_frames.hpp>

#include "access/maps/array_map.hpp"
#include "access/services/kernel_ring.hpp"
#include "access/services/paging_service.hpp"

namespace pmgpu::detail {

/// A committed array of any size whose elements a processor's threads ask for one by one. Like a
/// map, it holds off changes in place. Any thread may call it.
class PagedArray {
 public:
  /// Chooses the path. `cache_bytes` is as PagedOptions has it.
  PagedArray(std::shared_ptr<Processor> processor, const ElementType& type, const Array& array,
             std::uint64_t cache_bytes);
  PagedArray(const PagedArray&) = delete;
  PagedArray& operator=(const PagedArray&) = delete;
  ~PagedArray();

  [[nodiscard]] const std::string& name() const { return array_->name(); }
  [[nodiscard]] const PathChoice& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return source_.size; }

  /// The ring serves the work that `give_work` starts, until the fence that `mark` then makes.
  void launch(const std::function<void(const paging::Source&)>& give_work,
              const std::function<Fence()>& mark);
  /// Runs `wait_for_work`, whose failure is this object's for good, and throws any such failure.
  void settle(const std::function<void()>& wait_for_work) const;

 private:
  void open_frames(std::uint64_t cache_bytes);
  void open_map(Path path);

  const std::shared_ptr<Processor> processor_;
  std::shared_ptr<const StoredArray> array_;
  ArrayUses::Token use_;
  PathChoice path_;
  paging::Source source_;
  std::unique_ptr<ReadMap> map_;
  Address frames_;
  Address sets_;
  std::shared_ptr<PagingService> service_;
  std::unique_ptr<KernelRing> ring_;
};

}  // namespace pmgpu::detail
