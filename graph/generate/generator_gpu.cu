// Every edge is a function of its index, so it can be drawn again. Once the degrees are known, the
// vertices split into ranges whose arcs fit in GPU memory. Each range draws all edges anew and
// keeps its own, which is cheaper than moving them over the link.

#include <cooperative_groups.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include <algorithm>

#include "gpu/kernels/launch.cuh"
#include "gpu/processor/gpu_processor.hpp"
#include "graph/generate/generator.hpp"

namespace pmgpu::detail {
namespace {

using Counter = unsigned long long;

constexpr unsigned kThreads = 256;
constexpr unsigned kGrid = 4096;
constexpr std::uint64_t kMostArcsPerRange = 1U << 29U;
constexpr std::uint64_t kArcsPerDownload = 1U << 24U;
constexpr std::string_view kPurpose = "generating the graph";

template <class Each>
__device__ void draw_all(const EdgeModel& model, const Each& each) {
  for (std::uint64_t index = (blockIdx.x * kThreads) + threadIdx.x; index < model.edges();
       index += std::uint64_t{kGrid} * kThreads) {
    const Arc edge = model.edge(index);
    each(source_of(edge), target_of(edge));
  }
}

__global__ void count_kernel(EdgeModel model, Counter* degrees) {
  draw_all(model, [&](Vertex a, Vertex b) {
    atomicAdd(&degrees[a], 1);
    atomicAdd(&degrees[b], 1);
  });
}

__global__ void collect_kernel(EdgeModel model, const Vertex* positions, Vertex first, Vertex end,
                               Arc* arcs, Counter* count) {
  const auto keep = [&](Vertex source, Vertex target) {
    if (source < first || source >= end) return;
    const auto keepers = cooperative_groups::coalesced_threads();
    const Counter base = keepers.thread_rank() == 0 ? atomicAdd(count, keepers.size()) : 0;
    arcs[keepers.shfl(base, 0) + keepers.thread_rank()] = make_arc(source, target);
  };
  draw_all(model, [&](Vertex a, Vertex b) {
    const Vertex source = positions[a];
    const Vertex target = positions[b];
    keep(source, target);
    keep(target, source);
  });
}

/// The GPU memory in which one range at a time is collected, sorted and rid of duplicates.
class RangeSorter {
 public:
  RangeSorter(GpuProcessor& gpu, const EdgeModel& model, const VertexOrder& order,
              std::uint64_t largest_list)
      : gpu_(gpu),
        model_(model),
        positions_(gpu.allocate(order.positions.size() * sizeof(Vertex), kPurpose)),
        count_(gpu.allocate(sizeof(Counter), kPurpose)) {
    gpu.upload(positions_.get(), std::as_bytes(std::span(order.positions)));
    // Two buffers of arcs, and a byte for each to cover CUB's own needs.
    const std::uint64_t affordable = gpu.own_budget().left() / ((2 * sizeof(Arc)) + 1);
    capacity_ =
        std::max(largest_list, std::min({affordable, kMostArcsPerRange, 2 * model.edges()}));
    std::size_t for_sort = 0;
    std::size_t for_unique = 0;
    cub::DoubleBuffer<Arc> none;
    sort(nullptr, for_sort, none, capacity_);
    unique(nullptr, for_unique, none, capacity_);
    temp_bytes_ = std::max(for_sort, for_unique);
    const std::uint64_t arc_bytes = 2 * capacity_ * sizeof(Arc);
    gpu.own_budget().require(arc_bytes + temp_bytes_, kPurpose);
    arcs_ = gpu.allocate(arc_bytes, kPurpose);
    temp_ = gpu.allocate(temp_bytes_, kPurpose);
  }

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }

