#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "store/format/stored_state.hpp"

namespace pmgpu::detail {

/// What has happened to arrays in place, as of now and not of the commit that it sees: a reader
/// looks at the medium in each call. A commit announces each change before its first byte, so a
/// read that finds no news afterwards saw none of it. Any thread may call it.
class Revisions {
 public:
  struct News {
    InPlace state;
    std::shared_ptr<const Catalog> catalog;  ///< that tells of it
  };

  Revisions(Medium& medium, Mode mode) : medium_(medium), mode_(mode) {}

  void learn(std::shared_ptr<const Catalog> catalog);
  /// Of one that was read from the medium, behind these superblocks.
  void learn(std::shared_ptr<const Catalog> catalog, const std::array<Page, 2>& superblock_pages);

  /// The record's own state, if the array was never changed or its place no longer has a later one.
  [[nodiscard]] News news_of(const ArrayRecord& array);
  /// Whether its bytes have been changed in place since this record was made.
  [[nodiscard]] bool has_changed(const ArrayRecord& array);
  /// For a record with a slide: whether that has gone on since.
  [[nodiscard]] bool has_moved(const ArrayRecord& array);
  [[nodiscard]] std::shared_ptr<const Catalog> newest_catalog();

  /// Of the edit that is open now, for which a read has waited in vain.
  void note_long_edit(std::uint64_t id);
  [[nodiscard]] bool is_in_long_edit(std::uint64_t id);

 private:
  using Header = std::array<std::byte, sizeof(Superblock)>;
  struct Changed {
    InPlace state;
    std::uint64_t data_offset = 0;
  };
  /// Catches up, and then guards what is known.
  [[nodiscard]] std::unique_lock<std::mutex> look();
  void catch_up();

  Medium& medium_;
  const Mode mode_;
  std::mutex catching_up_;
  std::mutex mutex_;  // guards the rest
  Header seen_{};     // of superblock 0, which a commit writes first
  std::shared_ptr<const Catalog> catalog_;
  // By array id.
  std::map<std::uint64_t, Changed> changed_;
  std::map<std::uint64_t, std::uint64_t> slid_bytes_;
  std::map<std::uint64_t, std::uint64_t> long_edits_;  // the generation that began each
};

/// What `next` must remember, so that a reader learns of a change even after the array is removed.
std::vector<RemovedArray> removed_but_still_read(const Catalog& last, const Catalog& next,
                                                 const RangeLocks& locks);

}  // namespace pmgpu::detail
