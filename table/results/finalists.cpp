// Under a limit of L, the host orders a sample of the groups. No group that comes after the
// sample's Lth can be shown, so one pass drops those. Of N groups, each step hands the host about
// sqrt(N * L).

#include "table/results/finalists.hpp"

#include <cmath>

#include "access/processor/arena.hpp"
#include "table/results/results.hpp"

namespace pmgpu::detail::tables {
namespace {

/// Fewer are fetched sooner than they are filtered.
constexpr Word kFewestRows = 32'768;

std::optional<std::vector<SortTerm>> sort_terms(const Plan& plan) {
  std::vector<SortTerm> terms;
  for (const SortKey& key : plan.order) {
    const Outcome& outcome = plan.outcomes[key.outcome];
    if (outcome.kind == Outcome::Kind::arithmetic) return std::nullopt;
    if (outcome.kind == Outcome::Kind::constant) continue;
    SortTerm& term = terms.emplace_back(
        SortTerm{outcome.kind, outcome.type.kind, key.descending, key.nulls_first});
    if (outcome.kind == Outcome::Kind::key) {
      term.null_flag = plan.key_fields[outcome.a];
      term.key = plan.key_fields[outcome.b];
    } else {
      term.op = plan.accumulators[outcome.a].op;
      term.cell = plan.accumulators[outcome.a].offset;
      term.count_cell = plan.accumulators[outcome.b].offset;
    }
  }
  return terms;
}

FilterCounts run_filter(Processor& processor, Scanner& scanner, const GroupFilter& filter) {
  processor.fill(filter.counts, 0, sizeof(FilterCounts));
  scanner.filter(filter);
  return fetch(processor, filter.counts);
}

Groups fetch_groups(Processor& processor, const Word* words, FilterCounts counts,
                    Word group_words) {
  Groups groups{.count = counts.passed,
                .left_out = counts.seen - counts.passed,
                .charge = processor.charge_host(counts.passed * group_words * sizeof(Word),
                                                "holding the query's groups")};
  if (counts.passed > 0) groups.words = fetch_all(processor, words, counts.passed * group_words);
  return groups;
}

/// None if more pass than there is room for.
std::optional<Groups> fetch_filtered(Processor& processor, Scanner& scanner,
                                     const GroupFilter& filter) {
  const FilterCounts counts = run_filter(processor, scanner, filter);
  if (counts.passed > filter.room) return std::nullopt;
  return fetch_groups(processor, filter.output, counts, filter.group_words());
}

}  // namespace

std::optional<Groups> collect_finalists(Processor& processor, Scanner& scanner, const Plan& plan,
                                        const Source& source, GroupStore& store) {
  if (!plan.limit) return std::nullopt;
  const Word rows = store.rows_in_use();
  const auto terms = sort_terms(plan);
  if (!terms || rows < kFewestRows || *plan.limit > rows) return std::nullopt;
  const Word limit = std::max<Word>(*plan.limit, 1);
  const auto stride = static_cast<Word>(std::sqrt(rows / limit)) + 1;
  GroupFilter filter{.table = store.job().groups,
                     .rows = rows,
                     .stride = stride,
                     .key_words = static_cast<std::uint32_t>(plan.key_words.size()),
                     .term_count = static_cast<std::uint32_t>(terms->size()),
                     // Barring near ties, chance fills this in under one query of a million.
                     .room = ((2 * limit) + 16) * stride};

  const Word group_words = filter.group_words();
  SortTerm* placed_terms = nullptr;
  Word* cutoff = nullptr;
  Arena memory;
  memory.plan(placed_terms, terms->size());
  memory.plan(cutoff, group_words);
  memory.plan(filter.output, filter.room * group_words);
  memory.plan(filter.counts, 1);
  if (filter.room > rows / 2 || memory.bytes() > processor.own_budget().left() / 4)
    return std::nullopt;
  memory.allocate(processor, "the groups near the limit");
  place_each(processor, placed_terms, *terms);
  filter.terms = placed_terms;

  // A dense table may be so empty that the sample is short, and then all of it fits.
  if (const auto sample = fetch_filtered(processor, scanner, filter);
      sample && sample->count >= limit) {
    const std::uint64_t last =
        first_in_order(plan, groups_of_scan(plan, source, *sample), limit, processor.host_budget())
            .back();
    processor.upload(
        cutoff, std::as_bytes(std::span(sample->words).subspan(last * group_words, group_words)));
    filter.cutoff = cutoff;
  }
  filter.stride = 1;
  return fetch_filtered(processor, scanner, filter);
}

std::optional<Groups> collect_sorted(Processor& processor, Scanner& scanner, const Plan& plan,
                                     GroupStore& store) {
  const Word rows = store.rows_in_use();
  const auto terms = sort_terms(plan);
  if (!terms || rows < kFewestRows || rows >= Word{1} << 31U) return std::nullopt;
  const auto scratch_bytes = scanner.scratch_to_sort(rows);
  if (!scratch_bytes) return std::nullopt;
  GroupSort groups{{.table = store.job().groups,
                    .rows = rows,
                    .key_words = static_cast<std::uint32_t>(plan.key_words.size()),
                    .term_count = static_cast<std::uint32_t>(terms->size()),
                    .room = rows}};
  GroupFilter& filter = groups.filter;

  SortTerm* placed_terms = nullptr;
  std::byte* scratch = nullptr;
  Arena memory;
  memory.plan(placed_terms, terms->size());
  memory.plan(filter.output, rows * filter.group_words());
  memory.plan(filter.counts, 1);
  memory.plan(groups.digits, rows);
  memory.plan(groups.order, rows);
  memory.plan(groups.sorted, rows * filter.group_words());
  memory.plan(scratch, *scratch_bytes);
  if (memory.bytes() > processor.own_budget().left() / 2) return std::nullopt;
  try {
    memory.allocate(processor, "sorting the groups");
  } catch (const Error& error) {
    if (error.code() != Errc::over_budget) throw;
    return std::nullopt;
  }
  place_each(processor, placed_terms, *terms);
  filter.terms = placed_terms;

  const FilterCounts counts = run_filter(processor, scanner, filter);
  groups.count = counts.passed;
  if (groups.count > 0) scanner.sort(groups, {scratch, *scratch_bytes});
  return fetch_groups(processor, groups.sorted, counts, filter.group_words());
}

}  // namespace pmgpu::detail::tables
