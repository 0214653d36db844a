#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/checkpoint/capture.hpp"
#include "access/checkpoint/checkpoint_layout.hpp"
#include "access/checkpoint/save_parity.hpp"
#include "access/processor/processor.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// One of the two places that a checkpoint's saves alternate between, and what is known of its
/// contents. It owns its space only from begin() to finish(). Buffers count in the order of their
/// names.
class CheckpointSlot {
 public:
  /// Whole chunks of one buffer or of its parity, but for the last.
  struct Piece {
    std::size_t buffer = 0;
    Extent part;
    bool is_parity = false;
  };

  CheckpointSlot(Processor& processor, std::shared_ptr<Store> store, const std::string& name,
                 const CheckpointBuffers& buffers);

  /// Whether it holds the digests of these arrays, having written or loaded them.
  [[nodiscard]] bool knows(const SaveRecords& save) const {
    return save.digests && save.digests->id == digests_id_;
  }
  /// Starts a save that hopes to take over `spare`. Without one, or if its digests and checksums
  /// cannot be read, the save copies everything.
  void expect(const std::optional<SaveRecords>& spare);
  /// Whether the save could skip chunks that the namespace does not trust.
  [[nodiscard]] bool is_in_doubt() const { return digests_id_ != 0 && !trusted_since_; }
  /// From now on this save captures every chunk, and keep() verifies those that have not changed.
  /// That needs staging memory, and lets captures be made before begin().
  void verify_while_keeping() { verifies_while_keeping_ = true; }
  /// Takes over a spare, or else new space.
  void begin(std::optional<SaveRecords> spare);
  /// After begin(), and before any capture: makes the damaged chunks count as changed.
  void verify_now(const RunSteps& run);
  /// For the path `mapped`; see choose_path() for what it throws.
  void attach();

  /// The buffers, and then their parity, in the order in which they must be captured.
  [[nodiscard]] std::vector<Piece> wholes() const;
  /// With no `staging` memory, the chunks go straight to the medium.
  void capture(Piece piece, std::byte* staging, ChunkReport* all_reports, std::uint64_t round,
               Capturer& stream) const;
  /// Writes or flushes what that copied, on this thread. Returns the bytes of data.
  std::uint64_t keep(Piece piece, std::byte* staging, const ChunkReport* all_reports,
                     std::uint64_t round);
  /// Writes the checksum tables and the digests, once every piece of data is kept, and meanwhile
  /// those of parity are.
  [[nodiscard]] SaveRecords finish(Workers& workers, const std::function<void()>& await_parity);
  /// Once that is committed.
  void grant_trust();

  /// After begin().
  [[nodiscard]] DeviceMask devices() const;
  /// With those of parity.
  [[nodiscard]] std::uint64_t chunks() const { return chunks_; }

 private:
  struct Buffer {
    std::string member;
    std::string label;
    std::span<const std::byte> source;
    std::uint64_t first_chunk;
    std::vector<std::uint32_t> sums;
    ArrayRecord array;
    SaveParity parity;
    std::uint64_t first_parity_chunk = 0;
    std::shared_ptr<Mapping> mapping;  ///< from its data to the end of its parity
    /// Last, since letting it go waits for the work that writes to the array's space.
    Address address;
  };
  bool load(const SaveRecords& spare);
  /// Those among these runs of whole chunks that fail their checksums, or cannot be read.
  [[nodiscard]] std::vector<Extent> find_damaged(const Buffer& buffer,
                                                 const std::vector<Extent>& runs) const;
  /// Of a piece's first byte, from the start of its buffer's data.
  [[nodiscard]] std::uint64_t offset_of(Piece piece) const;
  /// Writes or flushes these runs of a piece.
  void store(Piece piece, std::vector<Extent> runs, std::byte* staging) const;
  [[nodiscard]] ArrayRecord write_digests() const;

  Processor& processor_;
  std::shared_ptr<Store> store_;
  std::string name_;
  std::vector<Buffer> buffers_;
  std::uint64_t seed_ = draw_digest_seed();
  std::vector<Digest> digests_;
  std::uint64_t chunks_ = 0;
  Address digests_on_processor_;          // and then Capture::is_copied
  std::uint64_t digests_id_ = 0;          // 0 while the contents are unknown
  std::optional<Trust::Time> own_trust_;  // what its last save has granted

  // Of the save in flight.
  Trust::Time start_;
  std::optional<Trust::Time> trusted_since_;
  bool rewrites_parity_ = false;
  bool verifies_while_keeping_ = false;
  std::atomic<bool> skipped_{false};
};

}  // namespace pmgpu::detail
