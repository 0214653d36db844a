#pragma once

#include "gpu/processor/processor_choice.hpp"
#include "table/query_engine.hpp"

namespace pmgpu::detail::tables {

/// A query on the processor that the options choose.
struct PlacedQuery {
  PlacedQuery(std::unique_ptr<Source> source, const QueryText& text, const RunOptions& options);

  ChosenProcessor chosen;
  QueryEngine engine;
};

}  // namespace pmgpu::detail::tables
