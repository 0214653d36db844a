#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "store/devices/device_set.hpp"
#include "store/format/stored_state.hpp"

namespace pmgpu::detail {

/// What has happened to arrays in place, as of now and not of the commit that it sees: a reader
/// looks at the medium in each call. A commit announces each change before its first byte, so a
/// read that finds no news afterwards saw none of it. Any thread may call it.
class Revisions {
 public:
  struct News {
    InPlace state;
    /// The array with that state, at the place and length that it has by now. It may be null if
    /// the state is the one that was asked about.
    std::shared_ptr<const ArrayRecord> record;
    std::shared_ptr<const Catalog> catalog;  ///< that tells of it
  };

  Revisions(DeviceSet& devices, Mode mode) : devices_(devices), mode_(mode) {}

  /// Of a writer's own commit.
  void learn(std::shared_ptr<const Catalog> catalog, std::span<const RetiredArray> retired);
  /// Of one that was read from the medium.
  void learn(const StoredState& state);

  /// For a writer's handle: while the result lives, the array's last place outlasts its removal,
  /// as it does for a reader by the pin.
  [[nodiscard]] std::shared_ptr<const void> follow(std::uint64_t id);

  /// As of `catalog`, by default the newest. It is the record's own state if there is no later one
  /// that has all its rows.
  [[nodiscard]] News news_of(const ArrayRecord& array,
                             std::shared_ptr<const Catalog> catalog = nullptr);
  /// Whether its bytes have been changed in place since this record was made.
  [[nodiscard]] bool has_changed(const ArrayRecord& array,
                                 const std::shared_ptr<const Catalog>& catalog = nullptr);
  /// For a record with a slide: whether that has gone on since.
  [[nodiscard]] bool has_moved(const ArrayRecord& array);
  [[nodiscard]] std::shared_ptr<const Catalog> newest_catalog();

  /// Of a reader.
  [[nodiscard]] Commit newest_commit();

  /// Of the edit that is open now, for which a read has waited in vain.
  void note_long_edit(std::uint64_t id);
  [[nodiscard]] bool is_in_long_edit(std::uint64_t id);

 private:
  using Header = std::array<std::byte, offsetof(Superblock, device)>;
  using Headers = std::array<Header, kMostDevices>;
  using Record = std::shared_ptr<const ArrayRecord>;

  /// Catches up, and then guards what is known.
  [[nodiscard]] std::unique_lock<std::mutex> look();
  void catch_up();
  /// The device to read the next commit from.
  [[nodiscard]] unsigned choose_source() const;
  void learn_of_removal(ArrayRecord last, const std::vector<Reservation>& space);
  /// It may be null if the array was never changed.
  [[nodiscard]] Record last_state(std::uint64_t id,
                                  const std::shared_ptr<const Catalog>& catalog) const;

  DeviceSet& devices_;
  const Mode mode_;
  std::mutex catching_up_;  // guards the next, and is taken first
  Superblock superblock_;   // of `catalog_`, in a reader
  std::mutex mutex_;        // guards the rest
  Headers seen_{};          // of each superblock 0, which a commit writes first
  std::shared_ptr<const Catalog> catalog_;
  // By array id.
  std::map<std::uint64_t, Record> retired_;
  std::map<std::uint64_t, std::weak_ptr<Record>> followed_;  // with reservations, once removed
  std::size_t followed_after_sweep_ = 0;
  std::map<std::uint64_t, std::uint64_t> long_edits_;  // the generation that began each
};

}  // namespace pmgpu::detail
