#include "table/scan/group_store.hpp"

#include <algorithm>
#include <bit>

#include "access/processor/arena.hpp"
#include "base/error.hpp"

namespace pmgpu::detail::tables {

GroupStore::GroupStore(Processor& processor, Scanner& scanner, const Plan& plan,
                       const Program& program, std::uint64_t rows, std::uint64_t blocks)
    : processor_(processor), scanner_(scanner), plan_(plan), job_{.program = program} {
  // Beyond these, clearing and searching mostly empty rows costs more than hashing.
  const Word most_dense =
      std::min<Word>({std::max<Word>(rows, 4096), Word{1} << 26U,
                      std::min(processor.own_budget().left(), processor.host_budget().left()) /
                          (4 * plan.accumulator_words * sizeof(Word))});
  is_dense_ = plan.key_span != 0 && plan.key_span <= std::max<Word>(most_dense, 1);
  job_.groups.key_words = is_dense_ ? 0 : program.key_words;
  job_.groups.row_words =
      job_.groups.key_words + static_cast<std::uint32_t>(plan.accumulator_words);

  const ScanShape shape = scanner.shape(program);
  plan_workers(shape, blocks, is_dense_ ? plan.key_span : rows);
  status_ = allocate(sizeof(ScanStatus), "a query");
  aggregates_ =
      allocate(job_.workers * LocalAggregates<1>::words(job_) * sizeof(Word), "a query's workers");
  scratch_ = processor.allocate(job_.workers * shape.scratch_bytes, "a query's workers");
  job_.groups.status = reinterpret_cast<ScanStatus*>(status_.get());
  job_.aggregates = reinterpret_cast<Word*>(aggregates_.get());
  job_.scratch = scratch_.get();

  most_rows_ = rows + job_.workers;
  headroom_ = job_.workers * (shape.rows_at_once + 1);
  make_table(is_dense_ ? plan.key_span : 2 * headroom_);
}

GroupStore::~GroupStore() {
  try {
    processor_.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed processor uses no memory
  }
}

void GroupStore::plan_workers(const ScanShape& shape, std::uint64_t blocks, Word most_groups) {
  const std::uint64_t room = processor_.own_budget().left() / 2;
  std::uint64_t teams =
      std::clamp<std::uint64_t>(blocks * shape.teams_per_block, 1, shape.most_workers / shape.team);
  const std::uint64_t cache_bytes = std::min(shape.cache_bytes, room / (4 * teams * shape.team));
  const Word fitting =
      std::bit_floor(std::max<Word>(cache_bytes / (job_.entry_words() * sizeof(Word)), 1));
  job_.cached_groups = static_cast<std::uint32_t>(std::min(fitting, std::bit_ceil(most_groups)));

  const std::uint64_t table_bytes =
      is_dense_ ? 0 : 2 * (shape.rows_at_once + 1) * (job_.groups.row_words + 2) * sizeof(Word);
  const std::uint64_t each =
      (LocalAggregates<1>::words(job_) * sizeof(Word)) + shape.scratch_bytes + table_bytes;
  teams = std::clamp<std::uint64_t>(room / (each * shape.team), 1, teams);
  job_.workers = static_cast<std::uint32_t>(teams * shape.team);
}

Address GroupStore::allocate(std::uint64_t bytes, std::string_view purpose) const {
  Address memory = processor_.allocate(bytes, purpose);
  processor_.fill(memory.get(), 0, bytes);
  return memory;
}

void GroupStore::make_table(Word capacity) {
  constexpr Word kMostGroups = Word{1} << 31U;
  GroupTable& table = job_.groups;
  if (!is_dense_) {
    if (table.capacity == kMostGroups)
      fail(Errc::over_budget, "the query has more groups than the limit of about 2^31");
    capacity = std::min({capacity, most_rows_, kMostGroups});
    table.most_taken = capacity == most_rows_ ? ~Word{0} : capacity - headroom_;
  }
  const std::uint64_t row_bytes = capacity * table.row_words * sizeof(Word);
  const Word entries = is_dense_ ? 0 : std::bit_ceil(2 * capacity);
  table_ = allocate(row_bytes + (entries * sizeof(std::uint32_t)),
                    fmt::format("room for {} groups", capacity));
  table.rows = reinterpret_cast<Word*>(table_.get());
  table.index = is_dense_ ? nullptr : reinterpret_cast<std::uint32_t*>(table_.get() + row_bytes);
  table.index_mask = entries - 1;
  table.capacity = capacity;
}

ScanStatus GroupStore::status() const { return fetch(processor_, job_.groups.status); }

void GroupStore::grow() {
  const GroupTable smaller = job_.groups;
  const Address old_memory = table_;
  const std::uint64_t bytes = smaller.capacity * (smaller.row_words + 2) * sizeof(Word);
  make_table(smaller.capacity * (bytes * 16 <= processor_.own_budget().left() ? 4 : 2));
  scanner_.take_over(job_.groups, smaller);
  processor_.fill(&job_.groups.status->wants_room, 0, sizeof(Word));
  processor_.wait();
}

Word GroupStore::rows_in_use() const {
  return is_dense_ ? job_.groups.capacity : status().rows_taken;
}

Groups GroupStore::collect() const {
  const GroupTable& table = job_.groups;
  const Word taken = rows_in_use();
  const std::size_t key_words = plan_.key_words.size();
  const std::size_t group_words = key_words + plan_.accumulator_words;
  Groups groups{.charge = processor_.charge_host(taken * group_words * sizeof(Word),
                                                 "holding the query's groups")};
  groups.words.reserve(taken * group_words);

  const Word step = ceil_div(4_MiB, table.row_words * sizeof(Word));
  for (Word first = 0; first < taken; first += step) {
    const Word count = std::min(step, taken - first);
    const std::vector<Word> rows = fetch_all(processor_, table.row(first), count * table.row_words);
    for (Word number = 0; number < count; ++number) {
      const auto row = std::span(rows).subspan(number * table.row_words, table.row_words);
      // Without keys there is one group, even of no rows.
      if (row[table.key_words] == 0 && key_words > 0) continue;
      if (is_dense_ && key_words > 0) groups.words.push_back(first + number);
      groups.words.insert(groups.words.end(), row.begin(), row.end());
      ++groups.count;
    }
  }
  return groups;
}

}  // namespace pmgpu::detail::tables
