#pragma once

#include <semaphore.h>

namespace pmgpu::detail {

/// Lets a number of threads hold it at once, through std::unique_lock. GCC's
/// std::counting_semaphore can lose a wake-up.
class Semaphore {
 public:
  explicit Semaphore(unsigned count) { sem_init(&state_, 0, count); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&state_); }

  void lock() {
    while (sem_wait(&state_) != 0) {  // only a signal interrupts it
    }
  }
  void unlock() { sem_post(&state_); }

 private:
  sem_t state_{};
};

}  // namespace pmgpu::detail
