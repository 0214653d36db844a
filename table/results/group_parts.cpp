#include "table/results/group_parts.hpp"

#include "base/error.hpp"

namespace pmgpu::detail::tables {
namespace {

Value ordered_value(const Source& source, Word key, Type type) {
  if (type.is_real()) return real_of_key(signed_of(key));
  if (!type.is_string()) return value_of(key, type);
  if (key / 2 >= source.strings().size())
    fail(Errc::damaged, "a string lies outside the dictionary of its column");
  return source.strings()[key / 2];
}

GroupPart total(Op op, const Word* sum, Type type, Word count) {
  if (op == Op::sum_real) return {real_of(sum[0]), real_of(sum[1]), count};
  return {exact_value(exact_sum(op, sum, type.kind, count), type.scale), 0, count};
}

}  // namespace

GroupPart read_part(const Plan& plan, const Source& source, const Word* group,
                    const Outcome& outcome) {
  using Kind = Outcome::Kind;
  if (outcome.kind == Kind::key) {
    if (plan.key_fields[outcome.a].in(group) != 0) return {};
    return {ordered_value(source, plan.key_fields[outcome.b].in(group), outcome.type)};
  }
  const Word* const cells = group + plan.key_words.size();
  const Word count = cells[plan.accumulators[outcome.b].offset];
  if (outcome.kind == Kind::count || count == 0) return {.count = count};
  const Accumulator& own = plan.accumulators[outcome.a];
  if (outcome.kind == Kind::sum || outcome.kind == Kind::avg)
    return total(own.op, cells + own.offset, outcome.type, count);
  const Word key = cells[own.offset] ^ (outcome.kind == Kind::min ? ~kSignBit : kSignBit);
  return {ordered_value(source, key, outcome.type), 0, count};
}

void GroupPart::add(const Outcome& outcome, const GroupPart& other) {
  using Kind = Outcome::Kind;
  count += other.count;
  if (outcome.kind == Kind::key || is_null(other.value)) return;
  rest += other.rest;
  if (is_null(value)) {
    value = other.value;
  } else if (outcome.kind == Kind::min || outcome.kind == Kind::max) {
    if ((compare(other.value, value) < 0) == (outcome.kind == Kind::min)) value = other.value;
  } else {
    if (outcome.type.is_real())
      rest += folds::RealSum::lost_in(to_double(value), to_double(other.value));
    value = calculate('+', value, other.value);
  }
}

Value GroupPart::finish(const Outcome& outcome) && {
  using Kind = Outcome::Kind;
  if (outcome.kind == Kind::count) return signed_of(count);
  if (is_null(value) || (outcome.kind != Kind::sum && outcome.kind != Kind::avg))
    return std::move(value);
  if (outcome.type.is_real()) value = folds::RealSum::total(to_double(value), rest);
  if (outcome.kind == Kind::sum) return std::move(value);
  return to_double(value) / static_cast<double>(count);
}

}  // namespace pmgpu::detail::tables
