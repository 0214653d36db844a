#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "store/logs/log_layout.hpp"
#include "store/logs/new_segments.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// Appends to a log. A small append is a frame in the slab, and one sync; a large one is a commit.
/// Any thread may call it.
class LogWriter {
 public:
  /// It is asked before records take a commit, and may refuse them. Returns the length of the
  /// longest slab that may be opened.
  using MakeRoom = std::function<std::uint64_t(const Writer&, std::span<const NewRecord>)>;

  LogWriter(std::shared_ptr<Store> store, LogKey key, MakeRoom make_room = nullptr)
      : store_(std::move(store)), key_(std::move(key)), make_room_(std::move(make_room)) {}
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  /// Settles what it has appended, which gives that parity.
  ~LogWriter();

  /// Not of no records. Those whose source fills their segments always take a commit.
  std::uint64_t append(std::span<const NewRecord> records, const RecordSource& source = {});

  /// Whether an append waits for another change to the namespace, such as a repair.
  [[nodiscard]] bool is_held_up() const { return held_up_ > 0; }

 private:
  struct Request {
    std::span<const NewRecord> records;
    std::optional<std::uint64_t> first;
    std::exception_ptr error;
  };

  void serve(std::span<Request* const> requests) noexcept;
  std::uint64_t write(std::span<const NewRecord> records, const RecordSource& source = {});
  std::uint64_t write_filled(std::span<const NewRecord> records, const RecordSource& source);
  /// Empty unless the log has a slab that takes them.
  std::optional<std::uint64_t> write_frame(std::span<const NewRecord> records);
  /// So many bytes of the log's slab are used.
  [[nodiscard]] std::uint64_t used_of_slab() const;
  /// False if there is no room for another.
  bool renew_slab(const Writer& writer, std::uint64_t bytes);

  const std::shared_ptr<Store> store_;
  const LogKey key_;
  const MakeRoom make_room_;
  std::atomic<unsigned> held_up_{0};
  std::atomic<std::uint64_t> last_slab_{0};  // the id of the one that it has written to

  // No condition variable, whose end in a forked child would wait for the parent's threads.
  std::atomic<std::uint32_t> rounds_{0};
  std::mutex mutex_;  // guards the rest, and the requests
  std::vector<Request*> waiting_;
  bool is_serving_ = false;
};

/// For a change to a log. Throws Errc::busy if this thread has a Writer already, as in a progress
/// callback, whose caller would commit the log as it was before.
void require_free_for_log(Store& store, std::string_view name);

}  // namespace pmgpu::detail
