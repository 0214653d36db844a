#include <numeric>

#include <pmgpu/column_map.hpp>

#include "access/processor/arena.hpp"
#include "base/error.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "store/handles.hpp"
#include "table/scan/column_windows.hpp"

namespace pmgpu {

using namespace detail;
using namespace detail::tables;

struct ColumnMap::State {
  ChosenProcessor chosen;
  std::unique_ptr<Source> source;
  std::unique_ptr<WindowReader> reader;
  Arena memory;
  ColumnRef ref;
};

ColumnMap::ColumnMap(const Table& table, std::string_view column, const RunOptions& options)
    : state_(std::make_unique<State>(State{choose_processor(options), source_of(table)})) {
  const std::size_t index = Handles::state(table)->column_named(column);
  const Type type = type_of(table.columns()[index]);
  Source& source = *state_->source;
  Processor& processor = *state_->chosen.processor;
  ColumnNeeds needs{.columns = {index}};
  if (type.is_string()) needs.ranked = {index};
  source.prepare(needs, processor);
  std::vector<std::uint64_t> all(source.blocks());
  std::iota(all.begin(), all.end(), 0);
  const std::vector columns{index};
  const ColumnWindows windows{source, all, columns};
  state_->reader = std::make_unique<WindowReader>(state_->chosen.processor, source.arrays(),
                                                  windows.plan(Hold::always));

  std::vector<ColumnBlock> blocks;
  std::vector<std::uint64_t> first_rows{0};
  windows.for_each(*state_->reader, all.size(), [&](const auto& placed, const auto& rows) {
    blocks = placed;
    for (const std::uint32_t each : rows) first_rows.push_back(first_rows.back() + each);
  });
  ColumnRef& ref = state_->ref;
  ref.rows_ = source.rows();
  ref.extra_blocks_ = ceil_div((blocks.size() * kBlockRows) - source.rows(), kBlockRows);
  first_rows.resize(first_rows.size() + ref.extra_blocks_, source.rows());
  ref.divisor_ = static_cast<double>(power_of_ten(type.scale));
  ref.type_ = type.kind;

  ColumnBlock* placed_blocks = nullptr;
  std::uint64_t* placed_rows = nullptr;
  state_->memory.plan(placed_blocks, blocks.size());
  state_->memory.plan(placed_rows, first_rows.size());
  state_->memory.allocate(processor, "the column's index");
  place_each(processor, placed_blocks, blocks);
  place_each(processor, placed_rows, first_rows);
  ref.blocks_ = placed_blocks;
  ref.first_rows_ = placed_rows;
}

ColumnMap::ColumnMap(ColumnMap&&) noexcept = default;
ColumnMap& ColumnMap::operator=(ColumnMap&&) noexcept = default;
ColumnMap::~ColumnMap() = default;

const ColumnMap::State& ColumnMap::state() const {
  if (!state_) fail(Errc::invalid_argument, "this map has been moved from");
  return *state_;
}

ColumnRef ColumnMap::ref() const { return state().ref; }
const std::vector<std::string>& ColumnMap::strings() const& { return state().source->strings(); }
const Placement& ColumnMap::placement() const { return state().chosen.placement; }
const PathChoice& ColumnMap::path() const { return state().reader->path(); }

}  // namespace pmgpu
