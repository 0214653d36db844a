#include "access/services/append_service.hpp"

#include <algorithm>
#include <thread>

#include <pmgpu/detail/keyed_client.hpp>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

AppendService::AppendService(const Processor& processor, const std::string& name, Rows kind,
                             std::uint64_t row_count, std::shared_ptr<Mapping> memory,
                             std::shared_ptr<LogWriter> writer)
    : RingService(processor, {"append to " + quote(name), "pmgpu-append"},
                  std::make_shared<FailStop>()),
      name_(name),
      kind_(kind),
      memory_(std::move(memory)),
      rows_(reinterpret_cast<std::uint64_t*>(memory_->bytes().data()), row_count),
      records_(memory_->bytes().subspan(rows_.size_bytes())),
      writer_(std::move(writer)),
      threads_(thread_count() > 4 ? thread_count() - 1 : thread_count()) {}

Error AppendService::explain(ring::KernelFault /*fault*/, std::uint64_t /*subject*/) const {
  return {Errc::timed_out,
          fmt::format("a kernel gave up waiting for {} to take its records: the medium has "
                      "stalled, another change to the namespace has taken that long, or the kernel "
                      "did not run on the stream that launch() was given",
                      quote(name_))};
}

void AppendService::finish(std::uint64_t tickets) {
  const auto awake = keep_awake();
  Stopwatch stalled;
  for (std::uint64_t seen = done(); seen < tickets;) {
    require_sound();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    const std::uint64_t before = std::exchange(seen, done());
    if (seen != before || writer_->is_held_up()) stalled = {};
    if (stalled.seconds() < std::chrono::duration<double>(host_patience()).count()) continue;
    or_fail_for_good(
        [&] { fail(Errc::timed_out, "cannot {}: the medium has stalled", settings().task); });
  }
  require_sound();
}

inline NewRecord AppendService::record_of(std::uint64_t ticket, std::uint64_t row) const {
  if (kind_ == Rows::of_log && row - 1 <= records_.size()) {
    // It may go round the ring's end.
    const RecordView rest = records_.subspan((ticket & (rows_.size() - 1)) * ring::kLineBytes);
    const std::uint64_t head = std::min(row - 1, rest.size());
    return {rest.first(head), records_.first(row - 1 - head)};
  }
  const auto [cell, bytes] = keyed::Change::of(row);
  if (kind_ == Rows::of_log || (cell * keyed::kCellBytes) + bytes > records_.size())
    fail(Errc::invalid_argument, "a kernel has overwritten the ring of {}", quote(name_));
  return {records_.subspan(cell * keyed::kCellBytes, bytes)};
}

void AppendService::take_rows(Round& round, std::uint64_t first) const {
  // This loop bounds the rate of short records. Locals stay in registers across its atomics.
  constexpr std::uint64_t kRowsAhead = 512;
  const std::span<std::uint64_t> rows = rows_;
  const std::uint64_t mask = rows.size() - 1;
  const bool is_log = kind_ == Rows::of_log;
  Round own = std::move(round);
  for (const std::uint64_t most = most_bytes_; own.bytes < most;) {
    const std::uint64_t ticket = first + own.tickets;
    const std::atomic_ref slot(rows[ticket & mask]);
    const std::uint64_t row = slot.load(std::memory_order_acquire);
    if (row == 0) break;
    slot.store(0, std::memory_order_relaxed);
    __builtin_prefetch(&rows[(ticket + kRowsAhead) & mask]);
    __builtin_prefetch(&rows[(ticket + kRowsAhead + 8) & mask]);
    const std::uint64_t tickets = is_log ? appends::tickets_for(row - 1) : 1;
    own.tickets += tickets;
    if (!is_log && row == keyed::Change::kEmptyRow) continue;
    const std::uint64_t bytes = own.records.emplace_back(record_of(ticket, row)).size();
    own.bytes += room_for(is_log ? tickets * ring::kLineBytes : bytes);
    own.padding += (tickets * ring::kLineBytes) - padded_record(bytes);
    own.has_empty_record |= bytes == 0;
  }
  round = std::move(own);
}

RecordSource AppendService::source_of(const Round& round) const {
  // An empty record takes a line of the ring, and none of a segment.
  if (kind_ != Rows::of_log || round.has_empty_record || round.padding > round.bytes / 12)
    return {};
  return {records_, ring::kLineBytes};
}

std::uint64_t AppendService::answer(ring::HostQueue& /*queue*/, std::uint64_t first) {
  // With a record of 1 KiB more, a round is still one segment.
  constexpr std::uint64_t kLongestRound = 63_MiB;
  // One more takes the next round's rows meanwhile.
  if (first == 0) set_thread_count(threads_);
  take_rows(round_, first);
  if (round_.tickets == 0) return 0;
  const Stopwatch watch;
  const bool is_full = round_.bytes >= most_bytes_;
  const auto append = [&] { writer_->append(round_.records, source_of(round_)); };
  if (is_full) {
    run_beside([&] { take_rows(next_round_, first + round_.tickets); }, append);
  } else if (!round_.records.empty()) {
    append();
  }
  // Kernels see progress only between rounds.
  if (watch.seconds() > std::chrono::duration<double>(kernel_patience()).count() / 16) {
    most_bytes_ = std::max<std::uint64_t>(most_bytes_ / 2, 256_KiB);
  } else if (is_full) {
    most_bytes_ = std::min(2 * most_bytes_, kLongestRound);
  }
  const std::uint64_t tickets = round_.tickets;
  round_.records.clear();
  round_ = {std::move(round_.records)};
  std::swap(round_, next_round_);
  return tickets;
}

}  // namespace pmgpu::detail
