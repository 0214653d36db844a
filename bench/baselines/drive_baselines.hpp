#pragma once

// What a drive can do without pmgpu. They share no I/O code with it.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <pmgpu/medium.hpp>

#include "base/os/file.hpp"

namespace pmgpu::bench {

/// One way to move the start of an extent: `run` takes the number of bytes.
struct Candidate {
  std::string name;
  std::function<void(std::uint64_t bytes)> run;
};

/// O_DIRECT through small host buffers, by threads and by io_uring. A write ends in fdatasync.
/// They borrow the file, which has O_DIRECT.
std::vector<Candidate> direct_io_candidates(const detail::File& file, std::uint64_t offset,
                                            Mode direction);

/// Random blocks of `extent`, other ones in each run, by one io_uring or several. `run` takes the
/// bytes to read. They borrow the file, which has O_DIRECT.
std::vector<Candidate> random_read_candidates(const detail::File& file, detail::Extent extent);

/// Runs `request(thread, at)` for each multiple of `size` below `bytes`.
void spread_over_threads(unsigned threads, std::uint64_t size, std::uint64_t bytes,
                         const std::function<void(unsigned thread, std::uint64_t at)>& request);

/// All run on an eighth of `bytes`, and the best three again on a quarter.
Candidate fastest_of(std::vector<Candidate> candidates, std::uint64_t bytes);

}  // namespace pmgpu::bench
