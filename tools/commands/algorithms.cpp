#include <algorithm>
#include <ranges>

#include <pmgpu/bfs.hpp>
#include <pmgpu/components.hpp>
#include <pmgpu/sssp.hpp>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/graphs/vertex_values.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/text_output.hpp"
#include "graph/algorithms/iterations.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

/// What every algorithm's command does around its run. All that can be refused is refused before
/// the costly set-up.
class GraphJob {
 public:
  GraphJob(const Arguments& args, const Console& console)
      : args_(args),
        ns_(with_warnings(args.save || args.checkpoint ? Namespace::open(args.ns, Mode::write)
                                                       : open_reader(args),
                          console)),
        graph_(ns_, args.name) {
    if (args.sources.size() > 1 && (args.save || !args.output.empty())) {
      fail(Errc::invalid_argument,
           "{} takes the values of one search, and there are {} sources; give each its own command",
           args.save ? "--save" : "--output", args.sources.size());
    }
    if (!args.output.empty()) require_safe_output(args.output);
    if (args.save) static_cast<void>(begin_saving(*args.save));
  }

  [[nodiscard]] Namespace& ns() { return ns_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }

  [[nodiscard]] RunOptions options_for(std::uint64_t runs) const {
    RunOptions options = args_.run;
    options.runs = runs;
    return options;
  }

  /// Each as the input spelled it, "007" and "7.0" included.
  [[nodiscard]] std::vector<VertexId> sources() const {
    std::vector<VertexId> ids;
    for (const std::string& text : args_.sources) {
      const auto id = graph_.named() ? std::nullopt : parse_integer(text);
      ids.push_back(graph_.find(id ? std::to_string(*id) : text));
    }
    return ids;
  }

  /// The set-up ends with the first call.
  template <class Run>
  auto timed(const Run& run) {
    if (!setup_seconds_) setup_seconds_ = setup_.seconds();
    const Stopwatch watch;
    const auto summary = run();
    seconds_ += watch.seconds();
    bytes_read_ += summary.bytes_read;
    return summary;
  }

  /// `describe` reports on one search. Several reports are listed, each under its source.
  template <class Search, class Describe>
  Report search_from(const std::vector<VertexId>& sources, Search& search,
                     const Describe& describe) {
    Report all;
    for (const VertexId source : sources) {
      Report one = describe(timed([&] { return search.run(source); }));
      if (sources.size() == 1) return one;
      Json entry{{"source", vertex_json(graph_, source)}};
      entry.update(one.json);
      all.json["searches"].push_back(std::move(entry));
      all.text += fmt::format("source      {}\n{}\n", vertex_text(graph_, source), one.text);
    }
    return all;
  }

  /// Delivers the values if they were asked for, and completes the report.
  Report finish(Report report, const GraphAlgorithm& algorithm,
                const std::function<VertexValues()>& values) {
    if (args_.save || !args_.output.empty()) deliver(values(), report);
    report.text += describe_placement(algorithm.placement(), report.json);
    report.text += describe_path(algorithm.path(), report.json);
    report.text += describe_cost(seconds_, setup_seconds_.value_or(0), bytes_read_, report.json);
    const PathCounters counters = algorithm.counters();
    report.json["requests"] = counters.requests;
    report.json["cache_hits"] = counters.cache_hits;
    return report;
  }

 private:
  Transaction begin_saving(const std::string& name) {
    Transaction transaction = ns_.begin();
    for (const std::string& array : {name, ids_name_for(name)}) {
      if (array == args_.name || array == args_.checkpoint) {
        fail(Errc::invalid_argument, "{} is the {}; save the result under another name",
             quote(array), array == args_.name ? "graph itself" : "checkpoint");
      }
      if (ns_.contains(array)) {
        if (!args_.replace) fail_without_replace(array, args_.ns);
        transaction.remove(array);
      }
      transaction.require_unused(array);
    }
    return transaction;
  }

  void deliver(const VertexValues& values, Report& report) {
    if (args_.save) {
      Transaction transaction = begin_saving(*args_.save);
      Attributes attributes{{"algorithm", args_.command}, {"graph", args_.name}};
      if (!args_.sources.empty() && is_utf8(args_.sources[0]))
        attributes["source"] = args_.sources[0];
      save_values(transaction, *args_.save, graph_, values, attributes);
      transaction.commit();
      report.json["saved"] = *args_.save;
      report.text += fmt::format("saved       {}, with the ids in {}\n", quote(*args_.save),
                                 quote(ids_name_for(*args_.save)));
    }
    if (!args_.output.empty()) write_values(args_.output, graph_, values);
  }

