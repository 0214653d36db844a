#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>

#include "base/stopwatch.hpp"
#include "base/threads/parallel.hpp"
#include "bench/baselines/pinned_copy.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/gpu_buffer.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "bench/kernels/kernels.hpp"
#include "bench/kernels/record_kernels.hpp"

namespace pmgpu::bench {

using namespace detail;

/// The same samples on both sides.
class SamplePool {
 public:
  SamplePool(std::uint64_t shortest, std::uint64_t longest) {
    fill_random(words_.span(), 1);
    copy_ = words_.to_host();
    on_gpu = {words_.data(), shortest, longest};
    on_host = {copy_.data(), shortest, longest};
  }

  Samples on_gpu;
  Samples on_host;

 private:
  GpuBuffer<std::uint64_t> words_{Samples::kPoolWords};
  std::vector<std::uint64_t> copy_;
};

namespace {

/// Of `term(begin, end)` for the pieces of [0, count).
std::uint64_t sum_over(std::uint64_t count, const auto& term) {
  std::atomic<std::uint64_t> sum = 0;
  parallel_for(count, 4096,
               [&](std::uint64_t begin, std::uint64_t end) { sum += term(begin, end); });
  return sum;
}

std::uint64_t sum_of_words(ByteView bytes, std::uint64_t words) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < words; ++i) sum += word_of(bytes, i);
  return sum;
}

std::uint64_t digest_of(ByteView record) {
  return random_at(record.size, sum_of_words(record, words_for(record.size)));
}

/// In any order.
bool holds_samples(const Log& log, Samples samples, std::uint64_t count) {
  const auto difference = [&](std::uint64_t begin, std::uint64_t end) {
    std::uint64_t sum = 0;
    while (begin < end) {
      for (const RecordView record : log.read(begin, end - begin))
        sum += digest_of({record.data(), record.size()}) - digest_of(samples[begin++]);
    }
    return sum;
  };
  return log.end() == count && sum_over(count, difference) == 0;
}

void remove_object(Workspace& space) {
  if (!space.ns().contains(space.object())) return;
  Transaction transaction = space.ns().begin();
  transaction.remove(space.object());
  transaction.commit();
}

Result rate(std::uint64_t count, double seconds, std::string baseline, double baseline_millions) {
  const double millions = static_cast<double>(count) / seconds / 1e6;
  return {millions, "M/s", std::move(baseline), baseline_millions, millions / baseline_millions};
}

}  // namespace

Result run_log_append(const Settings& settings) {
  const SamplePool samples(16, 1024);
  const std::uint64_t count = settings.sizes.pmem_bytes / 520;
  const Gpu gpu;
  Workspace space(settings.pmem);
  const PinnedCopy copy(settings.sizes.pmem_bytes);
  const GpuBuffer<int> wrong(1);
  std::optional<LogAppender> appender;
  const auto open = [&] { appender.emplace(gpu, Log::open_or_create(space.ns(), space.object())); };
  const auto start_over = [&] {
    appender.reset();
    remove_object(space);
    open();
  };
  const auto append = [&](std::uint64_t records, Waits waits) {
    appender->launch(nullptr, [&](AppendRef log) {
      append_samples(log, samples.on_gpu, records, waits, wrong.data());
    });
    appender->wait(nullptr);
  };
  const Stopwatch first;
  open();
  append(count, Waits::for_the_last);
  const double first_seconds = first.seconds();
  const Medians seconds =
      time_alternating([&] { append(count, Waits::for_the_last); }, [&] { copy.from_gpu(); },
                       {.warm_up = false, .before_work = start_over});
  Result result = bandwidth(settings.sizes.pmem_bytes, seconds, "pinned copy from the GPU");
  result.verified = holds_samples(Log(space.ns(), space.object()), samples.on_host, count);
  const Medians waiting =
      time_alternating([&] { append(count / 16, Waits::for_each); }, [] {},
                       {.count = 3, .warm_up = false, .before_work = start_over});
  result.verified &= wrong.front() == 0;
  result.details["seconds_with_set_up_in_a_new_file"] = first_seconds;
  result.details["gb_a_second_if_each_warp_waits_for_each"] =
      static_cast<double>(settings.sizes.pmem_bytes) / 16 / waiting.work / 1e9;
  return result;
}

