#include "bench/cases/transfer_cases.hpp"

#include <algorithm>
#include <future>

#include "bench/harness/timing.hpp"
#include "gpu/processor/processor_choice.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr int kSweepRounds = 5;

std::vector<std::uint64_t> sweep_sizes(const Settings& settings) {
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t bytes = 4_KiB; bytes < settings.sizes.transfer_bytes; bytes *= 4) {
    sizes.push_back(bytes);
  }
  sizes.push_back(settings.sizes.transfer_bytes);
  return sizes;
}

/// So that a round of small transfers is long enough to time.
std::uint64_t repeats_for(std::uint64_t bytes) {
  return std::clamp<std::uint64_t>(64_MiB / bytes, 1, 256);
}

/// Host and GPU memory, and a stream between them. Each transfer is waited for before the next.
class Link {
 public:
  Link(const Target& target, std::uint64_t bytes, Route route)
      : target_(target),
        is_mapped_(route == Route::mapped),
        // Under a named budget, pageable memory goes to CUDA as it is, and not through a pool.
        gpu_(choose_processor({.on = target.on, .access = {.host_memory = 1_GiB}}).processor),
        host_(Mapping::anonymous(bytes)),
        pinned_(route == Route::pageable ? nullptr : gpu_->attach(host_)),
        on_gpu_(is_mapped_ ? pinned_ : gpu_->allocate(bytes, "the case's buffer")) {}

  void fill_host(std::uint64_t bytes) {
    fill_random_on_host(words_at(host_->bytes().data(), bytes), ++seed_);
  }
  void to_gpu(std::uint64_t bytes) {
    for (std::uint64_t i = 0; i < repeats_for(bytes); ++i) {
      if (is_mapped_) {
        target_.load_words(words_on_gpu(bytes));
      } else {
        gpu_->upload(on_gpu_.get(), host_->bytes().first(bytes));
      }
    }
  }
  [[nodiscard]] bool reached_gpu(std::uint64_t bytes) const {
    return is_the_fill(target_.sum_words(words_on_gpu(bytes)), bytes);
  }

  void fill_gpu(std::uint64_t bytes) {
    ++seed_;
    if (!is_mapped_) target_.fill_random(words_on_gpu(bytes), seed_);
  }
  void from_gpu(std::uint64_t bytes) {
    for (std::uint64_t i = 0; i < repeats_for(bytes); ++i) {
      if (is_mapped_) {
        target_.fill_random(words_on_gpu(bytes), seed_);
      } else {
        gpu_->download(on_gpu_.get(), host_->bytes().first(bytes));
      }
    }
  }
  [[nodiscard]] bool reached_host(std::uint64_t bytes) const {
    return is_the_fill(sum_words_on_host(words_at(host_->bytes().data(), bytes)), bytes);
  }

 private:
  [[nodiscard]] std::span<Word> words_on_gpu(std::uint64_t bytes) const {
    return words_at(on_gpu_.get(), bytes);
  }
  [[nodiscard]] bool is_the_fill(Word sum, std::uint64_t bytes) const {
    return sum == sum_on_host(bytes / sizeof(Word), seed_);
  }

  const Target& target_;
  bool is_mapped_;
  std::shared_ptr<Processor> gpu_;
  std::shared_ptr<Mapping> host_;
  Address pinned_;
  Address on_gpu_;
  std::uint64_t seed_ = 0;
};

Json point_of(std::uint64_t bytes, std::string_view direction, const Result& result) {
  return {{"bytes", bytes},
          {"direction", direction},
          {"value", result.value},
          {"cpu_seconds_per_gb", result.details.at("cpu_seconds_per_gb")}};
}

}  // namespace

Result run_transfer(const Settings& settings, const Target& target, Route route) {
  Link in(target, settings.sizes.transfer_bytes, route);
  Link out(target, settings.sizes.transfer_bytes, route);
  Link plain(target, settings.sizes.transfer_bytes, Route::pinned);
  Json sweep = Json::array();
  bool right = true;
  Result result;
  for (const std::uint64_t bytes : sweep_sizes(settings)) {
    const auto measure = [&](std::string_view direction, unsigned copies,
                             const std::function<void()>& work) {
      const auto baseline = [&] {
        for (unsigned copy = 0; copy < copies; ++copy) plain.to_gpu(bytes);
      };
      result = bandwidth(copies * repeats_for(bytes) * bytes,
                         time_alternating(work, baseline, {.count = kSweepRounds}),
                         "pinned copy to the GPU");
      sweep.push_back(point_of(bytes, direction, result));
    };
    plain.fill_host(bytes);
    in.fill_host(bytes);
    out.fill_gpu(bytes);
    if (route == Route::duplex) {
      measure("both", 2, [&] {
        auto leaving = std::async(std::launch::async, [&] { out.from_gpu(bytes); });
        in.to_gpu(bytes);
        leaving.get();
      });
    } else {
      measure("from_gpu", 1, [&] { out.from_gpu(bytes); });
      measure("to_gpu", 1, [&] { in.to_gpu(bytes); });
    }
    right = right && in.reached_gpu(bytes) && out.reached_host(bytes);
  }
  result.verified = right;
  result.details["bytes"] = settings.sizes.transfer_bytes;
  result.details["sweep"] = sweep;
  return result;
}

Result run_pinning(const Settings& settings, const Target& target) {
  const std::shared_ptr<Processor> gpu = choose_processor({.on = target.on}).processor;
  Link plain(target, settings.sizes.transfer_bytes, Route::pinned);
  Json sweep = Json::array();
  bool right = true;
  Result result;
  for (const std::uint64_t bytes : sweep_sizes(settings)) {
    const auto memory = Mapping::anonymous(bytes);
    fill_random_on_host(words_at(memory->bytes().data(), bytes), bytes);
    plain.fill_host(bytes);
    const auto pin_and_unpin = [&] {
      for (std::uint64_t i = 0; i < repeats_for(bytes); ++i) static_cast<void>(gpu->attach(memory));
    };
    result = bandwidth(
        repeats_for(bytes) * bytes,
        time_alternating(pin_and_unpin, [&] { plain.to_gpu(bytes); }, {.count = kSweepRounds}),
        "pinned copy to the GPU");
    sweep.push_back(point_of(bytes, "pin_and_unpin", result));
    const Address pinned = gpu->attach(memory);
    right = right && target.sum_words(words_at(pinned.get(), bytes)) ==
                         sum_on_host(bytes / sizeof(Word), bytes);
  }
  result.verified = right;
  result.details["bytes"] = settings.sizes.transfer_bytes;
  result.details["sweep"] = sweep;
  return result;
}

}  // namespace pmgpu::bench
