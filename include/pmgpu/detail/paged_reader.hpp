#pragma once

// Elements of a paged array, for a kernel or for the CPU threads of the tests. Not part of the API.
//
// A team is threads that run in step, with the calls of a cooperative group: thread_rank(), size(),
// sync() and shfl().

#include <cstddef>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>
#include <pmgpu/detail/page_frames.hpp>

namespace pmgpu::detail::paging {

/// What one load carries.
template <std::size_t kBytes>
struct alignas(kBytes) Piece {
  unsigned char bytes[kBytes];  // NOLINT(modernize-avoid-c-arrays): as in Set
};

/// The widest load that divides `bytes`.
PMGPU_HOST_DEVICE constexpr std::size_t width_for(std::size_t bytes) {
  return bytes % 16 == 0 ? 16 : bytes & (~bytes + 1);
}

template <class T, class Machine, bool kMapped>
class Reader {
 public:
  PMGPU_HOST_DEVICE explicit Reader(const Source& source) : source_(source) {}

  /// Zeros after a failure.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE T at(std::uint64_t index) const {
    constexpr std::size_t kWidth = width_for(sizeof(T));
    Value value;
    if (contains(index, 1)) {
      const auto keep = [&](std::uint64_t at, Piece<kWidth> piece) { value.pieces[at] = piece; };
      if constexpr (kPageBytes % sizeof(T) == 0) {
        // It lies in one page, and with a length known here the pieces stay in registers.
        static_cast<void>(copy_alone<kWidth>(index * sizeof(T), sizeof(T), 0, keep));
      } else if (!for_each_part(index, 1, kWidth, Alone<kWidth, decltype(keep)>{*this, keep})) {
        return Value().whole;
      }
    }
    return value.whole;
  }

