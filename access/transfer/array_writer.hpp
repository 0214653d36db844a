#pragma once

#include <memory>

#include "access/maps/array_map.hpp"
#include "access/transfer/buffer_pool.hpp"
#include "store/commit/draft_array.hpp"

namespace pmgpu::detail {

/// Copies from a processor's memory into part of a new array, on other threads. It outlives its
/// jobs. Destroying it between begin() and close() bars the array's commit.
class ArrayWriter {
 public:
  /// By exactly this path; see choose_path() for what it throws.
  ArrayWriter(std::shared_ptr<Processor> processor, std::shared_ptr<DraftArray> array, Extent part,
              Path path);

  void begin();
  /// `piece` lies in the part. `source` is not read before `source_ready`.
  [[nodiscard]] std::unique_ptr<Workers::Job> start(Extent piece, const std::byte* source,
                                                    Fence source_ready);
  /// Every job has succeeded. Call it once.
  void close();

 private:
  void write_blocks(StagingBuffer& staging, Extent blocks, const std::byte* source) const;
  void write_fragment(StagingBuffer& staging, Extent fragment, const std::byte* source) const;
  void write_into_map(Extent piece, const std::byte* source) const;

  std::shared_ptr<Processor> processor_;
  std::shared_ptr<DraftArray> array_;
  Path path_;
  // Either the map, or the other two.
  std::unique_ptr<WriteMap> map_;
  std::unique_ptr<DraftArray::Claim> claim_;
  BufferPool* pool_ = nullptr;
};

}  // namespace pmgpu::detail
