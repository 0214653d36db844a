#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include <pmgpu/error.hpp>
#include <pmgpu/units.hpp>

#include "access/processor/cached_memory.hpp"
#include "access/windows/windows.hpp"
#include "graph/traverse/operators.hpp"

namespace pmgpu::detail {

/// The end of one array of lists, copied into what the processor's budget can spare. The short
/// lists lie there, and it is they that share tiles and are read out of order.
class EdgeCache {
 public:
  /// Whether the processor reads its own memory faster than these windows.
  static bool helps(const Processor& processor, const WindowReader& windows) {
    if (windows.is_cached()) return false;
    return windows.copies() || (processor.is_gpu() && windows.path().path != Path::p2p);
  }

  /// The processor outlives it.
  EdgeCache(Processor& processor, const Array& lists)
      : processor_(processor),
        bytes_(lists.bytes()),
        memory_(processor, lists, "end of the lists") {}

  /// How many blocks it would hold now. The CPU leaves room for its results.
  [[nodiscard]] std::uint64_t room() const {
    return std::min(blocks(),
                    processor_.own_budget().spare() / (processor_.is_gpu() ? 1 : 2) / kBlockBytes);
  }

  /// Takes that of an earlier call, unless a new one would be more than twice as large.
  [[nodiscard]] bool reuse() {
    if (!memory_.reuse(room() * kBlockBytes / 2)) return false;
    const std::uint64_t held = memory_.bytes() / kBlockBytes;
    window_ = {memory_.data(), blocks() - held, held};
    return true;
  }

  /// `marks` has a word for each block if the windows are copied. The cache stays empty if the
  /// processor refuses the memory.
  template <class Operators>
  void fill(const Operators& operators, WindowReader& windows, std::span<std::uint32_t> marks) {
    const std::uint64_t first = blocks() - room();
    if (first == blocks() || !allocate(blocks() - first)) return;
    const auto wanted = [&]() -> std::span<const std::uint32_t> {
      std::ranges::fill(marks.first(first), 0);
      std::ranges::fill(marks.subspan(first), 1);
      return marks;
    };
    windows.for_each_window(0, wanted, [&](const Window& window) {
      const std::uint64_t start = window.first_block * kBlockBytes;
      const std::uint64_t stop = std::min(bytes_, start + (window.blocks * kBlockBytes));
      for (std::uint64_t at = std::max(start, first * kBlockBytes); at < stop; at += 1_GiB) {
        const CopyUnits copy{
            .source = reinterpret_cast<const Unit*>(window.data + (at - start)),
            .target = reinterpret_cast<Unit*>(memory_.data() + at - (first * kBlockBytes))};
        operators.scan(static_cast<Vertex>(std::min(1_GiB, stop - at) / sizeof(Unit)), copy);
      }
    });
    memory_.keep();
    window_ = {memory_.data(), first, blocks() - first};
  }

  /// Has no blocks while it is empty.
  [[nodiscard]] const Window& window() const { return window_; }

  struct alignas(16) Unit {
    std::uint64_t low;
    std::uint64_t high;
  };
  struct CopyUnits : OnAll {
    const Unit* source;
    Unit* target;

    PMGPU_HOST_DEVICE StepResult operator()(std::uint32_t unit) const {
      target[unit] = source[unit];
      return {};
    }
  };

 private:
  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(bytes_, kBlockBytes); }

  bool allocate(std::uint64_t count) {
    try {
      memory_.allocate(count * kBlockBytes, "the edge cache");
      return true;
    } catch (const Error& error) {
      if (error.code() != Errc::over_budget) throw;
      return false;
    }
  }

  Processor& processor_;
  std::uint64_t bytes_;
  CachedMemory memory_;
  Window window_;
};

}  // namespace pmgpu::detail
