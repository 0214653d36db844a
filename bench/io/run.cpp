#include "bench/io/run.hpp"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <random>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "bench/baselines/drive_baselines.hpp"
#include "bench/io/files.hpp"
#include "bench/io/pattern.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

void put_pattern(const Worker& worker, Extent extent, std::vector<Word>& words) {
  words.resize(extent.bytes / sizeof(Word));
  fill_pattern(words, extent.offset, worker.seed);
  worker.copier->copy(
      std::array{Copy{std::as_bytes(std::span(words)).data(), worker.buffer.get(), extent.bytes}});
}

RunOptions processor_for(const Options& options, const Share& share) {
  if (options.way == Way::cpu_only) return {.on = On::cpu};
  return {.on = options.way == Way::pmgpu ? On::automatic : On::gpu,
          .gpu = share.gpu,
          .access = {.path = options.path}};
}

std::vector<Worker> hire_workers(const Plan& plan, const OpenProcessor& open) {
  std::map<std::optional<int>, std::shared_ptr<Processor>> processors;
  const std::uint64_t run_seed = std::random_device()();
  std::vector<Worker> workers;
  for (const Share& share : plan.shares) {
    std::shared_ptr<Processor>& processor = processors[share.gpu];
    if (!processor) processor = open(processor_for(plan.options, share));
    workers.push_back({share, processor,
                       processor->allocate(plan.options.request_bytes, "a worker's buffer"),
                       processor->make_copier(), random_at(run_seed, workers.size())});
  }
  return workers;
}

/// The buffers start with what belongs nowhere in a file, so that it cannot pass for what was read.
std::unique_ptr<Mover> make_mover(const Workload& workload) {
  std::vector<Word> words;
  for (const Worker& worker : workload.workers) {
    put_pattern(worker, {workload.plan.extent().end(), workload.plan.options.request_bytes}, words);
  }
  const Way way = workload.plan.options.way;
  if (way == Way::pmgpu) return make_namespace_mover(workload);
  return way == Way::cpu_only || way == Way::cpu_gpu ? make_posix_mover(workload)
                                                     : make_cufile_mover(workload);
}

/// Each worker makes its quota of requests, or where there are seconds, goes round for so long.
class Phase {
 public:
  Phase(const Workload& workload, std::vector<std::uint64_t> quotas, unsigned seconds)
      : workload_(workload),
        quotas_(std::move(quotas)),
        seconds_(seconds),
        mover_(make_mover(workload)) {}

  Outcome run() {
    const bool batched = workload_.plan.options.way == Way::cufile_batch;
    const std::size_t all = workload_.workers.size();
    outcome_ = {.direction = workload_.direction, .requests = std::vector<std::uint64_t>(all)};
    watch_ = {};
    spread_over_threads(batched ? 1 : static_cast<unsigned>(all), 1, batched ? 1 : all,
                        [&](unsigned, std::uint64_t first) {
                          try {
                            work(first, batched ? all : 1);
                          } catch (...) {
                            failed_ = true;
                            throw;
                          }
                        });
    mover_->finish();
    outcome_.seconds = watch_.seconds();
    outcome_.kind = mover_->kind();
    outcome_.remark = mover_->remark();
    return outcome_;
  }

 private:
  [[nodiscard]] std::vector<Request> round(std::uint64_t number, std::size_t first,
                                           std::size_t count) const {
    std::vector<Request> requests;
    if (failed_ || (seconds_ > 0 && number > 0 && watch_.seconds() >= seconds_)) return requests;
    for (std::size_t worker = first; worker < first + count; ++worker) {
      if (seconds_ == 0 && number >= quotas_[worker]) continue;
      requests.push_back({worker, workload_.plan.request(workload_.workers[worker].share, number)});
    }
    return requests;
  }

  void work(std::size_t first, std::size_t count) {
    std::vector<Word> words;
    const auto verifies = [&](Mode direction) {
      return workload_.plan.options.verify && workload_.direction == direction;
    };
    for (std::uint64_t number = 0;; ++number) {
      const std::vector<Request> requests = round(number, first, count);
      if (requests.empty()) return;
      for (const Request& request : requests) {
        if (verifies(Mode::write))
          put_pattern(workload_.workers[request.worker], request.extent, words);
      }
      const Stopwatch waiting;
      mover_->move(requests);
      record(requests, waiting.seconds());
      for (const Request& request : requests) {
        if (verifies(Mode::read)) require_pattern(request, words);
      }
    }
  }

  void record(std::span<const Request> requests, double waited) {
    const std::scoped_lock guard(mutex_);
    for (const Request& request : requests) {
      ++outcome_.requests[request.worker];
      outcome_.bytes += request.extent.bytes;
      outcome_.waited_seconds += waited;
    }
  }

  void require_pattern(const Request& request, std::vector<Word>& words) const {
    const Worker& worker = workload_.workers[request.worker];
    words.resize(request.extent.bytes / sizeof(Word));
    worker.copier->download(worker.buffer.get(), std::as_writable_bytes(std::span(words)));
    const bool reads_back = workload_.plan.options.direction == Mode::write;
    const std::optional<std::uint64_t> wrong = find_difference(
        words, request.extent.offset, reads_back ? std::optional(worker.seed) : std::nullopt);
    if (!wrong) return;
    fail(Errc::damaged, "byte {} of {} is not what pmgpu-bench io writes there with -V", *wrong,
         quote(workload_.plan.files[worker.share.file].string()));
  }

  Workload workload_;
  std::vector<std::uint64_t> quotas_;
  unsigned seconds_;
  std::unique_ptr<Mover> mover_;
  Stopwatch watch_;
  std::atomic<bool> failed_{false};
  std::mutex mutex_;  // guards the outcome while threads work
  Outcome outcome_;
};

}  // namespace

void run_plan(const Plan& plan, const OpenProcessor& open,
              const std::function<void(const Outcome&)>& report) {
  const std::vector<Worker> workers = hire_workers(plan, open);
  std::vector<std::uint64_t> quotas(workers.size());
  for (std::size_t i = 0; i < quotas.size(); ++i) quotas[i] = plan.requests_in(plan.shares[i]);
  NewFiles made(plan);
  const Outcome outcome =
      Phase({plan, workers, plan.options.direction}, quotas, plan.options.seconds).run();
  made.keep();
  report(outcome);
  if (plan.options.direction == Mode::read || !plan.options.verify) return;

  for (std::size_t i = 0; i < quotas.size(); ++i) {
    quotas[i] = std::min(quotas[i], outcome.requests[i]);
  }
  report(Phase({plan, workers, Mode::read}, quotas, 0).run());
}

}  // namespace pmgpu::bench::io
