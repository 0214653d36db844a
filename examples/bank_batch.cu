// Moves money between accounts in atomic batches: example_bank_batch data.pm BATCHES
// Kill it at any time; the balances always add up to zero.

#include <iostream>
#include <numeric>
#include <string>

#include <pmgpu/batch.cuh>

namespace {

constexpr std::uint64_t kAccounts = 1U << 20U;
constexpr unsigned kGrid = 4;
constexpr unsigned kThreads = 256;

/// No two threads of one batch share an account.
__global__ void transfer(pmgpu::Ref<std::int64_t> balances, pmgpu::Updates<std::int64_t> updates,
                         std::uint64_t round) {
  const std::uint64_t thread = (blockIdx.x * kThreads) + threadIdx.x;
  const std::uint64_t from = (round + (2 * thread * 1021)) % kAccounts;
  const std::uint64_t to = (from + 1021) % kAccounts;
  updates.set(from, balances[from] - 5);
  updates.set(to, balances[to] + 5);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example_bank_batch NAMESPACE BATCHES");
  const std::uint64_t batches = std::stoull(argv[2]);
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  if (!ns.contains("balances")) {
    auto tx = ns.begin();
    tx.create<std::int64_t>("balances", {kAccounts});
    tx.commit();
  }

  cudaStream_t stream = nullptr;
  // A batch needs no map. This one is for the kernel to read the old balances.
  auto balances = gpu.map<std::int64_t>(ns.edit("balances"));
  pmgpu::Batch batch(gpu, ns);
  const auto updates = batch.add<std::int64_t>("balances", std::uint64_t{2} * kGrid * kThreads);
  std::uint64_t applied = 0;
  for (std::uint64_t round = 0; round < batches; ++round) {
    transfer<<<kGrid, kThreads, 0, stream>>>(balances.ref(), updates, round);
    applied += batch.commit(stream);
  }
  balances.close(stream);

  const auto stored = ns.array("balances").to_vector<std::int64_t>();
  std::cout << applied << " updates; the balances add up to "
            << std::accumulate(stored.begin(), stored.end(), std::int64_t{0}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
