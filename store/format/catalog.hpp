#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <pmgpu/medium.hpp>

#include "base/persistent_map.hpp"
#include "store/format/records.hpp"
#include "store/format/snapshots.hpp"

namespace pmgpu::detail {

/// Where a catalog keeps an array.
struct ArrayKey {
  std::string object;
  std::string member;
  bool aside = false;

  bool operator<(const ArrayKey& other) const {
    return std::tie(object, member, aside) < std::tie(other.object, other.member, other.aside);
  }
};

/// What a backup is a copy of.
struct BackupMark {
  std::string source;  ///< its uuid
  std::uint64_t generation = 0;
  std::uint64_t stamp = 0;  ///< of the writer of that generation
  /// Something else has been stored in the backup since.
  bool is_changed = false;

  bool operator==(const BackupMark&) const = default;
};

using BytesByDevice = std::array<std::uint64_t, kMostDevices>;

/// The objects of one commit. A copy takes constant time and shares them, so an object is replaced
/// and never changed. A CatalogEdit leads from one catalog to the next.
class Catalog {
 public:
  using Objects = PersistentMap<std::string, std::shared_ptr<ObjectRecord>>;

  /// A reader's opens sooner, since its find() knows only the arrays that have changed.
  explicit Catalog(Mode mode = Mode::write) : mode_(mode) {}

  std::uint64_t generation = 0;
  std::uint64_t next_array_id = 1;
  /// A uint8 array, while it is committed and not yet retired.
  std::optional<ArrayRecord> redo_log;
  Snapshots snapshots;
  std::optional<BackupMark> backup;
  /// Null if it has only ever had one.
  std::shared_ptr<const DeviceTable> devices;
  /// The number that each of the last writers drew, by its first generation. Two copies of one
  /// namespace count the same generations, and these tell them apart.
  PersistentMap<std::uint64_t, std::uint64_t> stamps;

  void add_stamp(std::uint64_t first_generation, std::uint64_t stamp);
  /// Of the writer of that generation; 0 if it is not known.
  [[nodiscard]] std::uint64_t stamp_of(std::uint64_t commit) const;
  /// With the objects and the generation of one of its snapshots.
  [[nodiscard]] Catalog as_of(std::uint64_t snapshot) const;

  [[nodiscard]] const Objects& objects() const { return objects_; }
  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<ObjectRecord> object(std::string_view name) const;
  /// The plain array with this id, and its name; nulls if there is none.
  [[nodiscard]] std::pair<const std::string*, const ArrayRecord*> find(std::uint64_t id) const;
  /// Of every array that an object has or keeps aside.
  [[nodiscard]] std::vector<ArrayKey> keys() const;
  [[nodiscard]] const ArrayRecord& at(const ArrayKey& key) const;

  /// The ids of the arrays that the redo log names.
  [[nodiscard]] const std::set<std::uint64_t>& pending() const { return pending_; }
  /// Those with a range that is unsealed.
  [[nodiscard]] const std::set<std::uint64_t>& unsealed() const { return unsealed_; }
  /// The arrays that are sliding, by id.
  [[nodiscard]] const std::map<std::uint64_t, const ArrayRecord*>& slides() const {
    return slides_;
  }
  /// The names of the logs that have one, by its id.
  [[nodiscard]] const PersistentMap<std::uint64_t, std::string>& slabs() const { return slabs_; }
  /// Of all arrays, with their tables.
  [[nodiscard]] BytesByDevice stored_bytes() const;
  /// What only its snapshots have. It looks at every array, if they have any.
  [[nodiscard]] BytesByDevice snapshot_bytes() const;

  /// By ascending names, each once. Null removes an object.
  void replace(std::vector<Objects::Entry> changes);

 private:
  void index(const std::string& name, const ObjectRecord& object);
  void forget(const ObjectRecord& object);

  Mode mode_;
  Objects objects_;
  PersistentMap<std::uint64_t, std::string> names_;  // of plain arrays, by id
  std::set<std::uint64_t> pending_;
  std::set<std::uint64_t> unsealed_;
  std::map<std::uint64_t, const ArrayRecord*> slides_;
  PersistentMap<std::uint64_t, std::string> slabs_;
  BytesByDevice bytes_of_objects_{};
};

/// Calls `visit(owner's name, record)` for all arrays that take space, but for those of snapshots.
template <class AnyCatalog, class Visit>
void for_each_stored_array(AnyCatalog& catalog, const Visit& visit) {
  for (const auto& [name, object] : catalog.objects()) {
    for (auto& [member, array] : object->arrays) visit(name, array);
    for (auto& [member, array] : object->aside) visit(name, array);
  }
  if (catalog.redo_log) visit("redo log", *catalog.redo_log);
}

}  // namespace pmgpu::detail
