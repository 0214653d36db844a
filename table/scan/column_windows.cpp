#include "table/scan/column_windows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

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

/// What is handed on of a window. One serves them all, since new memory takes longer to fault in
/// than to fill.
struct Description {
  std::vector<ColumnBlock> columns;
  std::vector<std::uint32_t> rows;
};

/// `placed` has one for each column, or one for all.
void use_placed(const ColumnWindows& all, std::span<const std::uint64_t> blocks,
                std::span<const Placed> placed, Description& window,
                const ColumnWindows::UseWindow& use) {
  std::vector<ColumnBlock>& columns = window.columns;
  std::vector<std::uint32_t>& rows = window.rows;
  columns.resize(blocks.size() * all.columns.size());
  rows.resize(blocks.size());
  parallel_for(blocks.size(), 512, [&](std::uint64_t begin, std::uint64_t end) {
    PartSet set;
    for (std::uint64_t at = begin; at < end; ++at) {
      rows[at] = all.source.rows_in(blocks[at]);
      all.source.describe(blocks[at], all.columns, set);
      for (std::size_t i = 0; i < set.parts.size(); ++i) {
        const Extent part = set.parts[i];
        const Placed& own = placed[placed.size() > 1 ? i : 0];
        const std::byte* const data = part.bytes > 0 ? own.at(set.array, part.offset) : nullptr;
        columns[(at * set.parts.size()) + i] =
            all.source.block_at(all.columns[i], blocks[at], data);
      }
    }
  });
  use(columns, rows);
}

/// For each column. A run goes on over at most `gap` bytes that are not wanted.
std::vector<ArrayRuns> survey(const ColumnWindows& all, std::uint64_t gap) {
  std::vector found(all.columns.size(), ArrayRuns(all.source.arrays().size()));
  const auto survey_column = [&](std::size_t i) {
    const std::vector column{all.columns[i]};
    PartSet set;
    for (const std::uint64_t block : all.blocks) {
      all.source.describe(block, column, set);
      const Extent part = set.parts[0];
      if (part.bytes == 0) continue;
      std::vector<Extent>& runs = found[i].at(set.array);
      if (runs.empty() || part.offset - runs.back().end() > gap) runs.push_back(part);
      runs.back().bytes = part.end() - runs.back().offset;
    }
  };
  const std::uint64_t grain = all.blocks.size() < 4096 ? found.size() + 1 : 1;
  parallel_for(found.size(), grain, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) survey_column(i);
  });
  return found;
}

std::uint64_t largest_block(const ColumnWindows& all) {
  std::uint64_t largest = 0;
  PartSet set;
  for (const std::uint64_t block : all.blocks) {
    all.source.describe(block, all.columns, set);
    largest = std::max(largest, whole_bytes(set));
  }
  return largest;
}

}  // namespace

WindowPlan ColumnWindows::plan(Hold hold) const {
  // A map costs more than verifying this much that is not wanted.
  const std::vector<ArrayRuns> found = survey(*this, 1_MiB);
  WindowPlan plan{.runs = ArrayRuns(source.arrays().size()), .hold = hold};
  std::uint64_t bytes = 0;
  for (std::size_t array = 0; array < plan.runs.size(); ++array) {
    std::vector<Extent> parts;
    for (const ArrayRuns& own : found)
      parts.insert(parts.end(), own[array].begin(), own[array].end());
    plan.runs[array] = runs_over(std::move(parts));
    bytes += total_bytes(plan.runs[array]);
  }
  plan.buffers = [all = *this, bytes](std::uint64_t left) {
    return WindowBuffers::of_blocks(left, largest_block(all), 2 * bytes);
  };
  return plan;
}

void ColumnWindows::for_each(WindowReader& reader, std::uint64_t most_blocks,
                             const UseWindow& use) const {
  std::span rest(blocks);
  Description window;
  reader.serve([&]() -> std::optional<WindowRequest> {
    if (rest.empty()) return std::nullopt;
    WindowRequest request;
    std::span taken = rest.first(std::min(most_blocks, rest.size()));
    if (reader.copies()) {
      taken = taken.first(request_what_fits(*this, taken, reader.window_bytes(), request));
    }
    rest = rest.subspan(taken.size());
    request.use = [&, taken](const Placed& placed) {
      use_placed(*this, taken, {&placed, 1}, window, use);
    };
    return request;
  });
}

std::unique_ptr<CachedRuns> ColumnWindows::cache(Processor& processor) const {
  if (!CachedRuns::may_serve(processor)) return nullptr;
  std::vector<CachedRuns::Wanted> wanted;
  for (ArrayRuns& own : survey(*this, 0)) {
    for (std::vector<Extent>& runs : own) runs = runs_over(std::move(runs));
    wanted.push_back({fmt::format("column {}", columns[wanted.size()]), std::move(own)});
  }
  return CachedRuns::make(processor, source.arrays(), std::move(wanted));
}

void ColumnWindows::for_each(CachedRuns& cached, std::uint64_t most_blocks,
                             const UseWindow& use) const {
  std::span rest(blocks);
  Description window;
  PartSet last;
  cached.fill([&](std::size_t arrays) {
    while (!rest.empty()) {
      const std::span taken = rest.first(std::min(most_blocks, rest.size()));
      source.describe(taken.back(), {}, last);
      if (last.array >= arrays) return;
      poll_interruption();
      use_placed(*this, taken, cached.placed(), window, use);
      rest = rest.subspan(taken.size());
    }
  });
}

}  // namespace pmgpu::detail::tables
