// A kernel finds the objects "row/0" to "row/COUNT-1" by name, and creates those that are missing:
// example_named_objects data.pm COUNT
// Kill it at any time; the next run finds all that were durable.

#include <cuda/std/array>
#include <iostream>
#include <string>

#include <pmgpu/keyed_store.cuh>

#include "cuda_helpers.cuh"

namespace {

using Word = unsigned long long;

struct Tally {
  Word found;
  Word created;
  Word left;
};

struct Name {
  cuda::std::array<char, 24> text{'r', 'o', 'w', '/'};
  unsigned size = 4;

  __device__ explicit Name(Word number) {
    Word power = 1;
    while (number / power >= 10) power *= 10;
    for (; power > 0; power /= 10) text[size++] = static_cast<char>('0' + (number / power % 10));
  }
};

__global__ void find_or_create(pmgpu::KeyedRef objects, Word count, Tally* tally) {
  const Word number = (Word{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (number >= count) return;
  const Name name(number);
  const pmgpu::ByteView key{name.text.data(), name.size};
  if (const pmgpu::ByteView value = objects.find(key)) {
    if (*static_cast<const Word*>(value.data) == number) atomicAdd(&tally->found, 1);
    return;
  }
  // Each object has a size of its own, and is computed where it will be found.
  const Word words = 1 + (number % 10);
  const pmgpu::NewValue value = objects.reserve(key, words * sizeof(Word));
  for (Word i = 0; value && i < words; ++i) static_cast<Word*>(value.data())[i] = number + i;
  atomicAdd(objects.wait(objects.publish(value)) ? &tally->created : &tally->left, 1);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example_named_objects NAMESPACE COUNT");
  const Word count = std::stoull(argv[2]);
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  const auto store = pmgpu::KeyedStore::open_or_create(ns, "objects");
  const pmgpu::KeyedMap map(gpu, store);

  cudaStream_t stream = nullptr;
  Tally* const on_gpu = gpu_buffer<Tally>(1).data();
  Tally tally{};
  // Each launch has a room of its own, and the next creates what did not fit.
  do {
    check(cudaMemset(on_gpu, 0, sizeof tally));
    map.launch(stream, [&](pmgpu::KeyedRef objects) {
      find_or_create<<<static_cast<unsigned>((count / 256) + 1), 256, 0, stream>>>(objects, count,
                                                                                   on_gpu);
    });
    map.wait(stream);
    tally = fetch(on_gpu);
    std::cout << "found " << tally.found << ", created " << tally.created << '\n';
  } while (tally.left > 0 && tally.created > 0);
  if (tally.left > 0) throw std::length_error("the store is full");
  std::cout << store.keys("row/99").size() << " names begin with row/99\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
