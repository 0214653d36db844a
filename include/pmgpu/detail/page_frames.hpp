#pragma once

// How a kernel reads pages that the host fetches for it. Not part of the API.
//
// Frames in pinned memory hold the pages. A page can lie only in the frames of one set, whose words
// are in GPU memory; the host never sees those, and only fills the frame that it is told to. A
// reader pins a frame while it copies from it, and a frame gets a new page only when nobody has it
// pinned. A thread has one pin at most. With it, it waits only for that very page to arrive, and
// whoever asks the host for the page waits for no frame. So no circle of waits can form, however
// few the frames are.
//
// `Machine` gives the atomic operations, so that CPU threads run this same code in the tests.

#include <cstddef>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>
#include <pmgpu/detail/persist_ring.hpp>

namespace pmgpu::detail::paging {

inline constexpr std::uint64_t kPageBytes = 4096;
inline constexpr unsigned kWays = 8;
/// A request on the ring is a page and a frame, in 62 bits.
inline constexpr unsigned kFrameBits = 26;
inline constexpr std::uint64_t kMostFrames = std::uint64_t{1} << kFrameBits;
inline constexpr std::uint64_t kLargestArray = kPageBytes << (62U - kFrameBits);

/// A frame's word: its page plus 1, or 0 for none, above this flag, above the count of pins.
inline constexpr std::uint64_t kLoading = std::uint64_t{1} << 24U;
inline constexpr std::uint64_t kFirstTag = 2 * kLoading;

/// In GPU memory. All starts as zeros.
struct Set {
  // NOLINTBEGIN(modernize-avoid-c-arrays): a kernel can index a std::array only with a flag
  alignas(32) std::uint64_t frames[kWays];
  std::uint64_t used_at[kWays];  ///< in turns
  // NOLINTEND(modernize-avoid-c-arrays)
  /// Odd while one thread changes which page a frame has.
  std::uint64_t turn;
};

/// Elements behind a ring: all that a kernel needs to read some.
struct Source {
  ring::Link link;
  /// The frames, or all of the array where there are no sets.
  const std::byte* memory = nullptr;
  Set* sets = nullptr;
  std::uint32_t set_count = 0;
  std::uint64_t size = 0;
};

/// Neighbouring pages take neighbouring sets, so an array no larger than the frames fits whole.
/// Each round of the sets starts somewhere else, so a stride does not meet in one of them.
PMGPU_HOST_DEVICE inline std::uint32_t set_of(std::uint64_t page, std::uint32_t set_count) {
  const std::uint64_t start = (page / set_count * 0x9E3779B97F4A7C15ULL) >> 32U;
  return static_cast<std::uint32_t>((page + start) % set_count);
}

/// One thread's hold on one page.
template <class Machine>
class Pin {
 public:
  PMGPU_HOST_DEVICE Pin(const Source& source, std::uint64_t page)
      : ring_(source.link),
        page_(page),
        number_(set_of(page, source.set_count)),
        queue_(number_ % source.link.queues),
        set_(source.sets[number_]),
        patience_ns_(source.link.patience_ns) {}

  /// Waits until the page is in frame(). False if the ring has failed.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool take() {
    for (;;) {
      const std::uint64_t turn = Machine::load_ordered(set_.turn);
      const Lookup seen = look_up();
      if (seen.holder != kWays && join(seen.holder, turn)) return await_page();
      if (seen.holder == kWays && turn % 2 == 0 && make_room(seen, turn)) return load_page();
      if (!rest()) return false;
    }
  }

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t frame() const {
    return (std::uint64_t{number_} * kWays) + way_;
  }

  /// After the last load from the frame.
  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void release() const { Machine::add_ordered(set_.frames[way_], minus(1)); }

 private:
  static constexpr std::uint64_t kLongestPauseNs = 32768;

  /// Each is kWays if there is none.
  struct Lookup {
    unsigned holder = kWays;
    unsigned oldest_unpinned = kWays;
    unsigned oldest_loaded = kWays;
    bool draining = false;  ///< a frame has lost its page, and still has readers
  };

