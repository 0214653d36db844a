#pragma once

#include <memory>
#include <vector>

#include "access/processor/arena.hpp"
#include "table/compile/codegen.hpp"
#include "table/scan/column_windows.hpp"
#include "table/scan/group_store.hpp"

namespace pmgpu::detail::tables {

/// A query on any processor, given its scanner.
class QueryEngine {
 public:
  QueryEngine(std::unique_ptr<Source> source, const QueryText& text,
              std::shared_ptr<Processor> processor, std::unique_ptr<Scanner> scanner);

  [[nodiscard]] const PathChoice& path() const { return path_; }
  [[nodiscard]] QueryResult run();
  /// For merge_groups().
  [[nodiscard]] std::string run_as_shard();
  /// By the last run.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  enum class Wanted : bool { all, finalists };

  [[nodiscard]] ColumnWindows windows() const { return {*source_, blocks_, code_.columns}; }
  [[nodiscard]] bool copies_windows() const { return reader_ && reader_->copies(); }
  void open_reader();
  [[nodiscard]] Groups scan(Wanted wanted);
  [[nodiscard]] Groups scan_once(Wanted wanted);
  void place_program();
  void scan_window(GroupStore& store, const std::vector<ColumnBlock>& columns,
                   const std::vector<std::uint32_t>& rows);
  /// Waits for its scan, and goes on with that as long as the groups want more room.
  void finish_window(GroupStore& store);

  std::shared_ptr<Processor> processor_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Scanner> scanner_;
  Plan plan_;
  Code code_;
  std::vector<std::uint64_t> blocks_;  // those that may hold a wanted row
  std::uint64_t rows_ = 0;             // in them

  Arena memory_;
  Program program_;
  std::uint64_t window_blocks_ = 0;
  ColumnBlock* window_columns_ = nullptr;
  std::uint32_t* window_rows_ = nullptr;
  std::unique_ptr<CachedRuns> cached_;
  std::unique_ptr<WindowReader> reader_;  // if the columns are not cached
  PathChoice path_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace pmgpu::detail::tables
