#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "store/arrays/trust.hpp"
#include "store/commit/writer.hpp"
#include "store/devices/read_counts.hpp"
#include "store/fail_stop.hpp"
#include "store/format/shutdown_record.hpp"
#include "store/logs/open_slabs.hpp"
#include "store/logs/room_grants.hpp"
#include "store/parity/repairs.hpp"
#include "store/sharing/array_uses.hpp"
#include "store/sharing/revisions.hpp"
#include "store/sharing/view_locks.hpp"

namespace pmgpu::detail {

struct PendingLog;
class SnapshotHold;

/// An open namespace: its devices, the commit that this handle sees, and what its reads share. A
/// Writer leads to the next commit.
class Store : public FailStopDevices, public std::enable_shared_from_this<Store> {
 public:
  struct Opening {
    IfCutShort if_cut = IfCutShort::refuse;
    /// A reader takes time only for what has changed since this commit of another reader.
    const Commit* known = nullptr;
    DeviceSearch search;
  };

  static std::shared_ptr<Store> open(std::unique_ptr<Medium> medium, Mode mode,
                                     const Opening& opening);
  static std::shared_ptr<Store> open(std::unique_ptr<Medium> medium, Mode mode) {
    return open(std::move(medium), mode, Opening());
  }
  static std::shared_ptr<Store> format(std::unique_ptr<Medium> medium,
                                       const CreateOptions& options);

  /// It takes the devices of `stored`.
  Store(Assembly& stored, Mode mode);
  ~Store();

  [[nodiscard]] const Uuid& uuid() const { return uuid_; }
  [[nodiscard]] std::string uuid_text() const;
  /// Whether new arrays get it.
  [[nodiscard]] bool gives_parity() const { return gives_parity_; }
  /// Never changed once published.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const { return commit_state_.catalog(); }
  [[nodiscard]] NamespaceInfo info() const;
  [[nodiscard]] ObjectInfo describe(const std::string& name, const ObjectRecord& object) const;
  /// Of a device that is not present.
  [[nodiscard]] std::string describe_fault(unsigned device) const;
  [[nodiscard]] std::vector<std::string> paths_of(DeviceMask numbers) const;
  /// What its home device holds now.
  [[nodiscard]] StoredState reread() const { return commit_state_.reread(devices().home()); }
  /// The damaged copies of metadata that a writer rewrote on opening. It tells them once.
  [[nodiscard]] std::vector<std::string> take_repairs();

  // For a reader that has no handle yet: from now on its arrays do not follow changes.
  void show_snapshot(std::string_view name);
  /// Its own commit, which was the newest after `passing` began.
  void show_snapshot(std::shared_ptr<SnapshotHold> passing);
  /// Null unless it shows one.
  [[nodiscard]] const std::shared_ptr<SnapshotHold>& snapshot() const { return snapshot_; }

  /// Part of a committed array, read-only. Those who ask for the same part of one revision share a
  /// mapping.
  [[nodiscard]] std::shared_ptr<Mapping> map(const ArrayRecord& array, Extent part);
  /// All views and reads share one.
  [[nodiscard]] std::shared_ptr<ViewLocks> view_locks();
  /// Unless a view or a read has them, they are opened anew for the next.
  void close_view_locks();
  /// As open_pending_log(), which it calls once for each log.
  [[nodiscard]] std::shared_ptr<const PendingLog> pending_log(const Catalog& catalog);
  void forget_pending_log();

  /// For whoever keeps maps of it without keeping it open. A forked child does not call it.
  void call_on_closing(void (*call)()) { on_closing_ = call; }

  [[nodiscard]] CommitState& commit_state() { return commit_state_; }
  [[nodiscard]] ArrayUses& uses() { return uses_; }
  [[nodiscard]] Revisions& revisions() { return revisions_; }
  [[nodiscard]] ShutdownRecords& shutdowns() { return shutdowns_; }
  [[nodiscard]] ReadCounts& read_counts() { return read_counts_; }
  [[nodiscard]] Repairs& repairs() { return repairs_; }
  [[nodiscard]] Trust& trust() { return trust_; }
  [[nodiscard]] OpenSlabs& open_slabs() { return open_slabs_; }
  [[nodiscard]] RoomGrants& room_grants() { return room_grants_; }
  /// Shared by those who fill new arrays with neither a transaction nor a Writer. Whoever changes
  /// the devices or their sizes takes it alone, before the Writer.
  [[nodiscard]] std::shared_mutex& drafting() { return drafting_; }

 private:
  const Uuid uuid_;
  const bool gives_parity_;
  std::vector<std::string> warnings_;
  ArrayUses uses_;
  Revisions revisions_;
  ShutdownRecords shutdowns_;
  ReadCounts read_counts_;
  Repairs repairs_;
  Trust trust_;
  OpenSlabs open_slabs_;
  RoomGrants room_grants_;
  std::shared_mutex drafting_;
  CommitState commit_state_;
  std::shared_ptr<SnapshotHold> snapshot_;
  std::atomic<void (*)()> on_closing_{nullptr};

  std::mutex mutex_;  // guards the rest
  std::vector<std::string> repairs_on_opening_;
  std::map<std::array<std::uint64_t, 5>, std::weak_ptr<Mapping>> maps_;
  std::size_t maps_after_sweep_ = 0;
  std::shared_ptr<ViewLocks> view_locks_;
  std::shared_ptr<const PendingLog> pending_log_;
};

/// What to do with work that a writer left unfinished, where the medium fails to read or write it.
enum class IfStuck : bool { leave_pending, give_up };

/// Finishes the batch, the slides and the edits that an earlier writer left. Returns what it could
/// not finish, and what was lost.
std::vector<std::string> recover(const Writer& writer, IfStuck if_stuck);

/// As NamespaceDevice has it.
std::string id_text(const DeviceRecord& device);

/// Throws for a handle that has been moved from.
const std::shared_ptr<Store>& store_of(const Namespace& ns);

}  // namespace pmgpu::detail