/// 100 million keys for 8 GiB of the other cases' arrays.
class SmallValues {
 public:
  explicit SmallValues(Settings given) : settings(std::move(given)) {}

  /// With room for all keys in one launch, or else with the default.
  KeyedMap map_new_store(bool has_room_for_all) {
    remove_object(space);
    return {gpu,
            KeyedStore::open_or_create(space.ns(), space.object()),
            {has_room_for_all ? std::optional(keys * 264) : std::nullopt}};
  }
  void insert(const KeyedMap& map, Range some) const {
    map.launch(nullptr,
               [&](KeyedRef store) { insert_samples(store, samples.on_gpu, some, wrong.data()); });
    map.wait(nullptr);
  }
  /// As a reader that has just opened the store.
  [[nodiscard]] KeyedMap map_to_find() {
    if (!space.ns().contains(space.object())) insert(map_new_store(true), {0, keys});
    return {gpu, KeyedStore(space.ns(), space.object()), {.room = 0}};
  }
  /// Whether lookups find the right values. It notes their places.
  [[nodiscard]] bool finds(const KeyedMap& map, std::span<ByteView> places) const {
    const GpuBuffer<std::uint64_t> sum(1);
    map.launch(nullptr, [&](KeyedRef store) {
      find_samples(store, keys, places);
      load_values(places, sum.data());
    });
    map.wait(nullptr);
    const auto expected = [&](std::uint64_t begin, std::uint64_t end) {
      std::uint64_t part = 0;
      for (; begin < end; ++begin) {
        const std::uint64_t key = sought_key(begin, keys);
        if (key < keys) part += sum_of_words(samples.on_host[key], samples.on_host[key].size / 8);
      }
      return part;
    };
    return wrong.front() == 0 && sum.front() == sum_over(places.size(), expected);
  }

  const Settings settings;
  const std::uint64_t keys = settings.sizes.pmem_bytes * 100'000'000 / 8_GiB;
  const SamplePool samples{64, 256};
  const Gpu gpu;
  Workspace space{settings.pmem};
  const GpuBuffer<int> wrong{1};
};

std::shared_ptr<SmallValues> make_small_values(const Settings& settings) {
  return std::make_shared<SmallValues>(settings);
}

Result run_kv_insert(SmallValues& rig) {
  constexpr std::uint64_t kKeysInALaunch = 500'000;
  const Stopwatch whole;
  {
    const KeyedMap map = rig.map_new_store(false);
    for (std::uint64_t first = 0; first < rig.keys / 10; first += kKeysInALaunch)
      rig.insert(map, {first, std::min(kKeysInALaunch, (rig.keys / 10) - first)});
  }
  const double with_defaults = static_cast<double>(rig.keys) / 10 / whole.seconds() / 1e6;
  std::optional<KeyedMap> map;
  double set_up = 0;
  const auto start_over = [&] {
    const Stopwatch watch;
    map = rig.map_new_store(true);
    set_up = watch.seconds();
  };
  const Medians seconds =
      time_alternating([&] { rig.insert(*map, {0, rig.keys}); }, [] {},
                       {.count = 3, .warm_up = false, .before_work = start_over, .after_work = [&] {
                          map.reset();
                        }});
  Result result =
      rate(rig.keys, seconds.work, "persist.small", run_persist_small(rig.settings).value);
  result.verified = rig.finds(rig.map_to_find(), GpuBuffer<ByteView>(rig.keys / 10).span());
  result.details = {{"keys", rig.keys},
                    {"set_up_seconds", set_up},
                    {"millions_a_second_of_a_tenth_with_set_up_and_default_room", with_defaults}};
  return result;
}

