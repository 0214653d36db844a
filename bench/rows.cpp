#include "bench/rows.hpp"

#include <memory>
#include <optional>

#include "bench/gpu_rows.hpp"
#include "bench/graph_rows.hpp"
#include "bench/nvme_rows.hpp"
#include "bench/query_rows.hpp"
#include "bench/transfer_rows.hpp"

namespace pmgpu::bench {
namespace {

Target target_for([[maybe_unused]] On on) {
#ifdef PMGPU_HAS_CUDA
  if (on == On::gpu) return gpu_target();
#endif
  return cpu_target();
}

template <class... Choices>
auto on_target(Result (*run)(const Settings&, const Target&, Choices...), Choices... choices) {
  return
      [=](const Settings& settings) { return run(settings, target_for(settings.on), choices...); };
}

/// Data that takes long to make. The first of its rows makes it, and it goes with the last.
template <class Rig, class... Choices>
auto shared_rig(Choices... choices) {
  const auto rig = std::make_shared<std::optional<Rig>>();
  return [=](auto measure) {
    return [=](const Settings& settings) {
      if (!*rig) rig->emplace(settings, choices...);
      return measure(**rig, target_for(settings.on));
    };
  };
}

}  // namespace

// Without CUDA there is no GPU, so the suite calls none of these.
#ifdef PMGPU_HAS_CUDA
#define PMGPU_WITH_CUDA(run) run
#else
#define PMGPU_WITH_CUDA(run) nullptr
#endif

std::vector<Row> all_rows() {
  const auto kron = shared_rig<GraphRig>(GraphModel::kron, Lists::out);
  const auto lineitem = shared_rig<TableRig>();
  return {
      {"transfer.pageable", on_target(run_transfer, Route::pageable)},
      {"transfer.pinned", on_target(run_transfer, Route::pinned)},
      {"transfer.mapped", on_target(run_transfer, Route::mapped)},
      {"transfer.duplex", on_target(run_transfer, Route::duplex)},
      {"transfer.pinning", on_target(run_pinning)},
      {"map.read", PMGPU_WITH_CUDA(run_map_read)},
      {"map.write", PMGPU_WITH_CUDA(run_map_write)},
      {"stream.read", PMGPU_WITH_CUDA(run_stream_read)},
      {"gather.rows", PMGPU_WITH_CUDA(run_gather_rows)},
      {"gather.disk", PMGPU_WITH_CUDA(run_gather_disk)},
      {"gather.paged", PMGPU_WITH_CUDA(run_gather_paged)},
      {"persist.latency", PMGPU_WITH_CUDA(run_persist_latency)},
      {"persist.stream", PMGPU_WITH_CUDA(run_persist_stream)},
      {"persist.small", PMGPU_WITH_CUDA(run_persist_small)},
      {"persist.disk", PMGPU_WITH_CUDA(run_persist_disk)},
      {"persist.table", PMGPU_WITH_CUDA(run_persist_table)},
      {"batch.sparse", PMGPU_WITH_CUDA(run_batch_sparse)},
      {"checkpoint.full", PMGPU_WITH_CUDA(run_checkpoint_full)},
      {"checkpoint.delta", PMGPU_WITH_CUDA(run_checkpoint_delta)},
      {"nvme.read", on_target(run_nvme_read), Twin::yes},
      {"nvme.cufile", on_target(run_nvme_cufile)},
      {"nvme.write", on_target(run_nvme_write), Twin::yes},
      {"bfs.urand", shared_rig<GraphRig>(GraphModel::urand, Lists::out)(run_bfs), Twin::yes},
      {"bfs.grid", shared_rig<GraphRig>(GraphModel::grid, Lists::out)(run_bfs), Twin::yes},
      {"bfs.kron", kron(run_bfs), Twin::yes},
      {"components.kron", kron(run_components), Twin::yes},
      {"pagerank.kron", kron(run_pagerank), Twin::yes},
      {"sssp.kron", shared_rig<GraphRig>(GraphModel::kron, Lists::weighted)(run_sssp), Twin::yes},
      {"query.q6", lineitem(run_q6), Twin::yes},
      {"query.q1", lineitem(run_q1), Twin::yes}};
}

}  // namespace pmgpu::bench
