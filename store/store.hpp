#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include <pmgpu/namespace.hpp>

#include "base/medium.hpp"
#include "store/allocator.hpp"
#include "store/catalog.hpp"
#include "store/snapshot.hpp"

namespace pmgpu::detail {

/// An open namespace: its medium, the commit that this handle sees, and the way to the next one.
class Store : public std::enable_shared_from_this<Store> {
 public:
  static std::shared_ptr<Store> open(std::unique_ptr<Medium> medium, Mode mode);
  static std::shared_ptr<Store> format(std::unique_ptr<Medium> medium,
                                       const CreateOptions& options);

  /// The caller holds the lock that `mode` needs.
  Store(std::unique_ptr<Medium> medium, Mode mode, const Superblock& superblock);

  [[nodiscard]] const std::string& name() const { return medium_->name(); }
  [[nodiscard]] const Uuid& uuid() const { return uuid_; }
  /// Throws in a forked child, where no lock protects what would be read or written.
  [[nodiscard]] Medium& medium() const;
  /// Never changed once published.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;
  [[nodiscard]] NamespaceInfo info() const;
  /// What the medium holds now.
  [[nodiscard]] Snapshot reread() const;

  /// Part of a committed array, read-only. Callers who ask for the same part share one mapping.
  [[nodiscard]] std::shared_ptr<Mapping> map(const ArrayRecord& array, Extent part);

  /// The right to call what follows. One turn exists at a time.
  class Turn {
   public:
    explicit Turn(std::shared_ptr<Store> store);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    std::shared_ptr<Store> store_;
  };

  [[nodiscard]] Allocation allocate(std::uint64_t bytes) { return allocator_.allocate(bytes); }
  [[nodiscard]] std::uint64_t new_array_id() { return next_array_id_++; }
  /// Everything that `next` names has been written or flushed.
  void commit(Catalog next);
  /// Makes both superblocks and both catalog copies hold `snapshot`, durably.
  void heal(const Snapshot& snapshot);
  void sync();

 private:
  void adopt(Snapshot snapshot);
  void write_superblock(std::size_t copy, const Page& page);

  const std::unique_ptr<Medium> medium_;
  const Mode mode_;
  const Uuid uuid_;
  std::vector<std::string> warnings_;

  // Owned by the holder of the turn.
  std::atomic<bool> turn_taken_{false};
  Allocator allocator_;
  std::array<Lease, 2> catalog_leases_;
  std::uint64_t next_array_id_ = 1;
  /// Why the handle writes no more: what is durable is unknown once a sync has failed.
  std::string failure_;

  mutable std::mutex publishing_;  // held while a commit writes the superblocks
  mutable std::mutex mutex_;       // guards the rest
  Superblock superblock_;
  std::shared_ptr<const Catalog> catalog_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, std::weak_ptr<Mapping>> maps_;
};

}  // namespace pmgpu::detail
