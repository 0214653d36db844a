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

/// None if more pass than there is room for.
std::optional<Groups> run_filter(Processor& processor, Scanner& scanner, const GroupFilter& filter,
                                 Word group_words) {
  processor.fill(filter.counts, 0, sizeof(FilterCounts));
  scanner.filter(filter);
  const auto [seen, passed] = fetch(processor, filter.counts);
  if (passed > filter.room) return std::nullopt;
  Groups groups{.count = passed,
                .left_out = seen - passed,
                .charge = processor.charge_host(passed * group_words * sizeof(Word),
                                                "holding the query's groups")};
  if (passed > 0) groups.words = fetch_all(processor, filter.output, passed * group_words);
  return groups;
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

  const Word group_words = filter.key_words + plan.accumulator_words;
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
  if (const auto sample = run_filter(processor, scanner, filter, group_words);
      sample && sample->count >= limit) {
    const std::uint64_t last =
        first_in_order(plan, groups_of_scan(plan, source, *sample), limit, processor.host_budget())
            .back();
    processor.upload(
        cutoff, std::as_bytes(std::span(sample->words).subspan(last * group_words, group_words)));
    filter.cutoff = cutoff;
  }
  filter.stride = 1;
  return run_filter(processor, scanner, filter, group_words);
}

}  // namespace pmgpu::detail::tables
