#include <algorithm>
#include <atomic>

#include "base/threads/parallel.hpp"
#include "graph/build/arc_sorter.hpp"
#include "graph/generate/generator.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kEdgesPerStep = 1U << 20U;

class CpuGenerator final : public Generator {
 public:
  CpuGenerator(const EdgeModel& model, const Scratch& scratch, Progress progress)
      : model_(model), sorter_(scratch, 2 * model.edges()), progress_(std::move(progress)) {}

  std::vector<std::uint64_t> count_degrees() override {
    std::vector<std::uint64_t> degrees(model_.vertices());
    const auto count = [&](std::uint64_t /*slot*/, Arc edge) {
      for (const Vertex id : {source_of(edge), target_of(edge)}) {
        std::atomic_ref(degrees[id]).fetch_add(1, std::memory_order_relaxed);
      }
    };
    draw("counting", count, [](std::uint64_t /*edges*/) {});
    return degrees;
  }

  void sort_arcs(const VertexOrder& order, std::span<const std::uint64_t> /*degrees*/,
                 const RunSink& sink) override {
    std::vector<Arc> arcs(2 * std::min(kEdgesPerStep, model_.edges()));
    const auto place = [&](std::uint64_t slot, Arc edge) {
      const Vertex source = order.positions[source_of(edge)];
      const Vertex target = order.positions[target_of(edge)];
      arcs[2 * slot] = make_arc(source, target);
      arcs[(2 * slot) + 1] = make_arc(target, source);
    };
    draw("sorting", place,
         [&](std::uint64_t edges) { sorter_.add(std::span(arcs).first(2 * edges)); });
    sorter_.drain(sink);
  }

 private:
  /// In steps: `each(slot in the step, edge)` on all threads, then `after(edges in the step)`.
  template <class Each, class After>
  void draw(std::string_view stage, const Each& each, const After& after) const {
    for (std::uint64_t at = 0; at < model_.edges(); at += kEdgesPerStep) {
      const std::uint64_t edges = std::min(kEdgesPerStep, model_.edges() - at);
      parallel_for(edges, 1U << 14U, [&](std::uint64_t begin, std::uint64_t end) {
        for (std::uint64_t slot = begin; slot < end; ++slot) each(slot, model_.edge(at + slot));
      });
      after(edges);
      if (progress_) progress_(stage, at + edges, model_.edges());
    }
  }

  EdgeModel model_;
  ArcSorter<Arc> sorter_;
  Progress progress_;
};

}  // namespace

std::unique_ptr<Generator> make_cpu_generator(const EdgeModel& model, const Scratch& scratch,
                                              const Progress& progress) {
  return std::make_unique<CpuGenerator>(model, scratch, progress);
}

}  // namespace pmgpu::detail
