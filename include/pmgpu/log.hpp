#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu {

namespace detail {
struct OpenLog;
}

using RecordView = std::span<const std::byte>;

/// Consecutive records of a log. It owns their bytes.
class LogRecords {
 public:
  LogRecords() = default;
  LogRecords(LogRecords&&) noexcept = default;
  LogRecords& operator=(LogRecords&&) noexcept = default;
  ~LogRecords() = default;

  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] RecordView operator[](std::size_t index) const { return records_[index]; }
  [[nodiscard]] auto begin() const { return records_.begin(); }
  [[nodiscard]] auto end() const { return records_.end(); }

 private:
  friend class Log;

  std::vector<std::byte> memory_;
  std::vector<RecordView> records_;
};

/// Records of any length, numbered from 0 in the order of their appends. Each call sees the log as
/// it is by then, also in a reader, unless that has opened a snapshot. Once the log has been
/// removed, renamed, replaced or restored, calls throw Errc::changed.
///
/// Copies are cheap, and any thread may use them. They keep their namespace open.
class Log {
 public:
  static constexpr std::string_view kKind = "log";

  Log(const Namespace& ns, std::string_view name);
  /// A missing one is created at once, beside any transaction.
  static Log open_or_create(Namespace& ns, std::string_view name);

  [[nodiscard]] std::string name() const;
  /// The number of the oldest record that has not been cut off.
  [[nodiscard]] std::uint64_t first() const;
  /// The number that the next record will get.
  [[nodiscard]] std::uint64_t end() const;

  /// Returns the record's number, once it is durable. Threads that append through copies of one Log
  /// share their syncs. After Errc::io the record may still be there: reopen and look.
  std::uint64_t append(RecordView record);
  /// The same for several, of which a crash leaves all or none. Returns the first one's number.
  std::uint64_t append(std::span<const RecordView> records);
  /// Durably cuts off the records before number `first`, which is end() at most.
  void truncate(std::uint64_t first);

  /// Up to `count` records from number `first` on, and no more than about 4 MiB unless one is that
  /// long. It is empty only at the end. It stops before a damaged record, and throws Errc::damaged
  /// if that is the first. Errc::not_found is for one that has been cut off.
  [[nodiscard]] LogRecords read(std::uint64_t first, std::uint64_t count = UINT64_MAX) const;
  /// Whether record `number` has been appended by the end of the timeout.
  [[nodiscard]] bool wait_for(std::uint64_t number, std::chrono::duration<double> timeout) const;

 private:
  friend struct detail::Handles;

  std::shared_ptr<detail::OpenLog> state_;
};

}  // namespace pmgpu
