#include "table/scan/column_windows.hpp"

#include <algorithm>

namespace pmgpu::detail::tables {
namespace {

/// Whole blocks of the array, in address order, that cover `parts`.
std::vector<Extent> runs_over(std::vector<Extent> parts) {
  std::ranges::sort(parts, {}, &Extent::offset);
  std::vector<Extent> runs;
  for (const Extent part : parts) {
    if (part.bytes > 0) add_run(runs, part.widened(kBlockBytes));
  }
  return runs;
}

std::uint64_t whole_bytes(const PartSet& set) {
  std::uint64_t bytes = 0;
  for (const Extent part : set.parts) bytes += part.bytes > 0 ? part.widened(kBlockBytes).bytes : 0;
  return bytes;
}

/// Asks for as many of the first of `blocks` as one array has and `room` holds, and says how many.
std::size_t request_what_fits(const ColumnWindows& all, std::span<const std::uint64_t> blocks,
                              std::uint64_t room, WindowRequest& request) {
  std::vector<Extent> parts;
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  for (PartSet set; count < blocks.size(); ++count) {
    all.source.describe(blocks[count], all.columns, set);
    bytes += whole_bytes(set);
    if (count > 0 && (set.array != request.array || bytes > room)) break;
    request.array = set.array;
    parts.insert(parts.end(), set.parts.begin(), set.parts.end());
  }
  request.spans = runs_over(std::move(parts));
  return count;
}

void use_placed(const ColumnWindows& all, std::span<const std::uint64_t> blocks,
                const Placed& placed, const ColumnWindows::UseWindow& use) {
  std::vector<ColumnBlock> columns;
  std::vector<std::uint32_t> rows;
  columns.reserve(blocks.size() * all.columns.size());
  PartSet set;
  for (const std::uint64_t block : blocks) {
    rows.push_back(all.source.rows_in(block));
    all.source.describe(block, all.columns, set);
    for (std::size_t i = 0; i < set.parts.size(); ++i) {
      const Extent part = set.parts[i];
      const std::byte* const data = part.bytes > 0 ? placed.at(set.array, part.offset) : nullptr;
      columns.push_back(all.source.block_at(all.columns[i], block, data));
    }
  }
  use(columns, rows);
}

}  // namespace

WindowPlan ColumnWindows::plan(Hold hold) const {
  // A map costs more than verifying this much that is not wanted.
  constexpr std::uint64_t kGap = 1_MiB;
  WindowPlan plan{.runs = std::vector<std::vector<Extent>>(source.arrays().size()), .hold = hold};
  std::uint64_t largest_block = 0;
  PartSet set;
  std::vector<std::size_t> open;  // for each column, the run that its last part went to
  for (const std::uint64_t block : blocks) {
    source.describe(block, columns, set);
    largest_block = std::max(largest_block, whole_bytes(set));
    std::vector<Extent>& runs = plan.runs.at(set.array);
    if (runs.empty()) open.assign(columns.size(), ~std::size_t{0});
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Extent part = set.parts[i];
      if (part.bytes == 0) continue;
      if (open[i] < runs.size() && part.offset - runs[open[i]].end() <= kGap) {
        runs[open[i]].bytes = part.end() - runs[open[i]].offset;
      } else {
        open[i] = runs.size();
        runs.push_back(part);
      }
    }
  }
  std::uint64_t bytes = 0;
  for (std::vector<Extent>& runs : plan.runs) {
    runs = runs_over(std::move(runs));
    bytes += total_bytes(runs);
  }
  plan.buffers = [=](std::uint64_t left) {
    return WindowBuffers::of_blocks(left, largest_block, 2 * bytes);
  };
  return plan;
}

void ColumnWindows::for_each(WindowReader& reader, std::uint64_t most_blocks,
                             const UseWindow& use) const {
  std::span rest(blocks);
  reader.serve([&]() -> std::optional<WindowRequest> {
    if (rest.empty()) return std::nullopt;
    WindowRequest request;
    std::span taken = rest.first(std::min(most_blocks, rest.size()));
    if (reader.copies()) {
      taken = taken.first(request_what_fits(*this, taken, reader.window_bytes(), request));
    }
    rest = rest.subspan(taken.size());
    request.use = [&, taken](const Placed& placed) { use_placed(*this, taken, placed, use); };
    return request;
  });
}

}  // namespace pmgpu::detail::tables
