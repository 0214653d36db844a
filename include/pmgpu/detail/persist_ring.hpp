#pragma once

// How a kernel has the host make a range durable, or read a page. Not part of the API.
//
// A thread takes a ticket from a counter in GPU memory, fences, and stores its range in that
// ticket's slot in pinned memory. A host thread takes the slots in order, makes their ranges
// durable, and stores how many it has done. Each word that both sides see has one side as its
// writer, since PCIe has no atomics between them. A thread waits only for the host and for threads
// that hold earlier tickets, which are running, so no block needs to be resident beside another.
//
// `Machine` gives the atomic operations, so that CPU threads run this same code in the tests.

#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail::ring {

inline constexpr std::uint64_t kLineBytes = 64;
inline constexpr std::uint64_t kSlots = 16384;
/// A longer range takes several slots, so that the host shows progress on the way.
inline constexpr std::uint64_t kMostLines = std::uint64_t{1} << 18U;
/// The first line takes 43 bits of a slot.
inline constexpr std::uint64_t kLargestArray = kLineBytes << 43U;
/// Set in a count that will rise no more.
inline constexpr std::uint64_t kFailed = std::uint64_t{1} << 63U;

enum class KernelFault : std::uint64_t { none, stalled, out_of_range };

/// A slot is one word, so it arrives whole. Its lap tells it from what the slot held before.
struct Slot {
  std::uint64_t word;

  PMGPU_HOST_DEVICE static std::uint64_t lap_of(std::uint64_t ticket) {
    return 1 + (ticket / kSlots % 2);
  }
  /// A request has 62 bits.
  PMGPU_HOST_DEVICE static Slot of(std::uint64_t ticket, std::uint64_t request) {
    return {(request << 2U) | lap_of(ticket)};
  }
  PMGPU_HOST_DEVICE static Slot of(std::uint64_t ticket, std::uint64_t line, std::uint64_t lines) {
    return of(ticket, (line << 19U) | lines);
  }
  [[nodiscard]] std::uint64_t request() const { return word >> 2U; }
  [[nodiscard]] bool holds(std::uint64_t ticket) const { return word % 4 == lap_of(ticket); }
  [[nodiscard]] std::uint64_t offset() const { return (word >> 21U) * kLineBytes; }
  [[nodiscard]] std::uint64_t bytes() const { return (word >> 2U) % (2 * kMostLines) * kLineBytes; }
};

/// In pinned memory. All starts as zeros.
struct HostQueue {
  alignas(128) std::uint64_t done;   ///< the host writes it
  alignas(128) std::uint64_t fault;  ///< kernels write the rest
  std::uint64_t subject;             ///< the element that a fault is about
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a kernel can index a std::array only with a flag
  alignas(128) std::uint64_t slots[kSlots];
};

/// In GPU memory.
struct KernelQueue {
  alignas(128) std::uint64_t tickets;
  /// As last fetched. Thousands of threads wait here, and one of them asks across the link.
  alignas(128) std::uint64_t done;
  alignas(128) std::uint64_t fetching;
};

struct Link {
  HostQueue* host = nullptr;
  KernelQueue* kernel = nullptr;
  std::uint32_t queues = 0;
  /// The fence alone makes a store durable, and no host thread listens.
  bool fence_only = false;
  std::uint64_t patience_ns = 0;
};

/// The range is durable once its queue has done `count` slots.
struct Place {
  std::uint64_t count = 0;
  std::uint32_t queue = 0;
};

template <class Machine>
class Client {
 public:
  PMGPU_HOST_DEVICE explicit Client(const Link& link) : link_(link) {}

