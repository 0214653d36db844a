#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <string>

namespace pmgpu::test {

/// How the stand-in for libcufile behaves, and what it has seen. Set it while no I/O runs.
struct CuFileScript {
  enum class Route { p2pdma, nvidia_fs, compatibility, uncounted };
  Route reads = Route::p2pdma;
  Route writes = Route::p2pdma;
  bool batches_bounce = false;
  bool streams_bounce = false;
  bool larger_stats = false;
  bool shares_counters = false;

  /// The control calls that fail, by name, with their codes.
  std::map<std::string, int> refusals;
  /// A request that covers this offset of the file gives `bad_result`, with `bad_errno`.
  std::int64_t bad_offset = -1;
  ssize_t bad_result = -1;
  int bad_errno = 0;
  std::size_t most_per_request = SIZE_MAX;
  /// Of every entry of a batch, in place of running it. CUFILE_PENDING never ends.
  int batch_status = 0;
  /// Leaves a stream's request to `run_stream`.
  bool defer_streams = false;
  std::function<void()> run_stream;
  std::function<void(void*, const void*, std::size_t)> copy = std::memcpy;

  std::atomic<int> single_reads{0};
  std::atomic<int> stream_reads{0};
  std::atomic<int> batched_reads{0};
  std::atomic<int> single_writes{0};
  std::atomic<int> stats_level{0};
  /// Handles, buffers, streams and batches that are registered or set up.
  std::atomic<int> live{0};
  /// Calls against cuFile's rules.
  std::atomic<int> misuses{0};
};

}  // namespace pmgpu::test

/// Gives the stand-in a script, which outlives its use.
extern "C" void follow_script(pmgpu::test::CuFileScript* next);
