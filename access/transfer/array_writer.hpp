#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "access/maps/array_map.hpp"
#include "access/transfer/buffer_pool.hpp"
#include "store/commit/draft_array.hpp"

namespace pmgpu::detail {

/// Some of what is written to a part of an array.
struct SourcePiece {
  std::uint64_t at = 0;  ///< in that part
  std::span<const std::byte> bytes;
  bool is_on_host = false;  ///< or else in the processor's memory
};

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
  /// Gives all the bytes of any part of the piece. Any thread calls it.
  using Locate = std::function<std::vector<SourcePiece>(Extent part)>;
  [[nodiscard]] std::unique_ptr<Workers::Job> start(Extent piece, const Locate& locate,
                                                    Fence source_ready);
  /// Every job has succeeded. Call it once.
  void close();

 private:
  void write_blocks(StagingBuffer& staging, Extent blocks, const Locate& locate) const;
  void write_to_memory(StagingBuffer& staging, Extent blocks, const Locate& locate) const;
  void write_fragment(StagingBuffer& staging, Extent fragment,
                      std::span<const SourcePiece> source) const;
  void write_into_map(Extent piece, std::span<const SourcePiece> source) const;

  std::shared_ptr<Processor> processor_;
  std::shared_ptr<DraftArray> array_;
  Path path_;
  // Either the map, or the other two.
  std::unique_ptr<WriteMap> map_;
  std::unique_ptr<DraftArray::Claim> claim_;
  BufferPool* pool_ = nullptr;
};

}  // namespace pmgpu::detail
