#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/capture.hpp"
#include "access/checkpoint_layout.hpp"
#include "access/processor.hpp"
#include "base/workers.hpp"

namespace pmgpu::detail {

/// One of the two places that a checkpoint's saves alternate between, and what is known of its
/// contents. It owns its space only from begin() to finish(). Buffers count in the order of their
/// names.
class CheckpointSlot {
 public:
  /// Whole chunks of one buffer, but for its last.
  struct Piece {
    std::size_t buffer = 0;
    Extent part;
  };

  CheckpointSlot(Processor& processor, std::shared_ptr<Store> store, const std::string& name,
                 const CheckpointBuffers& buffers);

  /// Whether these are the arrays that its last finish() gave.
  [[nodiscard]] bool wrote(const SlotRecords& records) const {
    return records.digests.id == digests_id_;
  }
  /// Takes over a spare, or else new space. Unless it wrote the spare, or can read what that holds,
  /// the save copies everything.
  void begin(std::optional<SlotRecords> spare);
  void forget_contents() { known_ = false; }
  /// For the path `mapped`; see choose_path() for what it throws.
  void attach();

  /// With no `staging` memory, the chunks go straight to the medium.
  [[nodiscard]] Capture capture(Piece piece, std::byte* staging, ChunkReport* all_reports,
                                std::uint64_t round) const;
  /// Writes or flushes what that copied, on this thread. Returns the bytes.
  std::uint64_t keep(Piece piece, std::byte* staging, const ChunkReport* all_reports,
                     std::uint64_t round);
  /// Writes the checksum tables and the digests, once every piece is kept.
  [[nodiscard]] SlotRecords finish(Workers& workers);

  [[nodiscard]] std::uint64_t chunks() const { return digests_.size(); }

 private:
  struct Buffer {
    std::string member;
    std::string label;
    const std::byte* source;
    std::uint64_t first_chunk;
    std::vector<std::uint32_t> sums;
    ArrayRecord array;
    std::shared_ptr<Mapping> mapping;
    /// Last, since letting it go waits for the work that writes to the array's space.
    Address address;
  };
  bool load(const SlotRecords& spare);
  [[nodiscard]] ArrayRecord write_digests() const;

  Processor& processor_;
  std::shared_ptr<Store> store_;
  std::vector<Buffer> buffers_;
  std::uint64_t seed_ = draw_digest_seed();
  std::vector<Digest> digests_;
  Address digests_on_processor_;
  std::uint64_t digests_id_ = 0;
  bool known_ = false;
};

}  // namespace pmgpu::detail
