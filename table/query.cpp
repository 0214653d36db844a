#include <pmgpu/query.hpp>

#include "base/error.hpp"
#include "table/placed_query.hpp"

namespace pmgpu {

using namespace detail;
using namespace detail::tables;

namespace {

std::unique_ptr<Scanner> scanner_for([[maybe_unused]] Processor& processor) {
#ifdef PMGPU_HAS_CUDA
  if (processor.is_gpu()) return make_gpu_scanner(processor);
#endif
  return make_cpu_scanner();
}

/// For a few columns, since the text is compiled only once the processor is known.
CpuWork work_of(const Source& source, const QueryText& text) {
  const auto rows = static_cast<double>(source.rows());
  const bool has_keys = !text.group_by.empty();
  return {.set_up = rows * 2e-9,
          .each_run = rows * (has_keys ? 20e-9 : 4e-9),
          .bytes = 8_MiB + (has_keys ? 256 * source.rows() : 0)};
}

}  // namespace

PlacedQuery::PlacedQuery(std::unique_ptr<Source> source, const QueryText& text,
                         const RunOptions& options)
    : chosen(choose_processor(options, work_of(*source, text))),
      engine(std::move(source), text, chosen.processor, scanner_for(*chosen.processor)) {}

struct Query::State : PlacedQuery {
  using PlacedQuery::PlacedQuery;
};

Query::Query(const Table& table, const QueryText& text, const RunOptions& options)
    : state_(std::make_unique<State>(source_of(table), text, options)) {}
Query::Query(const Array& array, const QueryText& text, const RunOptions& options)
    : state_(std::make_unique<State>(source_of(array), text, options)) {}
Query::Query(Query&&) noexcept = default;
Query& Query::operator=(Query&&) noexcept = default;
Query::~Query() = default;

Query::State& Query::state() const {
  if (!state_) fail(Errc::invalid_argument, "this query has been moved from");
  return *state_;
}

QueryResult Query::run() { return state().engine.run(); }
const Placement& Query::placement() const { return state().chosen.placement; }
const PathChoice& Query::path() const { return state().engine.path(); }

}  // namespace pmgpu
