#pragma once

// How a host thread feeds a log's records to kernels. Not part of the API.
//
// The host copies verified records to pinned memory, fills a row for each, and raises the persist
// ring's count. A thread takes a record only once it is there, so one that gives up leaves none
// behind. It then clears the row, and the host reuses the memory in order.

#include <cstdint>

#include <pmgpu/detail/byte_words.hpp>
#include <pmgpu/detail/persist_ring.hpp>

namespace pmgpu::detail::follows {

inline constexpr std::uint64_t kRows = 65536;

/// In pinned memory. Counts are from the follower's first record.
struct HostState {
  struct Row {
    std::uint64_t length;  ///< plus one; 0 once the record has been used
    std::uint64_t offset;
  };
  alignas(128) std::uint64_t end;  ///< of the log, as last seen
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a kernel can index a std::array only with a flag
  alignas(128) Row rows[kRows];
};

/// In GPU memory.
struct KernelState {
  alignas(128) std::uint64_t taken;
  alignas(128) std::uint64_t claims;  ///< the same, with those that are about to be withdrawn
  alignas(128) std::uint64_t end;
};

struct Link {
  ring::Link ring;
  HostState* host = nullptr;
  KernelState* state = nullptr;
  const unsigned char* memory = nullptr;
  std::uint64_t first = 0;
};

template <class Machine>
class Client {
 public:
  PMGPU_HOST_DEVICE explicit Client(const Link& link) : link_(link), ring_(link.ring) {}

  PMGPU_CALLS_MACHINE
  template <class Group, class Use>
  PMGPU_HOST_DEVICE bool next(const Group& group, std::uint64_t timeout_ns, Use& use) const {
    const bool leads = group.thread_rank() == 0;
    const std::uint64_t number = Machine::share(group, leads ? take(timeout_ns) : 0);
    if (number == kNone) return false;
    HostState::Row& row = link_.host->rows[number % kRows];
    // It acquires the host's stores, so no cache gives the bytes of an earlier record.
    std::uint64_t length = 0;
    while (leads && length == 0) length = Machine::load_from_host(row.length);
    length = Machine::share(group, length);
    use(link_.first + number, ByteView{link_.memory + row.offset, length - 1});
    group.sync();
    if (leads) {
      Machine::fence_for_host();
      Machine::store_for_host(row.length, 0);
    }
    return true;
  }

 private:
  static constexpr std::uint64_t kNone = ~std::uint64_t{0};
  static constexpr std::uint64_t kPauseNs = 2000;

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool claim(std::uint64_t fed) const {
    std::uint64_t& claims = link_.state->claims;
    if (Machine::load(claims) >= fed) return false;
    if (Machine::add(claims, 1) < fed) return true;
    Machine::add(claims, ~std::uint64_t{0});
    return false;
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool has_backlog(bool asks_host) const {
    KernelState& state = *link_.state;
    if (asks_host && Machine::load(state.end) <= Machine::load(state.taken))
      Machine::raise(state.end, Machine::load_from_host(link_.host->end));
    return Machine::load(state.end) > Machine::load(state.taken);
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t take(std::uint64_t timeout_ns) const {
    const std::uint64_t start = Machine::nanoseconds();
    std::uint64_t last_change = start;
    for (std::uint64_t fed = ring_.progress(0);;) {
      if (claim(fed & ~ring::kFailed)) return Machine::add(link_.state->taken, 1);
      // What the host has fed before a failure is good.
      if ((fed & ring::kFailed) != 0 && Machine::load(link_.state->taken) >= fed - ring::kFailed)
        return kNone;
      const std::uint64_t now = Machine::nanoseconds();
      const bool is_late = now - start >= timeout_ns;
      const bool is_behind = has_backlog(is_late);
      if (is_late && !is_behind) return kNone;
      const std::uint64_t before = fed;
      fed = ring_.poll(0);
      if (fed != before || !is_behind || now < last_change) last_change = now;
      if (now - last_change > link_.ring.patience_ns)
        ring_.report_fault(ring::KernelFault::stalled);
      if (fed == before) Machine::pause(kPauseNs);
    }
  }

  const Link& link_;
  ring::Client<Machine> ring_;
};

}  // namespace pmgpu::detail::follows