  /// The distinct arcs that leave [first, end), in GPU memory; `arcs` counts duplicates too.
  std::span<const Arc> run(Vertex first, Vertex end, std::uint64_t arcs) {
    auto* const memory = reinterpret_cast<Arc*>(arcs_.get());
    cub::DoubleBuffer<Arc> buffers(memory, memory + capacity_);
    gpu_.fill(count(), 0, sizeof(Counter));
    launch("launch the edge generator", collect_kernel, {kGrid, kThreads, gpu_.stream()}, model_,
           reinterpret_cast<const Vertex*>(positions_.get()), first, end, memory, count());
    sort(temp_.get(), temp_bytes_, buffers, arcs);
    unique(temp_.get(), temp_bytes_, buffers, arcs);
    Counter distinct = 0;
    gpu_.download(count(), std::as_writable_bytes(std::span(&distinct, 1)));
    return {buffers.Alternate(), distinct};
  }

 private:
  [[nodiscard]] Counter* count() const { return reinterpret_cast<Counter*>(count_.get()); }

  void sort(void* temp, std::size_t& bytes, cub::DoubleBuffer<Arc>& buffers, std::uint64_t arcs) {
    check_cuda(cub::DeviceRadixSort::SortKeys(temp, bytes, buffers, static_cast<int>(arcs), 0,
                                              static_cast<int>(32 + model_.scale()), gpu_.stream()),
               "sort arcs");
  }

  void unique(void* temp, std::size_t& bytes, cub::DoubleBuffer<Arc>& buffers, std::uint64_t arcs) {
    check_cuda(cub::DeviceSelect::Unique(temp, bytes, buffers.Current(), buffers.Alternate(),
                                         count(), static_cast<int>(arcs), gpu_.stream()),
               "merge duplicate arcs");
  }

  GpuProcessor& gpu_;
  EdgeModel model_;
  Address positions_;
  Address count_;
  std::uint64_t capacity_ = 0;
  std::size_t temp_bytes_ = 0;
  Address arcs_;
  Address temp_;
};

class GpuGenerator final : public Generator {
 public:
  GpuGenerator(const EdgeModel& model, std::shared_ptr<GpuProcessor> gpu)
      : model_(model), gpu_(std::move(gpu)) {}

  std::vector<std::uint64_t> count_degrees() override {
    const DeviceScope scope(gpu_->device());
    const std::uint64_t bytes = model_.vertices() * sizeof(Counter);
    const Address counters = gpu_->allocate(bytes, kPurpose);
    gpu_->fill(counters.get(), 0, bytes);
    launch("launch the edge generator", count_kernel, {kGrid, kThreads, gpu_->stream()}, model_,
           reinterpret_cast<Counter*>(counters.get()));
    std::vector<std::uint64_t> degrees(model_.vertices());
    gpu_->download(counters.get(), std::as_writable_bytes(std::span(degrees)));
    return degrees;
  }

  void sort_arcs(const VertexOrder& order, std::span<const std::uint64_t> degrees,
                 const RunSink& sink) override {
    const DeviceScope scope(gpu_->device());
    std::vector<std::uint64_t> arcs_at(order.connected);
    for (std::size_t id = 0; id < degrees.size(); ++id) {
      if (degrees[id] > 0) arcs_at[order.positions[id]] = degrees[id];
    }
    RangeSorter sorter(*gpu_, model_, order, arcs_at.front());
    const std::uint64_t host_share = gpu_->host_budget().limit() / 8 / sizeof(Arc);
    const std::uint64_t step =
        std::max(std::min({kArcsPerDownload, sorter.capacity(), host_share}), kBlockBytes);
    const auto landing = Mapping::anonymous(step * sizeof(Arc));
    const Address pinned = gpu_->attach(landing);

    for (Vertex first = 0, end = 0; first < order.connected; first = end) {
      std::uint64_t arcs = 0;
      while (end < order.connected && arcs + arcs_at[end] <= sorter.capacity()) {
        arcs += arcs_at[end++];
      }
      const std::span<const Arc> sorted = sorter.run(first, end, arcs);
      for (std::uint64_t at = 0; at < sorted.size(); at += step) {
        const std::span run(reinterpret_cast<Arc*>(landing->bytes().data()),
                            std::min(step, sorted.size() - at));
        gpu_->download(sorted.data() + at, std::as_writable_bytes(run));
        sink(run, {});
      }
    }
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
