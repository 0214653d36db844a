// Heat spreads through a plate, with a checkpoint every 50 steps: example_solver data.pm STEPS
// [KILL] Kill it at any time, or have it kill itself at step KILL; the next run resumes to the same
// answer.

#include <csignal>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <string>

#include <pmgpu/checkpoint.cuh>

#include "cuda_helpers.cuh"

namespace {

constexpr unsigned kSide = 1024;
constexpr std::size_t kCells = std::size_t{kSide} * kSide;
constexpr std::uint64_t kStepsPerSave = 50;

/// The top edge is hot and the others are cold. Cells of one colour have neighbours of the other.
__global__ void relax(float* plate, unsigned colour) {
  const unsigned row = blockIdx.x;
  const unsigned column = threadIdx.x;
  float* const cell = &plate[(row * kSide) + column];
  if ((row + column) % 2 != colour) return;
  if (row == 0) {
    *cell = 100;
  } else if (row < kSide - 1 && column > 0 && column < kSide - 1) {
    *cell = (*(cell - kSide) + *(cell + kSide) + *(cell - 1) + *(cell + 1)) / 4;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4)
    throw std::invalid_argument("usage: example_solver NAMESPACE STEPS [KILL]");
  const std::uint64_t steps = std::stoull(argv[2]);
  const std::uint64_t kill_at = argc == 4 ? std::stoull(argv[3]) : 0;
  const pmgpu::Gpu gpu;
  const auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  cudaStream_t stream = nullptr;
  const std::span<float> plate = gpu_buffer<float>(kCells);

  pmgpu::Checkpoint checkpoint(gpu, ns, "solver");
  checkpoint.add("plate", plate, pmgpu::Shape{kSide, kSide});
  const std::uint64_t resumed = checkpoint.restore(stream).value_or(0);
  for (std::uint64_t step = resumed + 1; step <= steps; ++step) {
    for (unsigned colour = 0; colour < 2; ++colour) {
      relax<<<kSide, kSide, 0, stream>>>(plate.data(), colour);
    }
    // The next steps run while this save goes to the medium. Only the warmed rows move.
    if (step % kStepsPerSave == 0 || step == steps) checkpoint.save(step, stream);
    if (step == kill_at && std::raise(SIGKILL) != 0) return 1;
  }
  checkpoint.wait();

  const auto saved = ns.group("solver").array("plate").to_vector<float>();
  std::cout << "resumed after step " << resumed << "; total heat " << std::setprecision(17)
            << std::accumulate(saved.begin(), saved.end(), 0.0) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
