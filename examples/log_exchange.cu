// Kernels of two processes exchange messages through a log, as GPUs without peer access must:
//   example_log_exchange data.pm send COUNT
//   example_log_exchange data.pm receive COUNT
// The receiver may start as soon as the log exists, and also after the sender has ended.

#include <cooperative_groups.h>

#include <cuda/std/array>
#include <iostream>
#include <string>

#include <pmgpu/log.cuh>

#include "cuda_helpers.cuh"

namespace {

namespace cg = cooperative_groups;
using Word = unsigned long long;

constexpr unsigned kLanes = 32;
constexpr Word kPatienceNs = 10'000'000'000;

// Block n sends n + 1 in each of its lanes.
__global__ void send(pmgpu::AppendRef log, Word* durable) {
  __shared__ cuda::std::array<Word, kLanes> message;
  const auto block = cg::this_thread_block();
  message[threadIdx.x] = blockIdx.x + 1;
  const pmgpu::Receipt receipt = log.append(block, pmgpu::ByteView::of(message));
  // From here on the message survives a crash, and the kernel may act on that.
  if (log.wait(block, receipt) && threadIdx.x == 0) atomicAdd(durable, 1);
}

__global__ void receive(pmgpu::FollowRef log, Word* sum) {
  log.next(cg::this_thread_block(), kPatienceNs, [&](Word /*number*/, pmgpu::ByteView message) {
    if (message.size == kLanes * sizeof(Word))
      atomicAdd(sum, static_cast<const Word*>(message.data)[threadIdx.x]);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string role = argc == 4 ? argv[2] : "";
  if (role != "send" && role != "receive")
    throw std::invalid_argument("usage: example_log_exchange NAMESPACE send|receive COUNT");
  const auto count = static_cast<unsigned>(std::stoul(argv[3]));
  const pmgpu::Gpu gpu;
  cudaStream_t stream = nullptr;
  Word* const result = gpu_buffer<Word>(1).data();
  if (role == "send") {
    auto ns = pmgpu::Namespace::open_or_create(argv[1]);
    const pmgpu::LogAppender sender(gpu, pmgpu::Log::open_or_create(ns, "messages"));
    sender.launch(stream,
                  [&](pmgpu::AppendRef log) { send<<<count, kLanes, 0, stream>>>(log, result); });
    sender.wait(stream);
    std::cout << "sent " << fetch(result) << " messages\n";
  } else {
    const pmgpu::Log messages(pmgpu::Namespace::open(argv[1]), "messages");
    const pmgpu::LogFollower receiver(gpu, messages, 0);
    receiver.launch(
        stream, [&](pmgpu::FollowRef log) { receive<<<count, kLanes, 0, stream>>>(log, result); });
    const Word received = receiver.wait(stream);
    std::cout << "received " << received << " messages, which add up to " << fetch(result) / kLanes
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
