#include "table/results/results.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail::tables {
namespace {

/// Computes the outcomes of one group after another.
class GroupReader {
 public:
  GroupReader(const Plan& plan, const FoundGroups& groups)
      : plan_(plan), groups_(groups), values_(plan.outcomes.size()) {}

  const std::vector<Value>& read(std::uint64_t group) {
    std::size_t part = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Outcome& outcome = plan_.outcomes[i];
      values_[i] = is_scanned(outcome) ? groups_.part(group, part++, outcome).finish(outcome)
                                       : calculated(outcome);
    }
    return values_;
  }

 private:
  [[nodiscard]] Value calculated(const Outcome& outcome) const {
    if (outcome.kind == Outcome::Kind::constant) return outcome.constant;
    try {
      return calculate(outcome.operation, values_[outcome.a], values_[outcome.b]);
    } catch (const Error& error) {
      throw outcome.place.clause->error_at(outcome.place.place, error.what(), error.code());
    }
  }

  const Plan& plan_;
  const FoundGroups& groups_;
  std::vector<Value> values_;
};

}  // namespace

int compare_for(const SortKey& key, const Value& a, const Value& b) {
  if (is_null(a) || is_null(b)) {
    return (static_cast<int>(is_null(a)) - static_cast<int>(is_null(b))) *
           (key.nulls_first ? -1 : 1);
  }
  return key.descending ? compare(b, a) : compare(a, b);
}

FoundGroups groups_of_scan(const Plan& plan, const Source& source, const Groups& groups) {
  const std::size_t key_words = plan.key_words.size();
  const auto at = [words = groups.words.data(), each = key_words + plan.accumulator_words](
                      std::uint64_t number) { return words + (number * each); };
  return {groups.count,
          [&plan, &source, at](std::uint64_t group, std::size_t, const Outcome& outcome) {
            return read_part(plan, source, at(group), outcome);
          },
          [key_words, at](std::uint64_t a, std::uint64_t b) {
            return std::lexicographical_compare(
                at(a), at(a) + key_words, at(b), at(b) + key_words,
                [](Word x, Word y) { return signed_of(x) < signed_of(y); });
          }};
}

QueryResult make_result(const Plan& plan, const FoundGroups& groups, const Budget& host_budget) {
  constexpr std::uint64_t kGrain = 4096;
  const std::uint64_t shown = std::min(groups.count, plan.limit.value_or(groups.count));
  const std::size_t sort_keys = plan.order.size();
  const Budget::Charge charge =
      host_budget.charge((groups.count * (sizeof(std::uint32_t) + (sort_keys * sizeof(Value)))) +
                             (shown * (plan.shown.size() + 1) * sizeof(Value)),
                         fmt::format("a result of {} rows, unless it is limited,", shown));

  std::vector<Value> sort_values(groups.count * sort_keys);
  parallel_for(sort_keys > 0 ? groups.count : 0, kGrain,
               [&](std::uint64_t begin, std::uint64_t end) {
                 GroupReader reader(plan, groups);
                 for (std::uint64_t number = begin; number < end; ++number) {
                   const std::vector<Value>& values = reader.read(number);
                   for (std::size_t i = 0; i < sort_keys; ++i)
                     sort_values[(number * sort_keys) + i] = values[plan.order[i].outcome];
                 }
               });
  const auto comes_before = [&](std::uint64_t a, std::uint64_t b) {
    for (std::size_t i = 0; i < sort_keys; ++i) {
      const int order = compare_for(plan.order[i], sort_values[(a * sort_keys) + i],
                                    sort_values[(b * sort_keys) + i]);
      if (order != 0) return order < 0;
    }
    return groups.has_lower_key(a, b);
  };
  std::vector<std::uint32_t> order(groups.count);
  std::iota(order.begin(), order.end(), 0);
  const auto last = order.begin() + static_cast<std::ptrdiff_t>(shown);
  if (!std::is_sorted(order.begin(), order.end(), comes_before)) {
    shown < groups.count / 8 ? std::partial_sort(order.begin(), last, order.end(), comes_before)
                             : std::sort(order.begin(), order.end(), comes_before);
  }

  QueryResult result{.columns = plan.names,
                     .rows = std::vector<std::vector<Value>>(shown),
                     .groups = groups.count,
                     .traits = plan.traits};
  parallel_for(shown, kGrain, [&](std::uint64_t begin, std::uint64_t end) {
    GroupReader reader(plan, groups);
    for (std::uint64_t place = begin; place < end; ++place) {
      const std::vector<Value>& values = reader.read(order[place]);
      result.rows[place].reserve(plan.shown.size());
      for (const std::size_t outcome : plan.shown) result.rows[place].push_back(values[outcome]);
    }
  });
  return result;
}

}  // namespace pmgpu::detail::tables
