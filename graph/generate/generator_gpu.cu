// Every edge is a function of its index, so it is drawn again for each range that is sorted.

#include <algorithm>

#include "gpu/kernels/launch.cuh"
#include "gpu/processor/gpu_processor.hpp"
#include "graph/build/range_sorter.hpp"
#include "graph/generate/generator.hpp"

namespace pmgpu::detail {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kGrid = 4096;
constexpr std::string_view kPurpose = "generating the graph";

template <class Each>
__device__ void draw_all(const EdgeModel& model, const Each& each) {
  for (std::uint64_t index = (blockIdx.x * kThreads) + threadIdx.x; index < model.edges();
       index += std::uint64_t{kGrid} * kThreads) {
    const Arc edge = model.edge(index);
    each(source_of(edge), target_of(edge));
  }
}

__global__ void count_kernel(EdgeModel model, std::uint64_t* degrees) {
  draw_all(model, [&](Vertex a, Vertex b) {
    relaxed::add(degrees[a], 1);
    relaxed::add(degrees[b], 1);
  });
}

__global__ void collect_kernel(EdgeModel model, const Vertex* positions, ArcCollector collector) {
  draw_all(model, [&](Vertex a, Vertex b) {
    collector.add(positions[a], positions[b]);
    collector.add(positions[b], positions[a]);
  });
}

class GpuGenerator final : public Generator {
 public:
  GpuGenerator(const EdgeModel& model, std::shared_ptr<GpuProcessor> gpu)
      : model_(model), gpu_(std::move(gpu)) {}

  std::vector<std::uint64_t> count_degrees() override {
    const DeviceScope scope(gpu_->device());
    const std::uint64_t bytes = model_.vertices() * sizeof(std::uint64_t);
    const Address memory = gpu_->allocate(bytes, kPurpose);
    auto* const degrees = reinterpret_cast<std::uint64_t*>(memory.get());
    gpu_->fill(degrees, 0, bytes);
    launch("launch the edge generator", count_kernel, {kGrid, kThreads, gpu_->stream()}, model_,
           degrees);
    return fetch_all(*gpu_, degrees, model_.vertices());
  }

  void sort_arcs(const VertexOrder& order, std::span<const std::uint64_t> degrees,
                 const RunSink& sink) override {
    const DeviceScope scope(gpu_->device());
    const std::vector<std::uint64_t> ends = ends_by_position(order, degrees);
    const Address memory = gpu_->allocate(order.positions.size() * sizeof(Vertex), kPurpose);
    auto* const positions = reinterpret_cast<Vertex*>(memory.get());
    place_each(*gpu_, positions, order.positions);
    const std::uint64_t affordable = RangeSorter::capacity_in(gpu_->own_budget().left(), false);
    const auto kernels = make_gpu_build_kernels(*gpu_);
    RangeSorter sorter(*gpu_, *kernels,
                       std::max(ends.front(), std::min(affordable, 2 * model_.edges())), false,
                       kPurpose);
    const auto collect = [&](const ArcCollector& collector) {
      launch("launch the edge generator", collect_kernel, {kGrid, kThreads, gpu_->stream()}, model_,
             positions, collector);
    };
    sorter.sort_arcs(ends, collect, sink);
  }

 private:
  EdgeModel model_;
  std::shared_ptr<GpuProcessor> gpu_;
};

}  // namespace

std::unique_ptr<Generator> make_gpu_generator(const EdgeModel& model,
                                              const std::shared_ptr<Processor>& gpu) {
  return std::make_unique<GpuGenerator>(model, std::static_pointer_cast<GpuProcessor>(gpu));
}

}  // namespace pmgpu::detail
