#include "bench/io/plan.hpp"

#include <bit>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

/// A permutation of the numbers below `count`, in no memory. Each step can be undone modulo a power
/// of two, so following it from a number below `count` leads back there.
std::uint64_t shuffled(std::uint64_t number, std::uint64_t count, std::uint64_t seed) {
  const std::uint64_t mask = std::bit_ceil(count) - 1;
  do {
    for (unsigned round = 0; round < 3; ++round) {
      const std::uint64_t key = random_at(seed, round);
      number = ((number + (key >> 7U)) * (key | 1U)) & mask;
      number ^= number >> ((std::bit_width(mask) / 2) + 1);
    }
  } while (number >= count);
  return number;
}

}  // namespace

Plan::Plan(Options given) : options(std::move(given)) {
  const std::uint64_t requests = ceil_div(options.size, options.request_bytes);
  for (const Job& job : options.jobs) {
    if (job.is_folder) {
      if (!is_directory(job.place)) {
        fail(Errc::not_found, "there is no folder {}", quote(job.place.string()));
      }
      for (unsigned worker = 0; worker < job.workers; ++worker) {
        shares.push_back({files.size(), job.gpu, extent()});
        files.push_back(job.place /
                        fmt::format("gdsio.{}{}", worker, options.way == Way::pmgpu ? ".pm" : ""));
      }
      continue;
    }
    if (requests < job.workers) {
      fail(Errc::invalid_argument, "-s holds {} requests of -i, too few for {} workers", requests,
           job.workers);
    }
    for (unsigned worker = 0; worker < job.workers; ++worker) {
      const std::uint64_t start = requests * worker / job.workers * options.request_bytes;
      const std::uint64_t end = requests * (worker + 1) / job.workers * options.request_bytes;
      shares.push_back(
          {files.size(), job.gpu, extent().overlap({options.offset + start, end - start})});
    }
    files.push_back(job.place);
  }
}

std::uint64_t Plan::requests_in(const Share& share) const {
  return ceil_div(share.extent.bytes, options.request_bytes);
}

Extent Plan::request(const Share& share, std::uint64_t number) const {
  const std::uint64_t count = requests_in(share);
  number %= count;
  if (options.random) number = shuffled(number, count, share.extent.offset + share.file);
  return share.extent.overlap(
      {share.extent.offset + (number * options.request_bytes), options.request_bytes});
}

}  // namespace pmgpu::bench::io
