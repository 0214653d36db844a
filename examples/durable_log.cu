// A kernel appends COUNT durable records to a log: example_durable_log data.pm COUNT
// Kill it at any time; the next run keeps every whole record and goes on after the last.

#include <cooperative_groups.h>

#include <iostream>
#include <string>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

#include "cuda_helpers.cuh"

namespace {

namespace cg = cooperative_groups;
using Word = unsigned long long;
using Warp = cg::thread_block_tile<32>;

/// A record is a word from each lane: 256 aligned bytes, as Optane likes. Lane 0 holds the check.
constexpr unsigned kWords = 32;
constexpr Word kCapacity = 1U << 17U;
constexpr unsigned kThreads = 256;

struct Progress {
  Word end;
  Word whole;
};

__device__ Word check_of(const Warp& warp, Word word) {
  Word sum = warp.thread_rank() == 0 ? 0 : word + warp.thread_rank();
  for (int round = 0; round < 2; ++round) sum = (sum ^ (sum >> 32U)) * 0xD6E8FEB86659FD93ULL;
  for (unsigned step = kWords / 2; step > 0; step /= 2) sum += warp.shfl_xor(sum, step);
  return sum;
}

__device__ Word warp_number() { return ((Word{blockIdx.x} * kThreads) + threadIdx.x) / kWords; }

// Warps finish in any order, so a crash can leave torn or missing records before whole ones.
__global__ void scan(pmgpu::Ref<Word> log, Progress* progress) {
  const Warp warp = cg::tiled_partition<kWords>(cg::this_thread_block());
  const Word word = log[(warp_number() * kWords) + warp.thread_rank()];
  if (check_of(warp, word) != word || warp.thread_rank() != 0) return;
  atomicAdd(&progress->whole, 1);
  atomicMax(&progress->end, warp_number() + 1);
}

__global__ void append(pmgpu::EditRef<Word> log, Word count, Progress* progress) {
  const Warp warp = cg::tiled_partition<kWords>(cg::this_thread_block());
  if (warp_number() >= count) return;
  const Word record = warp.shfl(warp.thread_rank() == 0 ? atomicAdd(&progress->end, 1) : 0, 0);
  const Word payload = (record * 1000) + warp.thread_rank();
  const Word sum = check_of(warp, payload);
  log[(record * kWords) + warp.thread_rank()] = warp.thread_rank() == 0 ? sum : payload;
  // From here on the record survives a crash, and the kernel may act on that.
  if (log.persist(warp, record * kWords, kWords) && warp.thread_rank() == 0) {
    atomicAdd(&progress->whole, 1);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example_durable_log NAMESPACE COUNT");
  const Word count = std::stoull(argv[2]);
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  if (!ns.contains("log")) {
    auto tx = ns.begin();
    tx.create<Word>("log", {kCapacity, kWords});
    tx.commit();
  }

  cudaStream_t stream = nullptr;
  constexpr unsigned kGrid = kCapacity * kWords / kThreads;
  Progress* const progress = gpu_buffer<Progress>(1).data();
  auto log = gpu.map<Word>(ns.edit("log"));
  if (log.interrupted()) std::cout << "the last run was cut short\n";
  scan<<<kGrid, kThreads, 0, stream>>>(log.ref(), progress);
  const bool fits = count <= kCapacity - fetch(progress).end;
  if (fits) {
    log.launch(stream, [&](pmgpu::EditRef<Word> ref) {
      append<<<kGrid, kThreads, 0, stream>>>(ref, count, progress);
    });
  }
  log.close(stream);
  if (!fits) throw std::length_error("the log has no room for so many records");
  std::cout << "the log holds " << fetch(progress).whole << " records\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