Result run_kv_lookup(SmallValues& rig) {
  const Stopwatch watch;
  const KeyedMap map = rig.map_to_find();
  const double set_up = watch.seconds();
  const std::uint64_t lookups = rig.keys / 10;
  const GpuBuffer<ByteView> places(lookups);
  const bool is_right = rig.finds(map, places.span());
  std::vector<ByteView> found = places.to_host();
  std::erase_if(found, std::logical_not());
  const GpuBuffer<ByteView> known(found.size());
  known.upload(found);
  const GpuBuffer<std::uint64_t> sums(3);
  const auto timed = [&](const std::function<void(KeyedRef)>& kernels) -> std::function<void()> {
    return [&map, kernels] {
      map.launch(nullptr, kernels);
      map.wait(nullptr);
    };
  };
  const std::vector<Medians> seconds = time_against_each(
      timed([&](KeyedRef store) {
        find_samples(store, rig.keys, places.span());
        load_values(places.span(), sums.data());
      }),
      {timed([&](KeyedRef) { load_values(known.span(), sums.data() + 1); }),
       timed([&](KeyedRef store) { look_up_samples(store, rig.keys, lookups, sums.data() + 2); })},
      {});
  Result result = rate(lookups, seconds[0].work, "direct loads of the values that it finds",
                       static_cast<double>(lookups) / seconds[0].baseline / 1e6);
  result.verified = is_right && sums.to_host() == std::vector(3, sums.front());
  result.details = {{"keys", rig.keys},
                    {"lookups", lookups},
                    {"set_up_seconds", set_up},
                    {"ratio_in_one_kernel", seconds[0].baseline / seconds[1].baseline}};
  return result;
}

/// A full cache, which holds one batch and a half.
class LargeValues {
 public:
  static constexpr std::uint64_t kValueBytes = 1_MiB;

  explicit LargeValues(const Settings& settings)
      : bytes(settings.sizes.pmem_bytes),
        space_(settings.pmem),
        store_(KeyedStore::open_or_create(space_.ns(), space_.object(),
                                          {.capacity = bytes / 2 * 3, .cache = true})) {
    for (int batch = 0; batch < 2; ++batch) {
      draw_batch();
      put();
    }
  }

  void draw_batch() {
    fill_random(words_.span(), ++batch_);
    names_.clear();
    for (std::uint64_t i = 0; i < bytes / kValueBytes; ++i)
      names_.push_back(fmt::format("{}/{}", batch_, i));
  }
  void put() {
    std::vector<RecordView> values;
    values.reserve(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) values.emplace_back(buffer(i));
    gpu_.put(store_, std::vector<std::string_view>(names_.begin(), names_.end()), values, nullptr);
  }
  /// In random order, each to the place that it came from.
  void get() {
    std::vector<std::size_t> order(names_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<std::string_view> keys;
    keys.reserve(order.size());
    for (const std::size_t i : order) keys.emplace_back(names_[i]);
    gpu_.get_many(
        store_, keys, [&](std::size_t index, std::uint64_t) { return buffer(order[index]); },
        nullptr);
  }
  [[nodiscard]] bool gets_what_was_put() {
    words_.clear();
    get();
    const std::vector<std::uint64_t> words = words_.to_host();
    const auto count_wrong = [&](std::uint64_t begin, std::uint64_t end) {
      std::uint64_t wrong = 0;
      for (auto i = begin; i < end; ++i) wrong += words[i] != random_at(batch_, i) ? 1 : 0;
      return wrong;
    };
    return sum_over(words.size(), count_wrong) == 0;
  }

  const std::uint64_t bytes;
  const PinnedCopy copy{bytes};

 private:
  [[nodiscard]] std::span<std::byte> buffer(std::size_t number) const {
    return std::as_writable_bytes(words_.span()).subspan(number * kValueBytes, kValueBytes);
  }

  const Gpu gpu_;
  Workspace space_;
  KeyedStore store_;
  const GpuBuffer<std::uint64_t> words_{bytes / 8};
  std::vector<std::string> names_;
  std::uint64_t batch_ = 0;
  std::mt19937 random_{1};
};

std::shared_ptr<LargeValues> make_large_values(const Settings& settings) {
  return std::make_shared<LargeValues>(settings);
}

Result run_kv_put(LargeValues& rig) {
  const Medians seconds = time_alternating([&] { rig.put(); }, [&] { rig.copy.from_gpu(); },
                                           {.before_work = [&] { rig.draw_batch(); }});
  Result result = bandwidth(rig.bytes, seconds, "pinned copy from the GPU");
  result.verified = rig.gets_what_was_put();
  return result;
}

Result run_kv_get(LargeValues& rig) {
  const Medians seconds = time_alternating([&] { rig.get(); }, [&] { rig.copy.to_gpu(); });
  Result result = bandwidth(rig.bytes, seconds, "pinned copy to the GPU");
  result.verified = rig.gets_what_was_put();
  return result;
}

}  // namespace pmgpu::bench
