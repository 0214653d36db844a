#include <array>

#include "bench/io/files.hpp"
#include "bench/io/mover.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

/// pread and pwrite, into the worker's buffer or through pinned memory.
class PosixMover final : public Mover {
 public:
  explicit PosixMover(const Workload& workload) : workload_(workload) {
    if (workload.plan.options.way == Way::cpu_gpu) {
      for (const Worker& worker : workload.workers) {
        stops_.push_back(worker.processor->allocate_pinned(workload.plan.options.request_bytes,
                                                           "a worker's buffer"));
      }
    }
    files_ = open_files(workload.plan, workload.direction);
  }

  void move(std::span<const Request> requests) override {
    const auto [index, extent] = requests.front();
    const Worker& worker = workload_.workers[index];
    const File& file = files_[worker.share.file];
    const PinnedMemory* const stop = stops_.empty() ? nullptr : &stops_[index];
    const std::span host(stop != nullptr ? stop->host : worker.buffer.get(), extent.bytes);
    const auto copy = [&](const Address& source, const Address& target) {
      worker.copier->copy(std::array{Copy{source.get(), target.get(), host.size()}});
    };
    if (workload_.direction == Mode::read) {
      file.read(extent.offset, host);
      if (stop != nullptr) copy(stop->address, worker.buffer);
    } else {
      if (stop != nullptr) copy(worker.buffer, stop->address);
      file.write(extent.offset, host);
    }
  }

  [[nodiscard]] std::string kind() const override { return stops_.empty() ? "CPUONLY" : "CPU_GPU"; }

 private:
  Workload workload_;
  std::vector<PinnedMemory> stops_;
  std::vector<File> files_;
};

}  // namespace

std::unique_ptr<Mover> make_posix_mover(const Workload& workload) {
  return std::make_unique<PosixMover>(workload);
}

}  // namespace pmgpu::bench::io