  /// By one thread.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool read(std::uint64_t first, std::uint64_t count,
                                            T* out) const {
    const Into keep{out};
    return contains(first, count) &&
           for_each_part(first, count, kOutWidth, Alone<kOutWidth, const Into>{*this, keep});
  }

  /// All of the team pass the same arguments, and may all use `out` before and afterwards.
  PMGPU_CALLS_MACHINE
  template <class Team>
  [[nodiscard]] PMGPU_HOST_DEVICE bool read(const Team& team, std::uint64_t first,
                                            std::uint64_t count, T* out) const {
    team.sync();  // others may still be using what `out` held
    const bool good = contains(first, count) && for_each_part(first, count, kOutWidth * team.size(),
                                                              Together<Team>{*this, team, {out}});
    team.sync();
    return good;
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool failed() const {
    return (ring::Client<Machine>(source_.link).progress(0) & ring::kFailed) != 0;
  }

 private:
  static constexpr std::size_t kOutWidth = width_for(alignof(T));
  static constexpr std::uint64_t kNoFrame = UINT64_MAX;
  /// To a thread that waits for the frame, a long copy would look like a stall.
  static constexpr std::uint64_t kMostLoadsPerPin = 256;

  PMGPU_HOST_DEVICE static std::uint64_t least(std::uint64_t left, std::uint64_t right) {
    return left < right ? left : right;
  }

  /// T may have no default constructor.
  union Value {
    PMGPU_HOST_DEVICE Value() : pieces{} {}
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): as in Set
    Piece<width_for(sizeof(T))> pieces[sizeof(T) / width_for(sizeof(T))];
    T whole;
  };

  struct Into {
    T* out;
    PMGPU_HOST_DEVICE void operator()(std::uint64_t at, Piece<kOutWidth> piece) const {
      reinterpret_cast<Piece<kOutWidth>*>(out)[at] = piece;
    }
  };

  template <std::size_t kWidth, class Keep>
  struct Alone {
    const Reader& reader;
    Keep& keep;
    PMGPU_HOST_DEVICE bool operator()(std::uint64_t offset, std::uint64_t bytes,
                                      std::uint64_t before) const {
      return reader.template copy_alone<kWidth>(offset, bytes, before, keep);
    }
  };

  template <class Team>
  struct Together {
    const Reader& reader;
    const Team& team;
    Into keep;
    PMGPU_CALLS_MACHINE
    PMGPU_HOST_DEVICE bool operator()(std::uint64_t offset, std::uint64_t bytes,
                                      std::uint64_t before) const {
      return reader.template copy<kOutWidth>(team, offset, bytes, before,
                                             {team.thread_rank(), team.size()}, keep);
    }
  };

  /// The pieces that one thread copies.
  struct Share {
    std::uint64_t first;
    std::uint64_t stride;
  };

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool contains(std::uint64_t first, std::uint64_t count) const {
    if (first <= source_.size && count <= source_.size - first) return true;
    ring::Client<Machine>(source_.link)
        .report_fault(ring::KernelFault::out_of_range, first > source_.size ? first : source_.size);
    return false;
  }

  /// Calls `copy_part(offset in the array, bytes, bytes before them)` until one fails.
  template <class CopyPart>
  [[nodiscard]] PMGPU_HOST_DEVICE static bool for_each_part(std::uint64_t first,
                                                            std::uint64_t count,
                                                            std::uint64_t bytes_per_load,
                                                            const CopyPart& copy_part) {
    const std::uint64_t start = first * sizeof(T);
    const std::uint64_t end = start + (count * sizeof(T));
    for (std::uint64_t at = start; at < end;) {
      const std::uint64_t to_boundary = kPageBytes - (at % kPageBytes);
      const std::uint64_t most = least(to_boundary, kMostLoadsPerPin * bytes_per_load);
      const std::uint64_t bytes = kMapped ? end - at : least(most, end - at);
      if (!copy_part(at, bytes, at - start)) return false;
      at += bytes;
    }
    return true;
  }

  /// The threads of a warp that are here for the same page share one pin, and so one request.
  PMGPU_CALLS_MACHINE
  template <std::size_t kWidth, class Keep>
  [[nodiscard]] PMGPU_HOST_DEVICE bool copy_alone(std::uint64_t offset, std::uint64_t bytes,
                                                  std::uint64_t before, const Keep& keep) const {
    if constexpr (kMapped) {
      return copy<kWidth>(0, offset, bytes, before, {0, 1}, keep);
    } else {
      const auto peers = Machine::peers(source_.sets, offset / kPageBytes);
      return copy<kWidth>(peers, offset, bytes, before, {0, 1}, keep);
    }
  }

  /// The team's parts all lie in one page.
  PMGPU_CALLS_MACHINE
  template <std::size_t kWidth, class Team, class Keep>
  [[nodiscard]] PMGPU_HOST_DEVICE bool copy([[maybe_unused]] const Team& team, std::uint64_t offset,
                                            std::uint64_t bytes, std::uint64_t before, Share share,
                                            const Keep& keep) const {
    if constexpr (kMapped) {
      const auto* const pieces = reinterpret_cast<const Piece<kWidth>*>(source_.memory + offset);
      for (std::uint64_t i = share.first; i < bytes / kWidth; i += share.stride) {
        keep((before / kWidth) + i, pieces[i]);
      }
    } else {
      Pin<Machine> pin(source_, offset / kPageBytes);
      const bool leads = team.thread_rank() == 0;
      std::uint64_t frame = leads && pin.take() ? pin.frame() : kNoFrame;
      team.sync();
      frame = team.shfl(frame, 0);
      if (frame == kNoFrame) return false;
      const auto* const pieces = reinterpret_cast<const Piece<kWidth>*>(
          source_.memory + (frame * kPageBytes) + (offset % kPageBytes));
      for (std::uint64_t i = share.first; i < bytes / kWidth; i += share.stride) {
        keep((before / kWidth) + i, Machine::load_afresh(pieces + i));
      }
      team.sync();
      if (leads) pin.release();
    }
    return true;
  }

  const Source& source_;
};

}  // namespace pmgpu::detail::paging
