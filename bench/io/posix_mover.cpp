#include <array>

#include "bench/io/files.hpp"
#include "bench/io/mover.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

/// pread and pwrite, into the worker's buffer or through pinned memory.
class PosixMover final : public Mover {
 public:
  explicit PosixMover(const Crew& crew) : crew_(crew) {
    if (crew.plan.options.way == Way::cpu_gpu) {
      for (const Worker& worker : crew.workers) {
        stops_.push_back(worker.processor->allocate_pinned(crew.plan.options.request_bytes,
                                                           "a worker's buffer"));
      }
    }
    files_ = open_files(crew.plan, crew.direction);
  }

  void move(std::span<const Request> requests) override {
    const auto [index, extent] = requests.front();
    const Worker& worker = crew_.workers[index];
    const File& file = files_[worker.share.file];
    const PinnedMemory* const stop = stops_.empty() ? nullptr : &stops_[index];
    const std::span host(stop != nullptr ? stop->host : worker.buffer.get(), extent.bytes);
    const auto copy = [&](const Address& source, const Address& target) {
      worker.copier->copy(std::array{Copy{source.get(), target.get(), host.size()}});
    };
    if (crew_.direction == Mode::read) {
      file.read(extent.offset, host);
      if (stop != nullptr) copy(stop->address, worker.buffer);
    } else {
      if (stop != nullptr) copy(worker.buffer, stop->address);
      file.write(extent.offset, host);
    }
  }

  [[nodiscard]] std::string kind() const override { return stops_.empty() ? "CPUONLY" : "CPU_GPU"; }

 private:
  Crew crew_;
  std::vector<PinnedMemory> stops_;
  std::vector<File> files_;
};

}  // namespace

std::unique_ptr<Mover> make_posix_mover(const Crew& crew) {
  return std::make_unique<PosixMover>(crew);
}

}  // namespace pmgpu::bench::io
