#pragma once

#include <memory>
#include <span>
#include <vector>

#include "access/services/ring_service.hpp"
#include "store/logs/log_writer.hpp"

namespace pmgpu::detail {

/// The host's side of pmgpu/detail/append_ring.hpp. Its failures are its own.
class AppendService final : public RingService {
 public:
  /// What a row says: the length of a record in the ring, or a keyed::Change in the room.
  enum class Rows : bool { of_log, of_keyed_store };

  /// `memory` has the rows, and the records behind them.
  AppendService(const Processor& processor, const std::string& name, Rows kind,
                std::uint64_t row_count, std::shared_ptr<Mapping> memory,
                std::shared_ptr<LogWriter> writer);

  /// Waits until so many tickets are done, and throws if they are not.
  void finish(std::uint64_t tickets);

 private:
  /// Rows that have been taken.
  struct Round {
    std::vector<NewRecord> records;
    std::uint64_t tickets = 0;
    std::uint64_t bytes = 0;
    std::uint64_t padding = 0;  ///< of a log's records, to whole lines
    bool has_empty_record = false;
  };

  std::uint64_t answer(ring::HostQueue& queue, std::uint64_t first) override;
  [[nodiscard]] Error explain(ring::KernelFault fault, std::uint64_t subject) const override;
  /// Adds what has been posted behind it. The round begins at ticket `first`.
  void take_rows(Round& round, std::uint64_t first) const;
  [[nodiscard]] RecordSource source_of(const Round& round) const;
  [[nodiscard]] NewRecord record_of(std::uint64_t ticket, std::uint64_t row) const;

  const std::string name_;
  const Rows kind_;
  const std::shared_ptr<Mapping> memory_;
  const std::span<std::uint64_t> rows_;
  const std::span<const std::byte> records_;
  const std::shared_ptr<LogWriter> writer_;
  const unsigned threads_;

  // The thread's own.
  Round round_;
  Round next_round_;
  std::uint64_t most_bytes_ = 4_MiB;
};

}  // namespace pmgpu::detail
