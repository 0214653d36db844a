#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/edited_array.hpp"
#include "bench/harness/random_words.hpp"
#include "bench/harness/timing.hpp"
#include "bench/kernels/kernels.hpp"
#include "bench/kernels/write_kernels.hpp"

namespace pmgpu::bench {

using namespace detail;

Result run_batch_sparse(const Settings& settings) {
  constexpr std::uint64_t kSeed = 1;
  const std::uint64_t words = settings.sizes.pmem_bytes / sizeof(Word);
  const std::uint64_t count = words / 1000;
  EditedArray<Word> edited(settings.pmem, settings.sizes.pmem_bytes);
  const GpuBuffer<Word> on_gpu(words);
  fill_random(on_gpu.span(), kSeed);
  Batch batch(edited.gpu, edited.space.ns());
  const Updates<Word> updates = batch.add<Word>(edited.space.object(), count);
  std::uint64_t number = 0;
  const auto commit = [&] {
    append_updates(updates, ++number, count, kSeed);
    batch.commit(nullptr);
  };

  // The baseline undoes each batch, so only those that come after it are left in the end.
  const Medians open =
      time_alternating(commit, [&] { edited.copy_out(on_gpu.data()); }, {.after_work = [&] {
                         check_updates(edited.map.ref(), number, count, kSeed, edited.wrong.data());
                         edited.map.wait(nullptr);
                       }});
  const std::uint64_t undone = number;
  commit();
  edited.map.close(nullptr);
  const double sealed = time_alternating(commit, [] {}, {.count = 5}).work;

  std::vector<bool> updated(words);
  for (std::uint64_t each = undone + 1; each <= number; ++each) {
    for (std::uint64_t i = 0; i < count; ++i) updated[updated_index(each, i, words)] = true;
  }
  const auto expected = [&](std::uint64_t i) {
    return updated[i] ? ~random_at(kSeed, i) : random_at(kSeed, i);
  };
  Result result = duration(open, 1e3, "ms", "copy it all out, flush overlapped");
  result.verified =
      edited.wrong.front() == 0 && edited.array().sealed() && holds_words(edited.array(), expected);
  result.details = {{"bytes", words * sizeof(Word)},
                    {"updates", count},
                    {"sealed_ms", sealed * 1e3},
                    {"sealed_ratio", open.baseline / sealed}};
  return result;
}

}  // namespace pmgpu::bench
