#include "base/threads/workers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

[[noreturn]] void fail_inherited() {
  fail(Errc::invalid_argument,
       "this handle was made before the process forked; make it again here");
}

}  // namespace

Workers::Job::Job(Workers& workers, Fence after, Steps steps)
    : workers_(workers), after_(std::move(after)), steps_(std::move(steps)) {
  if (workers_.inherited()) fail_inherited();
  Shared& shared = *workers_.shared_;
  const std::scoped_lock guard(shared.mutex);
  if (after_) {
    shared.fenced.push_back(this);
    shared.job_fenced.notify_one();
  } else {
    shared.queue.push_back(this);
    shared.work_arrived.notify_one();
  }
}

Workers::Job::~Job() {
  if (!workers_.inherited()) wait_quietly();
}

bool Workers::Job::done() const {
  if (workers_.inherited()) fail_inherited();
  const std::scoped_lock guard(workers_.shared_->mutex);
  return is_over();
}

void Workers::Job::wait_quietly() const {
  std::unique_lock lock(workers_.shared_->mutex);
  workers_.shared_->job_ended.wait(lock, [&] { return is_over(); });
}

void Workers::Job::wait() const {
  if (workers_.inherited()) fail_inherited();
  wait_quietly();
  if (failure_) std::rethrow_exception(failure_);
}

void Workers::Job::keep_until_over(std::shared_ptr<const void> token) {
  const std::scoped_lock guard(workers_.shared_->mutex);
  if (!is_over()) token_ = std::move(token);
}

Workers::Workers(unsigned count, const std::function<void()>& set_up) : process_(getpid()) {
  try {
    for (unsigned worker = 0; worker <= count; ++worker) {
      shared_->threads.emplace_back([this, worker, count, set_up] {
        pthread_setname_np(pthread_self(), "pmgpu-io");
        keep_parallel_for_serial();
        set_up();
        worker < count ? serve(worker) : watch_fences();
      });
    }
  } catch (const std::exception& error) {
    stop();
    fail(Errc::io, "cannot start {} threads for I/O: {}", count, error.what());
  }
}

Workers::~Workers() {
  if (inherited()) {
    [[maybe_unused]] const Shared* const left_alone = shared_.release();
  } else {
    stop();
  }
}

std::unique_ptr<Workers::Job> Workers::start_one(Fence after, std::function<void()> only_step) {
  return start_each(std::move(after), 1, [step = std::move(only_step)](std::uint64_t) { step(); });
}

std::unique_ptr<Workers::Job> Workers::start_each(Fence after, std::uint64_t count,
                                                  std::function<void(std::uint64_t)> step) {
  return start(std::move(after),
               [count, step = std::move(step), next = std::uint64_t{0}]() mutable -> Step {
                 if (next == count) return nullptr;
                 return [&step, number = next++](unsigned) { step(number); };
               });
}

bool Workers::inherited() const { return getpid() != process_; }

void Workers::stop() {
  {
    const std::scoped_lock guard(shared_->mutex);
    shared_->stopping = true;
  }
  shared_->job_fenced.notify_all();
  shared_->work_arrived.notify_all();
  for (std::thread& thread : shared_->threads) thread.join();
}

// A fence cannot wake a thread, so they are polled: less often, the longer nothing changes.
void Workers::watch_fences() {
  using std::chrono::microseconds;
  constexpr microseconds kLongestPause(500);
  microseconds pause(0);
  std::unique_lock lock(shared_->mutex);
  for (;;) {
    shared_->job_fenced.wait(lock, [&] { return shared_->stopping || !shared_->fenced.empty(); });
    if (shared_->fenced.empty()) return;
    // Only this thread takes a job off the list, and a job on it is not destroyed.
    const std::vector<Job*> jobs = shared_->fenced;
    lock.unlock();
    std::size_t left = 0;
    for (Job* const job : jobs) left += admit_if_passed(*job) ? 0 : 1;
    pause = left < jobs.size() ? microseconds(0) : std::min(pause + microseconds(5), kLongestPause);
    lock.lock();
    if (left > 0 && shared_->fenced.size() == left) shared_->job_fenced.wait_for(lock, pause);
  }
}

bool Workers::admit_if_passed(Job& job) {
  std::exception_ptr failure;
  try {
    if (!job.after_()) return false;
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock guard(shared_->mutex);
  job.failure_ = std::move(failure);
  std::erase(shared_->fenced, &job);
  shared_->queue.push_back(&job);
  shared_->work_arrived.notify_one();
  return true;
}

void Workers::serve(unsigned worker) {
  std::unique_lock lock(shared_->mutex);
  for (;;) {
    shared_->work_arrived.wait(lock, [&] { return shared_->stopping || !shared_->queue.empty(); });
    if (shared_->queue.empty()) return;
    Job& job = *shared_->queue.front();
    run_step(job, worker, lock);
    // The owner may destroy the job as soon as the lock is let go.
    if (!job.is_over()) continue;
    job.token_.reset();
    shared_->job_ended.notify_all();
  }
}

void Workers::run_step(Job& job, unsigned worker, std::unique_lock<std::mutex>& lock) {
  const std::uint64_t number = job.steps_begun_++;
  ++job.running_;
  try {
    if (const Step step = job.failure_ ? nullptr : job.steps_()) {
      shared_->work_arrived.notify_one();
      lock.unlock();
      step(worker);
    } else {
      job.queued_ = false;
      shared_->queue.pop_front();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    if (!job.failure_ || number < job.failed_step_) {
      job.failure_ = std::current_exception();
      job.failed_step_ = number;
    }
  }
  if (!lock.owns_lock()) lock.lock();
  --job.running_;
}

}  // namespace pmgpu::detail