  PMGPU_HOST_DEVICE static std::uint64_t minus(std::uint64_t value) { return ~value + 1; }
  PMGPU_HOST_DEVICE static std::uint64_t tag_in(std::uint64_t word) {
    return word & ~(kFirstTag - 1);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t tag() const { return (page_ + 1) * kFirstTag; }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Lookup look_up() const {
    Lookup seen;
    std::uint64_t unpinned_at = UINT64_MAX;
    std::uint64_t loaded_at = UINT64_MAX;
    for (unsigned way = 0; way < kWays; ++way) {
      const std::uint64_t word = Machine::load(set_.frames[way]);
      const std::uint64_t used_at = tag_in(word) == 0 ? 0 : Machine::load(set_.used_at[way]);
      if (tag_in(word) == tag()) seen.holder = way;
      if (word != 0 && tag_in(word) == 0) seen.draining = true;
      if (word == tag_in(word) && used_at < unpinned_at) {
        seen.oldest_unpinned = way;
        unpinned_at = used_at;
      }
      if ((word & kLoading) == 0 && used_at < loaded_at) {
        seen.oldest_loaded = way;
        loaded_at = used_at;
      }
    }
    return seen;
  }

  /// Adding first and looking then never has to be repeated, whatever the crowd.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool join(unsigned way, std::uint64_t turn) {
    way_ = way;
    if (tag_in(Machine::add_ordered(set_.frames[way], 1)) != tag()) {
      release();
      return false;
    }
    Machine::store(set_.used_at[way], turn + 1);
    return true;
  }

  /// True with a frame pinned and marked as loading. If all are pinned, one loses its page instead,
  /// so that it gets no new readers: a stream of them could otherwise keep this thread out for
  /// ever.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool make_room(const Lookup& seen, std::uint64_t turn) {
    const bool has_room = seen.oldest_unpinned != kWays;
    if (!has_room && (seen.draining || seen.oldest_loaded == kWays)) return false;
    // If the turn is still the one from before the survey, no other frame has got this page since.
    if (Machine::replace_ordered(set_.turn, turn, turn + 1) != turn) return false;
    way_ = has_room ? seen.oldest_unpinned : seen.oldest_loaded;
    std::uint64_t& word = set_.frames[way_];
    const std::uint64_t old_tag = tag_in(Machine::load(word));
    const bool claimed =
        has_room && Machine::replace_ordered(word, old_tag, tag() + kLoading + 1) == old_tag;
    if (claimed) {
      Machine::store(set_.used_at[way_], turn + 2);
    } else if (!has_room) {
      Machine::add_ordered(word, minus(old_tag));
    }
    Machine::add_ordered(set_.turn, 1);
    return claimed;
  }

  /// A frame whose read has failed stays pinned and loading, so nobody ever takes its bytes.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool load_page() const {
    if (!ring_.ask(queue_, (page_ << kFrameBits) | frame())) return false;
    Machine::add_ordered(set_.frames[way_], minus(kLoading));
    return true;
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool await_page() {
    while ((Machine::load_ordered(set_.frames[way_]) & kLoading) != 0) {
      if (rest()) continue;
      release();
      return false;
    }
    return true;
  }

  /// False if the ring has failed, which it does when both the set and its queue stand still. The
  /// threads that wait for the host give up first, so this is for words that were overwritten.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool rest() {
    const std::uint64_t done = ring_.progress(queue_);
    if ((done & ring::kFailed) != 0) return false;
    const std::uint64_t progress = done + Machine::load(set_.turn);
    const std::uint64_t now = Machine::nanoseconds();
    if (progress != last_progress_ || now < last_change_) {
      last_progress_ = progress;
      last_change_ = now;
      overdue_ = false;
    } else if (now - last_change_ > patience_ns_) {
      // Once may only mean that the whole GPU was held up.
      if (overdue_) ring_.report_fault(ring::KernelFault::stalled);
      overdue_ = true;
      last_change_ = now;
    }
    Machine::pause(pause_ns_);
    if (pause_ns_ < kLongestPauseNs) pause_ns_ *= 2;
    return true;
  }

  ring::Client<Machine> ring_;
  std::uint64_t page_;
  std::uint32_t number_;
  std::uint32_t queue_;
  Set& set_;
  std::uint64_t patience_ns_;
  unsigned way_ = 0;
  bool overdue_ = false;
  std::uint64_t last_progress_ = UINT64_MAX;
  std::uint64_t last_change_ = 0;
  std::uint64_t pause_ns_ = 64;
};

}  // namespace pmgpu::detail::paging
