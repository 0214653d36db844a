#pragma once

#include <memory>
#include <vector>

#include "access/transfer/buffer_pool.hpp"
#include "access/transfer/read_plan.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Copies ranges of a committed array into a processor's memory, on other threads. Bytes are
/// verified before they are delivered. It borrows its arguments, and outlives its jobs.
class ArrayReader {
 public:
  /// By exactly this path; see choose_path() for what it throws.
  ArrayReader(Processor& processor, const std::shared_ptr<const StoredArray>& array, Path path);

  /// Nothing happens before `targets_free`.
  [[nodiscard]] std::unique_ptr<Workers::Job> start(std::vector<Delivery> wanted,
                                                    Fence targets_free) const;

  /// Null on the paths that map.
  [[nodiscard]] const BufferPool* pool() const { return pool_; }

  struct Wanted {
    const ArrayReader* reader = nullptr;
    std::vector<Delivery> deliveries;
  };
  /// One job for one reader or more, of one namespace and by `staged` or by `p2p`. A pool works
  /// faster through a long job than through many short ones.
  [[nodiscard]] static std::unique_ptr<Workers::Job> start_together(std::vector<Wanted> all,
                                                                    Fence after = nullptr);

 private:
  void deliver(StagingBuffer& staging, const ReadBatch& batch) const;
  void deliver_from_maps(ReadPlan& plan) const;

  Processor& processor_;
  std::shared_ptr<const StoredArray> array_;
  Path path_;
  BufferPool* pool_ = nullptr;
};

/// Reads and verifies runs of whole blocks straight into host memory. Runs that meet in the array
/// also meet there. It borrows `processor` and `array`.
[[nodiscard]] std::unique_ptr<Workers::Job> start_staging(Processor& processor,
                                                          const StoredArray& array,
                                                          std::vector<Delivery> wanted,
                                                          Fence memory_free);

}  // namespace pmgpu::detail
