#include "table/results.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace pmgpu::detail::tables {
namespace {

/// Computes the outcomes of one group after another.
class GroupReader {
 public:
  GroupReader(const Plan& plan, const Source& source)
      : plan_(plan), source_(source), values_(plan.outcomes.size()) {}

  const std::vector<Value>& read(const Word* group) {
    group_ = group;
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = value(plan_.outcomes[i]);
    return values_;
  }

 private:
  [[nodiscard]] const Word* cell(std::size_t accumulator) const {
    return group_ + plan_.key_words.size() + plan_.accumulators[accumulator].offset;
  }

  [[nodiscard]] Value ordered_value(Word key, Type type) const {
    if (type.is_real()) return real_of_key(signed_of(key));
    if (!type.is_string()) return value_of(key, type);
    if (key / 2 >= source_.strings().size())
      fail(Errc::damaged, "a string lies outside the dictionary of its column");
    return source_.strings()[key / 2];
  }

  [[nodiscard]] Value total(const Outcome& outcome, Word count) const {
    const Word* const sum = cell(outcome.a);
    const Op op = plan_.accumulators[outcome.a].op;
    if (op == Op::sum_real)
      return real_of(sum[0]) + (std::isfinite(real_of(sum[1])) ? real_of(sum[1]) : 0);
    __uint128_t units = op == Op::sum ? static_cast<__uint128_t>(Wide{signed_of(sum[0])})
                                      : (__uint128_t{sum[1]} << 64U) | sum[0];
    if (outcome.type.kind == ColumnType::uint64) units += __uint128_t{count} << 63U;
    return exact_value(static_cast<Wide>(units), outcome.type.scale);
  }

  [[nodiscard]] Value calculated(const Outcome& outcome) const {
    try {
      return calculate(outcome.operation, values_[outcome.a], values_[outcome.b]);
    } catch (const Error& error) {
      throw outcome.place.clause->error_at(outcome.place.place, error.what(), error.code());
    }
  }

  [[nodiscard]] Value value(const Outcome& outcome) const {
    using enum Outcome::Kind;
    if (outcome.kind == constant) return outcome.constant;
    if (outcome.kind == arithmetic) return calculated(outcome);
    if (outcome.kind == key) {
      if (plan_.key_fields[outcome.a].in(group_) != 0) return {};
      return ordered_value(plan_.key_fields[outcome.b].in(group_), outcome.type);
    }
    const Word values = *cell(outcome.b);
    if (outcome.kind == count) return signed_of(values);
    if (values == 0) return {};
    if (outcome.kind == sum) return total(outcome, values);
    if (outcome.kind == avg) return to_double(total(outcome, values)) / static_cast<double>(values);
    return ordered_value(*cell(outcome.a) ^ (outcome.kind == min ? ~kSignBit : kSignBit),
                         outcome.type);
  }

  const Plan& plan_;
  const Source& source_;
  const Word* group_ = nullptr;
  std::vector<Value> values_;
};

int compare_for(const SortKey& key, const Value& a, const Value& b) {
  if (is_null(a) || is_null(b)) {
    return (static_cast<int>(is_null(a)) - static_cast<int>(is_null(b))) *
           (key.nulls_first ? -1 : 1);
  }
  return key.descending ? compare(b, a) : compare(a, b);
}

}  // namespace

QueryResult make_result(const Plan& plan, const Source& source, const Groups& groups,
                        const Budget& host_budget) {
  constexpr std::uint64_t kGrain = 4096;
  const std::size_t key_words = plan.key_words.size();
  const auto group = [&](std::uint64_t number) {
    return &groups.words[number * (key_words + plan.accumulator_words)];
  };
  const std::uint64_t shown = std::min(groups.count, plan.limit.value_or(groups.count));
  const std::size_t sort_keys = plan.order.size();
  const Budget::Charge charge =
      host_budget.charge((groups.count * (sizeof(std::uint32_t) + (sort_keys * sizeof(Value)))) +
                             (shown * (plan.shown.size() + 1) * sizeof(Value)),
                         fmt::format("a result of {} rows, unless it is limited,", shown));

  std::vector<Value> sort_values(groups.count * sort_keys);
  parallel_for(sort_keys > 0 ? groups.count : 0, kGrain,
               [&](std::uint64_t begin, std::uint64_t end) {
                 GroupReader reader(plan, source);
                 for (std::uint64_t number = begin; number < end; ++number) {
                   const std::vector<Value>& values = reader.read(group(number));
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
    return std::lexicographical_compare(group(a), group(a) + key_words, group(b),
                                        group(b) + key_words,
                                        [](Word x, Word y) { return signed_of(x) < signed_of(y); });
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
                     .groups = groups.count};
  parallel_for(shown, kGrain, [&](std::uint64_t begin, std::uint64_t end) {
    GroupReader reader(plan, source);
    for (std::uint64_t place = begin; place < end; ++place) {
      const std::vector<Value>& values = reader.read(group(order[place]));
      result.rows[place].reserve(plan.shown.size());
      for (const std::size_t outcome : plan.shown) result.rows[place].push_back(values[outcome]);
    }
  });
  return result;
}

}  // namespace pmgpu::detail::tables
