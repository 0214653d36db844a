#include "bench/cases/cases.hpp"

#include <memory>
#include <type_traits>

#include "bench/cases/catalog_cases.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/cases/graph_cases.hpp"
#include "bench/cases/nvme_cases.hpp"
#include "bench/cases/place_cases.hpp"
#include "bench/cases/query_cases.hpp"
#include "bench/cases/transfer_cases.hpp"
#include "bench/cases/upkeep_cases.hpp"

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

/// Data that takes long to make. The first of its cases makes it, and it goes with the last.
template <class Make>
auto shared_rig(Make make) {
  const auto rig = std::make_shared<std::invoke_result_t<Make, const Settings&>>();
  return [=](auto measure) {
    return [=](const Settings& settings) {
      if (!*rig) *rig = make(settings);
      if constexpr (std::is_invocable_v<decltype(measure), decltype(**rig)>) {
        return measure(**rig);
      } else {
        return measure(**rig, target_for(settings.on));
      }
    };
  };
}

auto shared_graph(GraphModel model, Lists lists) {
  return shared_rig(
      [=](const Settings& settings) { return std::make_shared<GraphRig>(settings, model, lists); });
}

auto durable(Repeated what) {
  return [=](const Settings& settings) { return run_durable(settings, what); };
}

auto scaling(Repeated what) {
  return [=](const Settings& settings) { return run_scaling(settings, what); };
}

}  // namespace

// Without CUDA there is no GPU, so the suite calls none of these.
#ifdef PMGPU_HAS_CUDA
#define PMGPU_WITH_CUDA(run) run
#else
#define PMGPU_WITH_CUDA(run) nullptr
#endif

std::vector<Case> all_cases() {
  const auto kron = shared_graph(GraphModel::kron, Lists::out);
  const auto lineitem =
      shared_rig([](const Settings& settings) { return std::make_shared<TableRig>(settings); });
  const auto catalog = shared_rig(make_catalog_rig);
  const auto disk = shared_rig(
      [](const Settings& settings) { return make_disk_rig(settings, target_for(settings.on)); });
#ifdef PMGPU_HAS_CUDA
  const auto cold_file = shared_rig(make_random_reads);
  const auto checkpoint = shared_rig(make_checkpoint_rig);
  const auto small_values = shared_rig(make_small_values);
  const auto large_values = shared_rig(make_large_values);
#endif
  return {{"transfer.pageable", on_target(run_transfer, Route::pageable)},
          {"transfer.pinned", on_target(run_transfer, Route::pinned)},
          {"transfer.mapped", on_target(run_transfer, Route::mapped)},
          {"transfer.duplex", on_target(run_transfer, Route::duplex)},
          {"transfer.pinning", on_target(run_pinning)},
          {"map.read", PMGPU_WITH_CUDA(run_map_read)},
          {"map.write", PMGPU_WITH_CUDA(run_map_write)},
          {"stream.read", PMGPU_WITH_CUDA(run_stream_read)},
          {"gather.rows", PMGPU_WITH_CUDA(run_gather_rows)},
          {"gather.disk", PMGPU_WITH_CUDA(cold_file(run_gather_disk))},
          {"gather.paged", PMGPU_WITH_CUDA(cold_file(run_gather_paged))},
          {"persist.latency", PMGPU_WITH_CUDA(run_persist_latency)},
          {"persist.stream", PMGPU_WITH_CUDA(run_persist_stream)},
          {"persist.small", PMGPU_WITH_CUDA(run_persist_small)},
          {"persist.disk", PMGPU_WITH_CUDA(run_persist_disk)},
          {"persist.table", PMGPU_WITH_CUDA(run_persist_table)},
          {"batch.sparse", PMGPU_WITH_CUDA(run_batch_sparse)},
          {"checkpoint.full", PMGPU_WITH_CUDA(checkpoint(run_checkpoint_full))},
          {"checkpoint.delta", PMGPU_WITH_CUDA(checkpoint(run_checkpoint_delta))},
          {"commit.parity", PMGPU_WITH_CUDA(checkpoint(run_commit_parity))},
          {"log.append", PMGPU_WITH_CUDA(run_log_append)},
          {"kv.insert", PMGPU_WITH_CUDA(small_values(run_kv_insert))},
          {"kv.lookup", PMGPU_WITH_CUDA(small_values(run_kv_lookup))},
          {"kv.put", PMGPU_WITH_CUDA(large_values(run_kv_put))},
          {"kv.get", PMGPU_WITH_CUDA(large_values(run_kv_get))},
          {"catalog.commit", catalog(run_catalog_commit), Twin::same},
          {"catalog.refresh", catalog(run_catalog_refresh), Twin::same},
          {"catalog.open", catalog(run_catalog_open), Twin::same},
          {"catalog.space", catalog(run_catalog_space), Twin::same},
          {"catalog.disk", run_catalog_on_disk, Twin::same},
          {"catalog.puts", durable(Repeated::puts), Twin::same},
          {"log.disk", durable(Repeated::records), Twin::same},
          {"scaling.puts", scaling(Repeated::puts), Twin::same},
          {"scaling.appends", scaling(Repeated::appends), Twin::same},
          {"scaling.snapshots", scaling(Repeated::snapshots), Twin::same},
          {"scaling.records", scaling(Repeated::records), Twin::same},
          {"snapshot.create", run_snapshot, Twin::same},
          {"snapshot.sync", run_sync, Twin::same},
          {"place.in", run_place_in, Twin::same},
          {"place.out", run_place_out, Twin::same},
          {"nvme.read", disk(run_nvme_read), Twin::yes},
          {"nvme.cufile", disk(run_nvme_cufile)},
          {"nvme.write", disk(run_nvme_write), Twin::yes},
          {"bfs.urand", shared_graph(GraphModel::urand, Lists::out)(run_bfs), Twin::yes},
          {"bfs.grid", shared_graph(GraphModel::grid, Lists::out)(run_bfs), Twin::yes},
          {"bfs.kron", kron(run_bfs), Twin::yes},
          {"bfs.placed", kron(run_placed_bfs), Twin::yes},
          {"components.kron", kron(run_components), Twin::yes},
          {"pagerank.kron", kron(run_pagerank), Twin::yes},
          {"sssp.kron", shared_graph(GraphModel::kron, Lists::weighted)(run_sssp), Twin::yes},
          {"query.q6", lineitem(run_q6), Twin::yes},
          {"query.q1", lineitem(run_q1), Twin::yes}};
}

}  // namespace pmgpu::bench
