#include "table/query_engine.hpp"

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "table/results/finalists.hpp"
#include "table/results/shard_results.hpp"

namespace pmgpu::detail::tables {

QueryEngine::QueryEngine(std::unique_ptr<Source> source, const QueryText& text,
                         std::shared_ptr<Processor> processor, std::unique_ptr<Scanner> scanner)
    : processor_(std::move(processor)),
      source_(std::move(source)),
      scanner_(std::move(scanner)),
      plan_(*source_, text, *processor_),
      code_(generate_code(plan_)),
      blocks_(plan_.flow.blocks_where(plan_.filter)) {
  for (const std::uint64_t block : blocks_) rows_ += source_->rows_in(block);
  place_program();
  cached_ = windows().cache(*processor_);
  if (cached_) {
    path_ = cached_->path();
  } else {
    open_reader();
  }
}

void QueryEngine::open_reader() {
  const auto open = [&] {
    reader_.reset();
    reader_ = std::make_unique<WindowReader>(processor_, source_->arrays(),
                                             windows().plan(Hold::in_place));
  };
  open();
  path_ = reader_->path();
  if (path_.path == Path::staged && source_->let_changes_pass()) open();
}

void QueryEngine::place_program() {
  // A display's watchdog ends a kernel after a few seconds.
  const std::uint64_t unwatched =
      processor_->is_gpu() ? 8192 : std::max(1024U, 64 * thread_count());
  const std::uint64_t most_blocks = processor_->has_watchdog() ? 256 : unwatched;
  const std::uint64_t block_bytes = (code_.columns.size() + 1) * sizeof(ColumnBlock);
  const std::uint64_t room = std::min<std::uint64_t>(processor_->own_budget().left() / 8, 8_MiB);
  window_blocks_ =
      std::clamp<std::uint64_t>(std::min(room / block_bytes, blocks_.size()), 1, most_blocks);

  std::vector<std::uint32_t> words_before{0};
  words_before.reserve(code_.columns.size() + 1);
  for (const std::size_t column : code_.columns) {
    words_before.push_back(words_before.back() + source_->most_lane_words(column));
  }

  std::uint32_t* lane_words_before = nullptr;
  Instruction* instructions = nullptr;
  Stage* stages = nullptr;
  std::int64_t* constants = nullptr;
  std::uint8_t* key_slots = nullptr;
  memory_.plan(instructions, code_.instructions.size());
  memory_.plan(stages, code_.stages.size());
  memory_.plan(constants, plan_.flow.constants().size());
  memory_.plan(key_slots, code_.key_slots.size());
  memory_.plan(lane_words_before, words_before.size());
  memory_.plan(window_columns_, window_blocks_ * code_.columns.size());
  memory_.plan(window_rows_, window_blocks_);
  memory_.allocate(*processor_, "the query's program");
  place_each(*processor_, instructions, code_.instructions);
  place_each(*processor_, stages, code_.stages);
  place_each(*processor_, constants, plan_.flow.constants());
  place_each(*processor_, key_slots, code_.key_slots);
  place_each(*processor_, lane_words_before, words_before);
  program_ = {instructions,
              stages,
              constants,
              key_slots,
              lane_words_before,
              words_before.back(),
              static_cast<std::uint32_t>(code_.stages.size()),
              static_cast<std::uint32_t>(code_.columns.size()),
              code_.slots,
              static_cast<std::uint32_t>(code_.key_slots.size())};
}

void QueryEngine::scan_window(GroupStore& store, const std::vector<ColumnBlock>& columns,
                              const std::vector<std::uint32_t>& rows) {
  // A mapped window stays where it is, so the next is described while it is scanned.
  if (!copies_windows()) finish_window(store);
  place_each(*processor_, window_columns_, columns);
  place_each(*processor_, window_rows_, rows);

  ScanJob& job = store.job();
  job.blocks = window_columns_;
  job.block_rows = window_rows_;
  job.block_count = static_cast<std::uint32_t>(rows.size());
  job.reads_own_memory = cached_ != nullptr;
  ++job.window;
  scanner_->scan(job);
  if (copies_windows()) finish_window(store);
}

void QueryEngine::finish_window(GroupStore& store) {
  for (;;) {
    const ScanStatus status = store.status();
    if (status.malformed != 0) {
      Handles::state(source_->arrays().front())->store()->trust().revoke_all();
      fail(Errc::damaged, "a value lies outside the bounds that are stored for its column");
    }
    if (status.fault != 0) {
      const Fault fault = plan_.faults[status.fault - 1];
      throw fault.clause->error_at(
          fault.place,
          "in some row the exact result passes 64 bits; multiply by 1e0 first for a float",
          Errc::overflow);
    }
    if (status.wants_room == 0) return;
    store.grow();
    scanner_->scan(store.job());
  }
}

Groups QueryEngine::scan(Wanted wanted) {
  try {
    return scan_once(wanted);
  } catch (const Error& error) {
    if (!cached_ || !CachedRuns::is_refusal(error)) throw;
  }
  // The groups may fit where the columns lie.
  open_reader();
  cached_.reset();
  return scan_once(wanted);
}

Groups QueryEngine::scan_once(Wanted wanted) {
  const TraceRange trace("run a query");
  const std::uint64_t copied_before = reader_ ? reader_->copied_bytes() : 0;
  if (cached_) cached_->place();  // first, since the groups take what is left
  GroupStore store(*processor_, *scanner_, plan_, program_, rows_, blocks_.size());
  const auto use = [&](const auto& columns, const auto& rows) {
    scan_window(store, columns, rows);
  };
  cached_ ? windows().for_each(*cached_, window_blocks_, use)
          : windows().for_each(*reader_, window_blocks_, use);
  finish_window(store);
  store.finish();
  bytes_read_ =
      copies_windows() ? reader_->copied_bytes() - copied_before : store.status().bytes_read;
  if (wanted == Wanted::finalists) {
    if (auto groups = collect_finalists(*processor_, *scanner_, plan_, *source_, store))
      return std::move(*groups);
    if (auto groups = collect_sorted(*processor_, *scanner_, plan_, store))
      return std::move(*groups);
  }
  return store.collect();
}

QueryResult QueryEngine::run() {
  const Groups groups = scan(Wanted::finalists);
  QueryResult result =
      make_result(plan_, groups_of_scan(plan_, *source_, groups), processor_->host_budget());
  result.groups += groups.left_out;
  result.bytes_read = bytes_read_;
  return result;
}

std::string QueryEngine::run_as_shard() {
  const Groups groups = scan(Wanted::all);
  return pack_groups(plan_, *source_, groups_of_scan(plan_, *source_, groups));
}

}  // namespace pmgpu::detail::tables
