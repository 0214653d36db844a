#include "access/processor/cpu_processor.hpp"
#include "bench/harness/target.hpp"

namespace pmgpu::bench {

Target cpu_target() {
  const auto raw_pass = [](std::uint64_t bytes) {
    const detail::Address memory =
        detail::CpuProcessor(AccessOptions{}).allocate(bytes, "the baseline");
    const std::span<Word> words = words_at(memory.get(), bytes);
    fill_random_on_host(words, 0);
    return [memory, words] { static_cast<void>(sum_words_on_host(words)); };
  };
  return {On::cpu,           raw_pass,         checks_on_cpu, fill_random_on_host,
          sum_words_on_host, sum_words_on_host};
}

}  // namespace pmgpu::bench
