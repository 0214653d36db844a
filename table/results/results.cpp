#include "table/results/results.hpp"

#include <algorithm>
#include <numeric>
#include <span>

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

constexpr std::uint64_t kGrain = 4096;

/// The first `count` of the groups with these `numbers`.
std::vector<std::uint32_t> first_in_order(const Plan& plan, const FoundGroups& groups,
                                          std::span<const std::uint32_t> numbers,
                                          std::uint64_t count) {
  const std::size_t keys = plan.order.size();
  std::vector<Value> sort_values(numbers.size() * keys);
  parallel_for(keys > 0 ? numbers.size() : 0, kGrain, [&](std::uint64_t begin, std::uint64_t end) {
    GroupReader reader(plan, groups);
    for (std::uint64_t place = begin; place < end; ++place) {
      const std::vector<Value>& values = reader.read(numbers[place]);
      for (std::size_t i = 0; i < keys; ++i)
        sort_values[(place * keys) + i] = values[plan.order[i].outcome];
    }
  });
  const auto comes_before = [&](std::uint64_t a, std::uint64_t b) {
    for (std::size_t i = 0; i < keys; ++i) {
      const int order =
          compare_for(plan.order[i], sort_values[(a * keys) + i], sort_values[(b * keys) + i]);
      if (order != 0) return order < 0;
    }
    return groups.has_lower_key(numbers[a], numbers[b]);
  };
  std::vector<std::uint32_t> places(numbers.size());
  std::iota(places.begin(), places.end(), 0);
  const auto last = places.begin() + static_cast<std::ptrdiff_t>(count);
  if (!std::is_sorted(places.begin(), places.end(), comes_before)) {
    count <= places.size() / 8 ? std::partial_sort(places.begin(), last, places.end(), comes_before)
                               : std::sort(places.begin(), places.end(), comes_before);
  }
  places.resize(count);
  for (std::uint32_t& place : places) place = numbers[place];
  return places;
}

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
  const std::uint64_t shown = std::min(groups.count, plan.limit.value_or(groups.count));
  // Under a limit, each share of the groups is cut down to it first, on all threads.
  const std::uint64_t share = std::max<std::uint64_t>(4 * kGrain, 8 * shown);
  const std::uint64_t shares = groups.count / share;
  const std::uint64_t finalists = (shares * shown) + (groups.count % share);
  const std::uint64_t sorted_at_once =
      finalists + (std::min<std::uint64_t>(shares, thread_count()) * share);
  const Budget::Charge charge = host_budget.charge(
      (sorted_at_once * ((2 * sizeof(std::uint32_t)) + (plan.order.size() * sizeof(Value)))) +
          (shown * (plan.shown.size() + 1) * sizeof(Value)),
      fmt::format("a result of {} rows, unless it is limited,", shown));

  std::vector<std::uint32_t> order(finalists);
  parallel_for(shares * share, share, [&](std::uint64_t begin, std::uint64_t /*end*/) {
    std::vector<std::uint32_t> numbers(share);
    std::iota(numbers.begin(), numbers.end(), begin);
    std::ranges::copy(first_in_order(plan, groups, numbers, shown),
                      order.data() + (begin / share * shown));
  });
  std::iota(order.data() + (shares * shown), order.data() + finalists, shares * share);
  order = first_in_order(plan, groups, order, shown);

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
