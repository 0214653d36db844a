#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/threads/fence.hpp"

namespace pmgpu::detail {

/// Threads that sleep until they are given a job, and start the steps of all jobs in order. A job
/// holds no thread while it waits for its fence, so others pass it. Any thread may call it. It
/// outlives its jobs.
class Workers {
 public:
  using Step = std::function<void(unsigned worker)>;
  /// Gives the next step, or an empty one at the end. It runs under a lock, so it only plans.
  using Steps = std::function<Step()>;

  /// The first failure stops new steps. Destroying a job waits for it, and drops its failure.
  class Job {
   public:
    Job(Workers& workers, Fence after, Steps steps);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job();

    [[nodiscard]] bool done() const;
    /// Throws what the fence threw, or else the earliest step that failed.
    void wait() const;
    /// Lets go of `token` as soon as the job is over, whether or not anyone waits for it.
    void keep_until_over(std::shared_ptr<const void> token);

   private:
    friend class Workers;
    void wait_quietly() const;
    [[nodiscard]] bool is_over() const { return !queued_ && running_ == 0; }

    Workers& workers_;
    const Fence after_;
    // Guarded by the workers' mutex.
    Steps steps_;
    bool queued_ = true;
    unsigned running_ = 0;
    std::uint64_t steps_begun_ = 0;
    std::uint64_t failed_step_ = 0;
    std::exception_ptr failure_;
    std::shared_ptr<const void> token_;
  };

  /// Each thread calls `set_up` first.
  Workers(unsigned count, const std::function<void()>& set_up);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  [[nodiscard]] std::unique_ptr<Job> start(Fence after, Steps steps) {
    return std::make_unique<Job>(*this, std::move(after), std::move(steps));
  }
  [[nodiscard]] std::unique_ptr<Job> start_one(Fence after, std::function<void()> only_step);
  /// Runs `step` for each number below `count`.
  [[nodiscard]] std::unique_ptr<Job> start_each(Fence after, std::uint64_t count,
                                                std::function<void(std::uint64_t)> step);

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable job_fenced;
    std::condition_variable work_arrived;
    std::condition_variable job_ended;
    std::vector<Job*> fenced;
    std::deque<Job*> queue;
    bool stopping = false;
    std::vector<std::thread> threads;
  };
  void watch_fences();
  bool admit_if_passed(Job& job);
  void serve(unsigned worker);
  void run_step(Job& job, unsigned worker, std::unique_lock<std::mutex>& lock);
  void stop();
  [[nodiscard]] bool inherited() const;

  pid_t process_;
  /// A forked child has none of the threads, so it neither waits on this nor destroys it.
  std::unique_ptr<Shared> shared_ = std::make_unique<Shared>();
};

}  // namespace pmgpu::detail
