#pragma once

// How kernels hand records to the host thread that appends them to a log. Not part of the API.
//
// A thread takes tickets from the persist ring's counter, writes its record to pinned memory,
// fences, and posts a row for its first ticket. The host takes the rows in order, appends their
// records in bulk, clears the rows, and counts the tickets as done. So one count says both what is
// durable and what may be overwritten. No user code runs between a ticket and its row.

#include <cstdint>

#include <pmgpu/detail/byte_words.hpp>
#include <pmgpu/detail/persist_ring.hpp>

namespace pmgpu::detail::appends {

/// A log's record takes a ticket for each line that it fills, and lies in those tickets' lines.
PMGPU_HOST_DEVICE constexpr std::uint64_t tickets_for(std::uint64_t bytes) {
  return bytes == 0 ? 1 : (bytes + ring::kLineBytes - 1) / ring::kLineBytes;
}

/// In GPU memory.
struct KernelState {
  /// No more than the count of tickets that are done. Unlike that, it orders the host's reads.
  alignas(128) std::uint64_t reusable;
  alignas(128) std::uint64_t fetching;
};

struct Link {
  ring::Link ring;
  KernelState* state = nullptr;
  std::uint64_t* rows = nullptr;  ///< in pinned memory; 0 until one is posted
  std::uint64_t row_count = 0;    ///< a power of two
  std::uint64_t* memory = nullptr;
};

template <class Machine>
class Client {
 public:
  PMGPU_HOST_DEVICE explicit Client(const Link& link) : link_(link), ring_(link.ring) {}

  /// The first of so many tickets, once their rows are free; ring::kFailed if they never are.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t take(std::uint64_t tickets) const {
    if ((ring_.progress(0) & ring::kFailed) != 0) return ring::kFailed;
    const std::uint64_t first = Machine::add(link_.ring.kernel->tickets, tickets);
    const std::uint64_t reusable = Machine::load_ordered(link_.state->reusable);
    if (first + tickets <= reusable + link_.row_count) return first;
    const std::uint64_t needed = first + tickets - link_.row_count;
    if (!ring_.wait({needed, 0})) return ring::kFailed;
    // Reads of one word across the link take turns, so one thread asks for all.
    KernelState& state = *link_.state;
    while (Machine::load_ordered(state.reusable) < needed) {
      if (Machine::load(state.fetching) != 0 || Machine::exchange(state.fetching, 1) != 0) {
        Machine::pause(kPauseNs);
        continue;
      }
      const std::uint64_t known = Machine::load_ordered(state.reusable);
      const std::uint64_t done = Machine::load_from_host(link_.ring.host->done) & ~ring::kFailed;
      Machine::replace_ordered(state.reusable, known, done);
      Machine::store(state.fetching, 0);
    }
    return first;
  }

  /// After Machine::fence_for_host().
  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void post(std::uint64_t ticket, std::uint64_t row) const {
    Machine::store_for_host(link_.rows[ticket & (link_.row_count - 1)], row);
  }

  /// One for all that has taken a ticket by now.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Receipt receipt_for_all(Receipt::Status status) const {
    return {status, Machine::load(link_.ring.kernel->tickets)};
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  [[nodiscard]] PMGPU_HOST_DEVICE bool wait(const Group& group, Receipt receipt) const {
    const bool is_durable = group.thread_rank() == 0 && receipt && ring_.wait({receipt.ticket, 0});
    return Machine::share(group, is_durable ? 1 : 0) != 0;
  }

  /// For a log, whose rows hold a record's length plus one.
  PMGPU_CALLS_MACHINE
  template <class Group>
  PMGPU_HOST_DEVICE Receipt append(const Group& group, ByteView record) const {
    constexpr std::uint64_t kLineWords = ring::kLineBytes / 8;
    if (record.size > link_.row_count * ring::kLineBytes) return {Receipt::Status::too_long};
    const std::uint64_t tickets = tickets_for(record.size);
    // It also lets each thread see what the others have stored in the record.
    const std::uint64_t first = Machine::share(group, group.thread_rank() == 0 ? take(tickets) : 0);
    if (first == ring::kFailed) return {Receipt::Status::failed};
    // Whole lines, which the host's memory takes without reading them first.
    const std::uint64_t mask = (link_.row_count * kLineWords) - 1;
    for (std::uint64_t i = group.thread_rank(); i < tickets * kLineWords; i += group.size()) {
      link_.memory[((first * kLineWords) + i) & mask] =
          8 * i < record.size ? word_of(record, i) : 0;
    }
    // A release is cumulative: after the barrier, one thread's fence covers the stores of all.
    group.sync();
    if (group.thread_rank() == 0) {
      Machine::fence_for_host();
      post(first, record.size + 1);
    }
    return {Receipt::Status::accepted, first + tickets};
  }

 private:
  static constexpr std::uint64_t kPauseNs = 500;

  const Link& link_;
  ring::Client<Machine> ring_;
};

}  // namespace pmgpu::detail::appends