  /// Covers this thread's earlier stores, and those of the threads that it has synchronized with.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Place post(std::uint32_t queue, std::uint64_t offset,
                                             std::uint64_t bytes) const {
    KernelQueue& own = link_.kernel[queue];
    std::uint64_t line = offset / kLineBytes;
    const std::uint64_t end = (offset + bytes + kLineBytes - 1) / kLineBytes;
    const std::uint64_t slots =
        link_.fence_only || bytes == 0 ? 0 : (end - line + kMostLines - 1) / kMostLines;
    const std::uint64_t done = Machine::load(own.done);
    std::uint64_t ticket = slots > 0 ? Machine::add(own.tickets, slots) : 0;
    Machine::fence_for_host();
    if ((done & kFailed) != 0) return {kFailed, queue};
    for (const std::uint64_t last = ticket + slots; ticket < last; ++ticket, line += kMostLines) {
      const std::uint64_t lines = end - line < kMostLines ? end - line : kMostLines;
      if (!fill(queue, ticket, done, Slot::of(ticket, line, lines))) return {kFailed, queue};
    }
    return {ticket, queue};
  }

  /// Posts one request and waits. The host sees what this thread did before, and if it returns
  /// true, this thread sees what the host wrote in answer.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool ask(std::uint32_t queue, std::uint64_t request) const {
    const std::uint64_t done = progress(queue);
    if ((done & kFailed) != 0) return false;
    const std::uint64_t ticket = Machine::add(link_.kernel[queue].tickets, 1);
    Machine::fence_for_host();
    if (!fill(queue, ticket, done, Slot::of(ticket, request))) return false;
    // The count that ends a wait may come from another thread, which orders nothing for this one.
    return wait({ticket + 1, queue}) && (fetch(queue) & ~kFailed) > ticket;
  }

  /// The queue's count, as last fetched.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t progress(std::uint32_t queue) const {
    return Machine::load(link_.kernel[queue].done);
  }

  /// The same, after this thread has fetched it unless another is doing so.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t poll(std::uint32_t queue) const {
    return look({kFailed - 1, queue});
  }

  /// False if the ring has failed, which it does when the queue stands still for too long.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool wait(Place place) const {
    if (place.count == 0 || place.count == kFailed) return place.count == 0;
    std::uint64_t last_done = kFailed;
    std::uint64_t last_change = 0;
    for (;;) {
      const std::uint64_t done = look(place);
      if ((done & ~kFailed) >= place.count) return true;
      if ((done & kFailed) != 0) return false;
      const std::uint64_t now = Machine::nanoseconds();
      if (done != last_done || now < last_change) {
        last_done = done;
        last_change = now;
      } else if (now - last_change > link_.patience_ns && fetch(place.queue) == done) {
        report_fault(KernelFault::stalled);
        return false;
      }
      const std::uint64_t ahead = place.count - 1 - done;
      Machine::pause(ahead < kFarAhead ? ahead * kPauseEachNs : kFarAhead * kPauseEachNs);
    }
  }

  /// Fails the whole ring, and tells the host why.
  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void report_fault(KernelFault fault) const {
    Machine::store_for_host(link_.host[0].fault, static_cast<std::uint64_t>(fault));
    fail_all_queues();
  }
  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void report_fault(KernelFault fault, std::uint64_t subject) const {
    if ((progress(0) & kFailed) != 0) return;  // it may only follow from the first failure
    Machine::store_for_host(link_.host[0].subject, subject);
    Machine::fence_for_host();
    report_fault(fault);
  }

 private:
  static constexpr std::uint64_t kPauseEachNs = 32;
  static constexpr std::uint64_t kFarAhead = 256;

  /// Waits until the host has taken what the slot held a lap before.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool fill(std::uint32_t queue, std::uint64_t ticket,
                                            std::uint64_t known_done, Slot slot) const {
    if (ticket >= known_done + kSlots && !wait({ticket - kSlots + 1, queue})) return false;
    Machine::store_for_host(link_.host[queue].slots[ticket % kSlots], slot.word);
    return true;
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t look(Place place) const {
    KernelQueue& own = link_.kernel[place.queue];
    const std::uint64_t known = Machine::load(own.done);
    if (known >= place.count) return known;
    // The first in line always asks. It may not be waiting yet, so the others take turns too.
    if (known + 1 == place.count) {
      Machine::let_host_answer();
      return fetch(place.queue, place.count);
    }
    if (Machine::load(own.fetching) != 0 || Machine::exchange(own.fetching, 1) != 0) return known;
    const std::uint64_t done = fetch(place.queue);
    Machine::store(own.fetching, 0);
    return done;
  }

  /// Asks a few times in a row while the count is below `wanted`.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t fetch(std::uint32_t queue,
                                                      std::uint64_t wanted = 0) const {
    std::uint64_t done = 0;
    unsigned asked = 0;
    do {
      done = Machine::load_from_host(link_.host[queue].done);
    } while (done < wanted && ++asked < 4);
    Machine::raise(link_.kernel[queue].done, done);
    if ((done & kFailed) != 0) fail_all_queues();
    return done;
  }

  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void fail_all_queues() const {
    for (std::uint32_t queue = 0; queue < link_.queues; ++queue) {
      std::uint64_t& done = link_.kernel[queue].done;
      Machine::raise(done, Machine::load(done) | kFailed);
    }
  }

  const Link& link_;
};

/// Elements behind a ring: all that a kernel needs to persist some.
struct Target {
  Link link;
  std::uint64_t offset = 0;  ///< of the first, in its array
  std::uint64_t size = 0;
  std::uint64_t element_bytes = 0;

  /// `worker` picks the queue, and is the same in all of a thread's calls.
  PMGPU_CALLS_MACHINE
  template <class Machine>
  [[nodiscard]] PMGPU_HOST_DEVICE Place post(std::uint32_t worker, std::uint64_t first,
                                             std::uint64_t count) const {
    const Client<Machine> client(link);
    if (first > size || count > size - first) {
      client.report_fault(KernelFault::out_of_range);
      return {kFailed, 0};
    }
    return client.post(worker % link.queues, offset + (first * element_bytes),
                       count * element_bytes);
  }
};

}  // namespace pmgpu::detail::ring
