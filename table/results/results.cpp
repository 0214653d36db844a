#include "table/results/results.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail::tables {
namespace {

/// Computes some outcomes of one group after another. No other outcome can fail the query.
class GroupReader {
 public:
  GroupReader(const Plan& plan, const FoundGroups& groups, const std::vector<std::size_t>& wanted)
      : plan_(plan), groups_(groups), values_(plan.outcomes.size()), is_needed_(values_.size()) {
    for (const std::size_t outcome : wanted) is_needed_[outcome] = true;
    for (std::size_t i = values_.size(); i-- > 0;) {
      const Outcome& outcome = plan.outcomes[i];
      if (is_needed_[i] && outcome.kind == Outcome::Kind::arithmetic)
        is_needed_[outcome.a] = is_needed_[outcome.b] = true;
    }
  }

  const std::vector<Value>& read(std::uint64_t group) {
    std::size_t part = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Outcome& outcome = plan_.outcomes[i];
      if (is_needed_[i]) {
        values_[i] = is_scanned(outcome) ? groups_.part(group, part, outcome).finish(outcome)
                                         : calculated(outcome);
      }
      if (is_scanned(outcome)) ++part;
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
  std::vector<bool> is_needed_;
};

constexpr std::uint64_t kGrain = 4096;

std::string result_of(std::uint64_t rows) {
  return fmt::format("a result of {} rows, unless it is limited,", rows);
}

/// The first `count` of the groups with these `numbers`.
std::vector<std::uint32_t> first_among(const Plan& plan, const FoundGroups& groups,
                                       std::span<const std::uint32_t> numbers,
                                       std::uint64_t count) {
  const std::size_t keys = plan.order.size();
  std::vector<std::size_t> sorted(keys);
  std::ranges::transform(plan.order, sorted.begin(), &SortKey::outcome);
  std::vector<Value> sort_values(numbers.size() * keys);
  parallel_for(keys > 0 ? numbers.size() : 0, kGrain, [&](std::uint64_t begin, std::uint64_t end) {
    GroupReader reader(plan, groups, sorted);
    for (std::uint64_t place = begin; place < end; ++place) {
      const std::vector<Value>& values = reader.read(numbers[place]);
      for (std::size_t i = 0; i < keys; ++i) sort_values[(place * keys) + i] = values[sorted[i]];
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

std::vector<std::uint32_t> first_in_order(const Plan& plan, const FoundGroups& groups,
                                          std::uint64_t count, const Budget& host_budget) {
  // Each share of the groups is cut down to the count first, on all threads.
  const std::uint64_t share = std::max<std::uint64_t>(4 * kGrain, 8 * count);
  const std::uint64_t shares = groups.count / share;
  const std::uint64_t survivors = (shares * count) + (groups.count % share);
  const std::uint64_t sorted_at_once =
      survivors + (std::min<std::uint64_t>(shares, thread_count()) * share);
  const Budget::Charge charge = host_budget.charge(
      sorted_at_once * ((2 * sizeof(std::uint32_t)) + (plan.order.size() * sizeof(Value))),
      result_of(count));

  std::vector<std::uint32_t> order(survivors);
  parallel_for(shares * share, share, [&](std::uint64_t begin, std::uint64_t /*end*/) {
    std::vector<std::uint32_t> numbers(share);
    std::iota(numbers.begin(), numbers.end(), begin);
    std::ranges::copy(first_among(plan, groups, numbers, count),
                      order.data() + (begin / share * count));
  });
  std::iota(order.data() + (shares * count), order.data() + survivors, shares * share);
  return first_among(plan, groups, order, count);
}

QueryResult make_result(const Plan& plan, const FoundGroups& groups, const Budget& host_budget) {
  const std::uint64_t shown = std::min(groups.count, plan.limit.value_or(groups.count));
  const Budget::Charge charge =
      host_budget.charge(shown * (plan.shown.size() + 1) * sizeof(Value), result_of(shown));
  const std::vector<std::uint32_t> order = first_in_order(plan, groups, shown, host_budget);
  QueryResult result{.columns = plan.names,
                     .rows = std::vector<std::vector<Value>>(shown),
                     .groups = groups.count,
                     .traits = plan.traits};
  parallel_for(shown, kGrain, [&](std::uint64_t begin, std::uint64_t end) {
    GroupReader reader(plan, groups, plan.shown);
    for (std::uint64_t place = begin; place < end; ++place) {
      const std::vector<Value>& values = reader.read(order[place]);
      result.rows[place].reserve(plan.shown.size());
      for (const std::size_t outcome : plan.shown) result.rows[place].push_back(values[outcome]);
    }
  });
  return result;
}

}  // namespace pmgpu::detail::tables
