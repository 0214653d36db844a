#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "access/processor/processor.hpp"
#include "bench/io/plan.hpp"

namespace pmgpu::bench::io {

/// A share, and one request's worth of its processor's memory.
struct Worker {
  Share share;
  std::shared_ptr<detail::Processor> processor;
  detail::Address buffer;
  std::unique_ptr<detail::Copier> copier;
  /// Of what it writes: new in each run, so that an earlier run's bytes cannot pass for these.
  std::uint64_t seed = 0;
};

struct Request {
  std::size_t worker = 0;
  detail::Extent extent;
};

/// All of one run, in one direction. It outlives its mover.
struct Workload {
  const Plan& plan;
  std::span<const Worker> workers;
  Mode direction;

  /// A mover makes these before the clock starts, so that start-up is not timed.
  [[nodiscard]] std::vector<Request> first_requests() const {
    std::vector<Request> first(workers.size());
    for (std::size_t i = 0; i < first.size(); ++i)
      first[i] = {i, plan.request(workers[i].share, 0)};
    return first;
  }
};

/// One way between files and the workers' buffers.
class Mover {
 public:
  Mover() = default;
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  virtual ~Mover() = default;

  /// One request, or a batch; it returns when they are done. Threads call it for different workers.
  virtual void move(std::span<const Request> requests) = 0;
  /// Timed too.
  virtual void finish() {}

  /// The line's XferType. These two are asked afterwards.
  [[nodiscard]] virtual std::string kind() const = 0;
  /// What the line does not show; it may be empty.
  [[nodiscard]] virtual std::string remark() const { return {}; }
};

std::unique_ptr<Mover> make_posix_mover(const Workload& workload);
std::unique_ptr<Mover> make_cufile_mover(const Workload& workload);
std::unique_ptr<Mover> make_namespace_mover(const Workload& workload);

}  // namespace pmgpu::bench::io
