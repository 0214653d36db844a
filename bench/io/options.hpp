#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/medium.hpp>
#include <pmgpu/path.hpp>
#include <pmgpu/units.hpp>

namespace pmgpu::bench::io {

/// What -x picks.
enum class Way { cufile, cpu_only, cpu_gpu, cufile_stream, cufile_batch, pmgpu };

/// One -f or -D, with its -d and -w.
struct Job {
  std::filesystem::path place;
  bool is_folder = false;
  std::optional<int> gpu;
  unsigned workers = 1;
};

struct Options {
  std::vector<Job> jobs;
  Way way = Way::cufile;
  Path path = Path::automatic;  ///< of Way::pmgpu
  Mode direction = Mode::read;
  bool random = false;
  std::uint64_t size = 0;  ///< in each file
  std::uint64_t offset = 0;
  std::uint64_t request_bytes = 1_MiB;
  unsigned seconds = 0;  ///< 0 is one pass
  bool verify = false;
  bool force = false;
  bool json = false;
  /// If it was asked for, the rest means nothing.
  std::string help;
};

/// Wrong usage is Errc::invalid_argument.
Options parse_options(const std::vector<std::string>& words);

}  // namespace pmgpu::bench::io
