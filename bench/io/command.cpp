#include "bench/io/command.hpp"

#include <numeric>
#include <ostream>

#include "base/error.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::bench::io {
namespace {

using detail::Json;

Json figures_of(const Plan& plan, const Outcome& outcome) {
  const std::uint64_t ops =
      std::accumulate(outcome.requests.begin(), outcome.requests.end(), std::uint64_t{0});
  const bool batched = plan.options.way == Way::cufile_batch;
  return {{"io_type", fmt::format("{}{}", plan.options.random ? "RAND" : "",
                                  outcome.direction == Mode::read ? "READ" : "WRITE")},
          {"xfer_type", outcome.kind},
          {"threads", batched ? 1 : plan.shares.size()},
          {"io_depth", batched ? plan.shares.size() : 1},
          {"bytes", outcome.bytes},
          {"data_set_bytes", plan.options.size * plan.files.size()},
          {"io_size", plan.options.request_bytes},
          {"gib_per_second", static_cast<double>(outcome.bytes) / 1_GiB / outcome.seconds},
          {"latency_us", 1e6 * outcome.waited_seconds / static_cast<double>(ops)},
          {"ops", ops},
          {"seconds", outcome.seconds},
          {"remark", outcome.remark}};
}

std::string line_of(const Json& figures, bool batched) {
  const auto whole = [&](const char* key) { return figures.at(key).get<std::uint64_t>(); };
  const auto real = [&](const char* key) { return figures.at(key).get<double>(); };
  return fmt::format(
      "IoType: {} XferType: {} Threads: {}{} DataSetSize: {}/{}(KiB) IOSize: {}(KiB) Throughput: "
      "{:f} GiB/sec, Avg_Latency: {:f} usecs ops: {} total_time {:f} secs\n",
      figures.at("io_type").get<std::string>(), figures.at("xfer_type").get<std::string>(),
      whole("threads"), batched ? fmt::format(" IoDepth: {}", whole("io_depth")) : "",
      whole("bytes") / 1_KiB, whole("data_set_bytes") / 1_KiB, whole("io_size") / 1_KiB,
      real("gib_per_second"), real("latency_us"), whole("ops"), real("seconds"));
}

}  // namespace

std::shared_ptr<detail::Processor> open_processor(const RunOptions& options) {
  return detail::choose_processor(options).processor;
}

void run_command(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
                 const OpenProcessor& open) {
  const Options options = parse_options(words);
  out << options.help;
  if (!options.help.empty()) return;
  const Plan plan(options);
  Json results = Json::array();
  run_plan(plan, open, [&](const Outcome& outcome) {
    if (!outcome.remark.empty()) err << "pmgpu-bench: " << outcome.remark << '\n';
    results.push_back(figures_of(plan, outcome));
    if (!options.json)
      out << line_of(results.back(), options.way == Way::cufile_batch) << std::flush;
  });
  if (options.json) out << detail::to_text({{"results", results}});
}

}  // namespace pmgpu::bench::io
