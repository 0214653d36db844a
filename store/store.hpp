#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <pmgpu/namespace.hpp>

#include "base/medium/medium.hpp"
#include "store/arrays/trust.hpp"
#include "store/format/catalog.hpp"
#include "store/format/shutdown_record.hpp"
#include "store/format/stored_state.hpp"
#include "store/sharing/array_uses.hpp"
#include "store/sharing/revisions.hpp"
#include "store/sharing/view_locks.hpp"
#include "store/space/allocator.hpp"

namespace pmgpu::detail {

/// How often a thread that waits for another's I/O looks whether the store has failed.
inline constexpr std::chrono::milliseconds kLookForFailure{100};

/// What to do with work that a writer left unfinished, where the medium fails to read or write it.
enum class IfStuck : bool { leave_pending, give_up };

struct PendingLog;

/// Something that fails where no host thread sees it, such as a kernel.
class FailureSource {
 public:
  FailureSource() = default;
  FailureSource(const FailureSource&) = delete;
  FailureSource& operator=(const FailureSource&) = delete;
  virtual ~FailureSource() = default;

  /// Passes a failure on to Store::fail_for_good.
  virtual void report_failure() const noexcept = 0;
};

/// An open namespace: its medium, the commit that this handle sees, and the way to the next one.
class Store : public std::enable_shared_from_this<Store> {
 public:
  static std::shared_ptr<Store> open(std::unique_ptr<Medium> medium, Mode mode,
                                     IfCutShort if_cut = IfCutShort::refuse);
  static std::shared_ptr<Store> format(std::unique_ptr<Medium> medium,
                                       const CreateOptions& options);

  /// The caller holds the lock that `mode` needs.
  Store(std::unique_ptr<Medium> medium, Mode mode, const Superblock& superblock);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  [[nodiscard]] const std::string& name() const { return medium_->name(); }
  [[nodiscard]] const Uuid& uuid() const { return uuid_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  /// Throws in a forked child, where no lock protects what would be read or written.
  [[nodiscard]] Medium& medium() const;
  [[nodiscard]] bool is_inherited() const { return medium_->locks().lost(); }
  /// Never changed once published.
  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;
  [[nodiscard]] NamespaceInfo info() const;
  /// The damaged copies of metadata that a writer rewrote on opening. It tells them once.
  [[nodiscard]] std::vector<std::string> take_repairs();
  /// What the medium holds now.
  [[nodiscard]] StoredState reread() const;

  /// Part of a committed array, read-only. Callers who ask for the same part share one mapping.
  [[nodiscard]] std::shared_ptr<Mapping> map(const ArrayRecord& array, Extent part);

  /// All views and reads share one.
  [[nodiscard]] std::shared_ptr<ViewLocks> view_locks();
  /// As open_pending_log(), which it calls once for each log.
  [[nodiscard]] std::shared_ptr<const PendingLog> pending_log(const Catalog& catalog);
  [[nodiscard]] ArrayUses& uses() { return uses_; }
  [[nodiscard]] Revisions& revisions() { return revisions_; }
  [[nodiscard]] ShutdownRecord& shutdowns() { return shutdowns_; }
  [[nodiscard]] Trust& trust() { return trust_; }

  /// From now on the handle writes no more: what is durable is unknown. The first cause is kept.
  void fail_for_good(const Error& cause) noexcept;
  /// It is asked before each commit, for as long as it lives.
  void listen_to(std::weak_ptr<const FailureSource> source);
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// Throws that cause, if there is one, and in a forked child.
  void require_sound() const;
  /// Runs `call`, whose failure is such a cause.
  template <class Call>
  void or_fail_for_good(const Call& call) {
    try {
      call();
    } catch (const Error& error) {
      fail_for_good(error);
      throw;
    } catch (const std::exception& error) {
      fail_for_good(Error(Errc::io, error.what()));
      throw;
    }
  }
  /// Any thread may call it. It does not succeed after a failure.
  void sync();

  /// The right to have a transaction open. One exists at a time.
  class TransactionLock {
   public:
    explicit TransactionLock(std::shared_ptr<Store> store);
    TransactionLock(const TransactionLock&) = delete;
    TransactionLock& operator=(const TransactionLock&) = delete;
    ~TransactionLock();

   private:
    std::shared_ptr<Store> store_;
  };

  /// Keeps other threads from committing. Throws Errc::read_only unless the handle may write.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock_writer();
  /// Gives `array` a new id, and space unless it has reservations. Returns the offset from which
  /// the medium holds only zeros.
  std::uint64_t place(ArrayRecord& array);

  // The caller of these has held lock_writer() since it looked at the catalog.
  [[nodiscard]] std::uint64_t next_generation() const { return superblock_.generation + 1; }
  [[nodiscard]] const Superblock& superblock() const { return superblock_; }
  [[nodiscard]] Allocator& allocator() { return allocator_; }
  /// Everything that `next` names has been written or flushed. The namespace gets `size`, or what
  /// its reservations need if that is more; by default it does not shrink.
  void commit(Catalog next, std::optional<std::uint64_t> size = std::nullopt);
  /// Makes both superblocks and both catalog copies hold `state`, durably.
  void heal(const StoredState& state);

 private:
  void adopt(StoredState state);
  void ask_failure_sources() const;
  void write_superblock(std::size_t copy, const Page& page);

  const std::unique_ptr<Medium> medium_;
  const Mode mode_;
  const Uuid uuid_;
  std::vector<std::string> warnings_;

  ArrayUses uses_;
  Revisions revisions_;
  ShutdownRecord shutdowns_;
  Trust trust_;
  std::atomic<bool> transaction_open_{false};

  std::recursive_mutex writing_;  // guards these three
  Allocator allocator_;
  std::array<Reservation, 2> catalog_reservations_;
  std::uint64_t next_array_id_ = 1;

  std::timed_mutex syncing_;
  std::once_flag failing_;
  std::optional<Error> failure_;  // set before failed_
  std::atomic<bool> failed_{false};

  mutable std::mutex publishing_;  // held while a commit writes the superblocks
  mutable std::mutex mutex_;       // guards the rest
  Superblock superblock_;
  std::vector<std::string> repairs_;
  std::vector<std::weak_ptr<const FailureSource>> failure_sources_;
  std::shared_ptr<const Catalog> catalog_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, std::weak_ptr<Mapping>> maps_;
  std::shared_ptr<ViewLocks> view_locks_;
  std::shared_ptr<const PendingLog> pending_log_;
};

/// Throws for a handle that has been moved from.
const std::shared_ptr<Store>& store_of(const Namespace& ns);

}  // namespace pmgpu::detail