  const Arguments& args_;
  Stopwatch setup_;
  Namespace ns_;
  Graph graph_;
  std::optional<double> setup_seconds_;
  double seconds_ = 0;
  std::uint64_t bytes_read_ = 0;
};

/// Equal scores come smallest id first.
void report_top(const Graph& graph, const std::vector<double>& scores, std::uint64_t count,
                Report& report) {
  std::vector<std::uint32_t> top(std::min<std::uint64_t>(count, scores.size()));
  std::ranges::partial_sort_copy(
      std::views::iota(0U, static_cast<std::uint32_t>(scores.size())), top,
      [&](auto a, auto b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  const std::vector<VertexId> ids = graph.ids();
  report.json["top"] = Json::array();
  for (const std::uint32_t rank : top) {
    report.json["top"].push_back(Json::array({vertex_json(graph, ids[rank]), scores[rank]}));
    report.text += fmt::format("{:12}{:.6e}  {}\n", rank == top[0] ? "top" : "", scores[rank],
                               vertex_text(graph, ids[rank]));
  }
}

}  // namespace

Report run_bfs(const Arguments& args, const Console& console) {
  GraphJob job(args, console);
  const std::vector<VertexId> sources = job.sources();
  Bfs bfs(job.graph(), job.options_for(sources.size()));
  Report report = job.search_from(sources, bfs, [&](const BfsSummary& summary) {
    return Report{.json = {{"reached", summary.reached}, {"max_depth", summary.max_depth}},
                  .text = fmt::format("reached     {} of {} vertices\nmax depth   {}\n",
                                      summary.reached, job.graph().vertices(), summary.max_depth)};
  });
  return job.finish(std::move(report), bfs, [&] { return depths_as_values(bfs.depths()); });
}

Report run_sssp(const Arguments& args, const Console& console) {
  GraphJob job(args, console);
  const std::vector<VertexId> sources = job.sources();
  Sssp sssp(job.graph(), job.options_for(sources.size()));
  if (!job.graph().weighted()) {
    console.warn(fmt::format("graph {} has no weights, so each arc counts 1", quote(args.name)));
  }
  Report report = job.search_from(sources, sssp, [&](const SsspSummary& summary) {
    return Report{
        .json = {{"reached", summary.reached}, {"max_distance", summary.max_distance}},
        .text = fmt::format("reached     {} of {} vertices\nfarthest    {}\n", summary.reached,
                            job.graph().vertices(), summary.max_distance)};
  });
  return job.finish(std::move(report), sssp, [&] { return VertexValues{sssp.distances()}; });
}

Report run_pagerank(const Arguments& args, const Console& console) {
  GraphJob job(args, console);
  PageRank pagerank(job.graph(), job.options_for(most_iterations(args.pagerank)));
  PageRankOptions options = args.pagerank;
  options.progress = console.progress;
  const PageRankSummary summary = job.timed([&] {
    return args.checkpoint ? pagerank.run(options, job.ns(), *args.checkpoint)
                           : pagerank.run(options);
  });
  if (options.tolerance && summary.change >= *options.tolerance) {
    console.warn(
        fmt::format("rounding keeps the change at {:.3g}, above the tolerance", summary.change));
  }
  Report report{.json = {{"iterations", summary.iterations},
                         {"resumed_from", summary.resumed_from},
                         {"change", summary.change}},
                .text = fmt::format("iterations  {}", summary.iterations)};
  if (summary.resumed_from > 0) {
    report.text += fmt::format(", {} of them from the checkpoint", summary.resumed_from);
  }
  report.text += fmt::format("\nchange      {:.3g}\n", summary.change);
  std::vector<double> scores = pagerank.scores();
  report_top(job.graph(), scores, args.top, report);
  return job.finish(std::move(report), pagerank, [&] { return VertexValues{std::move(scores)}; });
}

Report run_components(const Arguments& args, const Console& console) {
  GraphJob job(args, console);
  Components components(job.graph(), job.options_for(1));
  const ComponentsSummary summary = job.timed([&] { return components.run(); });
  Report report{.json = {{"components", summary.components}, {"largest", summary.largest}},
                .text = fmt::format("components  {}\nlargest     {} of {} vertices\n",
                                    summary.components, summary.largest, job.graph().vertices())};
  return job.finish(std::move(report), components,
                    [&] { return VertexValues{components.labels(), true}; });
}

}  // namespace pmgpu::detail
