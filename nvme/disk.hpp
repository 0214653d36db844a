#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include "base/medium/bulk_io.hpp"
#include "base/os/file.hpp"
#include "base/threads/semaphore.hpp"
#include "nvme/page_cache.hpp"
#include "nvme/uring.hpp"

namespace pmgpu::detail {

/// Bulk I/O on a file or block device, by the fastest means that the system allows: io_uring or
/// else plain calls, O_DIRECT or else buffered. Any thread may call it.
class Disk {
 public:
  using BatchRunner = std::function<decltype(run_on_uring)>;

  /// Borrows `file`, which is buffered.
  Disk(const File& file, Mode mode, BatchRunner run_batch = run_on_uring)
      : file_(file), mode_(mode), run_batch_(std::move(run_batch)), cache_(file) {}

  enum class Cached : bool { is_taken, is_ignored };
  /// It puts nothing into the page cache. Both throw IoError.
  IoTally read(std::span<const IoPiece> pieces, Cached what_is_cached = Cached::is_taken);
  IoTally write(std::span<const IoPiece> pieces);
  void write_buffered(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Such as "io_uring, O_DIRECT", with the reason for anything less.
  [[nodiscard]] std::string method();
  [[nodiscard]] PageCache& cache() { return cache_; }

  /// The file with O_DIRECT, or null where that is refused.
  [[nodiscard]] const File* direct();
  /// To be held during a write to direct(). A buffered write in the meantime could dirty a folio
  /// that spans both places, and the kernel would then keep its stale bytes.
  [[nodiscard]] std::shared_lock<std::shared_mutex> hold_off_buffered_writes();

  /// What `owner` keeps for as long as this file is open. `make` runs the first time.
  std::shared_ptr<void> attachment(const void* owner,
                                   const std::function<std::shared_ptr<void>()>& make);

 private:
  void open_direct();
  void refuse_direct(const std::string& reason);
  void run(const File& file, Mode direction, std::vector<IoPiece>& requests);
  void finish_directly(const File& file, Mode direction, IoPiece& request);

  const File& file_;
  const Mode mode_;
  const BatchRunner run_batch_;
  PageCache cache_;

  std::once_flag direct_opened_;
  std::optional<File> direct_;
  std::atomic<bool> direct_works_{true};

  /// For half of a ring's threads. A drive may finish all its requests at once, and would idle
  /// while they are summed and copied; this way the other half stands ready to start.
  Semaphore long_reads_{8};

  /// Shared by direct writes, and exclusive for a buffered one.
  struct Gate {
    std::mutex turnstile;  // keeps a run of direct writes from starving a buffered one
    std::shared_mutex passage;

    template <class Lock>
    Lock pass() {
      const std::scoped_lock place_in_line(turnstile);
      return Lock(passage);
    }
  };
  Gate own_writes_;
  /// Apart, since cuFile can wait for a kernel that waits for write().
  Gate outside_writes_;

  std::mutex refusals_mutex_;
  std::string direct_refusal_;
  std::optional<std::string> uring_refusal_;

  std::mutex attachments_mutex_;
  std::map<const void*, std::shared_ptr<void>> attachments_;
};

}  // namespace pmgpu::detail
