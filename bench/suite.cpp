#include "bench/suite.hpp"

#include <algorithm>
#include <ostream>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "bench/machine.hpp"
#include "bench/rows.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

std::vector<Row> select(const std::vector<Row>& rows, const std::vector<std::string>& prefixes) {
  std::string names;
  for (const Row& row : rows) names += (names.empty() ? "" : ", ") + row.name;
  for (const std::string& prefix : prefixes) {
    const auto matches = [&](const Row& row) { return row.name.starts_with(prefix); };
    if (std::none_of(rows.begin(), rows.end(), matches)) {
      fail(Errc::invalid_argument, "no row starts with {}; there are {}", quote(prefix), names);
    }
  }
  std::vector<Row> selected;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(selected), [&](const Row& row) {
    const auto matches = [&](const std::string& prefix) { return row.name.starts_with(prefix); };
    return prefixes.empty() || std::any_of(prefixes.begin(), prefixes.end(), matches);
  });
  return selected;
}

bool is_beyond_this_machine(Errc code) {
  return code == Errc::no_gpu || code == Errc::no_space || code == Errc::over_budget ||
         code == Errc::path_unavailable;
}

std::string in_lines(const Json& object, std::string_view indent) {
  std::string text;
  for (const auto& [key, value] : object.items()) {
    std::string shown = value.is_string() ? escape(value.get<std::string>()) : value.dump();
    if (value.is_number_float()) shown = fmt::format("{:.4g}", value.get<double>());
    text += fmt::format("{}{}: {}\n", indent, key, shown);
  }
  return text;
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

#ifdef PMGPU_HAS_CUDA
#define PMGPU_GPU_ROW(call) [](const Settings& settings) { return call; }
#else
#define PMGPU_GPU_ROW(call)                                                      \
  [](const Settings&) -> Result {                                                \
    fail(Errc::no_gpu, "no GPU can be used: this pmgpu was built without CUDA"); \
  }
#endif

std::vector<Row> all_rows() {
  return {{"map.read", PMGPU_GPU_ROW(run_map_read(settings))},
          {"map.write", PMGPU_GPU_ROW(run_map_write(settings))},
          {"stream.read", PMGPU_GPU_ROW(run_stream_read(settings))},
          {"gather.rows", PMGPU_GPU_ROW(run_gather_rows(settings))},
          {"gather.disk", PMGPU_GPU_ROW(run_gather_disk(settings))},
          {"gather.paged", PMGPU_GPU_ROW(run_gather_paged(settings))},
          {"persist.latency", PMGPU_GPU_ROW(run_persist_latency(settings))},
          {"persist.stream", PMGPU_GPU_ROW(run_persist_stream(settings))},
          {"persist.small", PMGPU_GPU_ROW(run_persist_small(settings))},
          {"persist.disk", PMGPU_GPU_ROW(run_persist_disk(settings))},
          {"persist.table", PMGPU_GPU_ROW(run_persist_table(settings))},
          {"batch.sparse", PMGPU_GPU_ROW(run_batch_sparse(settings))},
          {"checkpoint.full", PMGPU_GPU_ROW(run_checkpoint(settings, 100))},
          {"checkpoint.delta", PMGPU_GPU_ROW(run_checkpoint(settings, 1))},
          {"nvme.read", PMGPU_GPU_ROW(run_nvme_read(settings))},
          {"nvme.cufile", PMGPU_GPU_ROW(run_nvme_cufile(settings))},
          {"nvme.write", PMGPU_GPU_ROW(run_nvme_write(settings))},
          {"bfs.kron", PMGPU_GPU_ROW(run_bfs(settings, gpu_target(settings), GraphModel::kron))},
          {"bfs.urand", PMGPU_GPU_ROW(run_bfs(settings, gpu_target(settings), GraphModel::urand))},
          {"bfs.grid", PMGPU_GPU_ROW(run_bfs(settings, gpu_target(settings), GraphModel::grid))},
          {"components.kron", PMGPU_GPU_ROW(run_components(settings, gpu_target(settings)))},
          {"pagerank.kron", PMGPU_GPU_ROW(run_pagerank(settings, gpu_target(settings)))},
          {"sssp.kron", PMGPU_GPU_ROW(run_sssp(settings, gpu_target(settings)))},
          {"query.q6", PMGPU_GPU_ROW(run_query(settings, gpu_target(settings), TpchQuery::q6))},
          {"query.q1", PMGPU_GPU_ROW(run_query(settings, gpu_target(settings), TpchQuery::q1))}};
}

int run_suite(const std::vector<Row>& rows, const Settings& settings, std::ostream& out,
              std::ostream& err) {
  const std::vector<Row> selected = select(rows, settings.prefixes);
  const auto say = [&](const std::string& text) {
    if (!settings.json) out << text << std::flush;
  };
  Json report{{"machine", prepare_machine(settings)},
              {"results", Json::array()},
              {"skipped", Json::array()}};
  say(in_lines(report["machine"], "") + '\n');

  int status = kExitDone;
  for (const Row& row : selected) {
    try {
      const Result result = row.run(settings);
      report["results"].push_back({{"name", row.name},
                                   {"value", result.value},
                                   {"unit", result.unit},
                                   {"baseline", result.baseline},
                                   {"baseline_value", result.baseline_value},
                                   {"ratio", result.ratio},
                                   {"verified", result.verified},
                                   {"details", result.details}});
      say(fmt::format("{:<16} {:.4g} {}; {}: {:.4g} {}; ratio {:.3g}\n{}", row.name, result.value,
                      result.unit, result.baseline, result.baseline_value, result.unit,
                      result.ratio, in_lines(result.details, std::string(17, ' '))));
      if (result.verified) continue;
      err << "pmgpu-bench: " << row.name << " gave a wrong result\n";
      status = kExitFailed;
    } catch (const Error& error) {
      report["skipped"].push_back({{"name", row.name}, {"reason", error.what()}});
      say(fmt::format("{:<16} skipped: {}\n", row.name, error.what()));
      if (is_beyond_this_machine(error.code())) continue;
      err << "pmgpu-bench: " << row.name << " failed: " << error.what() << '\n';
      status = kExitFailed;
    }
  }
  if (settings.json) out << to_text(report);
  return status;
}

Medians time_alternating(const std::function<void()>& work, const std::function<void()>& baseline,
                         const Rounds& rounds) {
  const auto timed = [](const std::function<void()>& call) {
    const Stopwatch watch;
    call();
    return watch.seconds();
  };
  std::vector<double> work_seconds;
  std::vector<double> baseline_seconds;
  for (int round = 0; round <= rounds.count; ++round) {
    if (rounds.before_work) rounds.before_work();
    work_seconds.push_back(timed(work));
    if (rounds.after_work) rounds.after_work();
    baseline_seconds.push_back(timed(baseline));
  }
  work_seconds.erase(work_seconds.begin());
  baseline_seconds.erase(baseline_seconds.begin());
  return {median_of(work_seconds), median_of(baseline_seconds)};
}

}  // namespace pmgpu::bench
