#include "table/compile/terms.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu::detail::tables {
namespace {

Term truth_term(NodeId value, NodeId null, NodeId truth = kNoNode) {
  return {{ColumnType::boolean}, std::nullopt, value, null, truth};
}

/// A string beside a date or timestamp is one too.
Term as_time_beside(const Term& term, Type other) {
  if (!term.constant || !term.type.is_string() || !other.is_time()) return term;
  const auto& text = std::get<std::string>(*term.constant);
  const auto time = time_in(text);
  if (!time) {
    fail(Errc::invalid_argument, "{} is no date; write '2024-01-31' or '2024-01-31 08:00:00'",
         quote(text));
  }
  return Term::of(*time);
}

/// Such as 3.14159265, whose exact products would soon overflow.
bool is_long_fraction(const Term& term) {
  constexpr unsigned kMostExactDecimals = 6;
  return term.constant && term.type.is_number() && term.type.scale > kMostExactDecimals;
}

/// The nearest value of a float type, so that a float32 of 0.1 equals 0.1, as in NumPy and SQL. A
/// number past the type's range stays finite.
double rounded_to(Dtype dtype, double real) {
  if (!std::isfinite(real) || real == 0) return real;
  const auto with = [real](int fraction_bits, int least_exponent) {
    const int last_bit = std::max(std::ilogb(real), least_exponent) - fraction_bits;
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(real, -last_bit)), last_bit);
    return std::isfinite(rounded) ? rounded : real;
  };
  if (dtype == Dtype::float16) return with(10, -14);
  if (dtype == Dtype::bfloat16) return with(7, -126);
  return dtype == Dtype::float32 ? with(23, -126) : real;
}

/// An exact constant takes the type of a float32 beside it.
bool suits_float32(const Term& term) {
  return term.type.is_float32() || (term.constant && !term.type.is_real());
}

bool holds(std::string_view sign, int order) {
  if (order == 0) return sign.ends_with('=');
  return sign.find(order < 0 ? '<' : '>') != sign.npos;
}

std::string_view mirrored(std::string_view sign) {
  if (sign == "<" || sign == ">") return sign == "<" ? ">" : "<";
  if (sign == "<=" || sign == ">=") return sign == "<=" ? ">=" : "<=";
  return sign;
}

/// What turns a count of the type's units into one of 10^-scale, or of so many seconds.
Wide factor_for(Type type, unsigned scale, bool in_seconds) {
  if (scale - type.scale > kMostDecimalScale) {
    fail(Errc::overflow, "{} decimals are too many to be exact; multiply by 1e0 for a float",
         scale);
  }
  return power_of_ten(scale - type.scale) *
         (in_seconds && type.kind == ColumnType::date ? kDaySeconds : 1);
}

void require_condition(const Term& term) {
  if (term.type.kind == ColumnType::boolean || term.is_null_constant()) return;
  fail(Errc::wrong_type, "a condition is expected, and this is {}; compare it with something",
       term.type.name());
}

}  // namespace

std::size_t column_of(const Clause& clause, const Syntax& node,
                      const std::vector<Column>& columns) {
  const auto exact = std::find_if(columns.begin(), columns.end(),
                                  [&](const Column& each) { return each.name == node.word; });
  if (exact != columns.end()) return exact - columns.begin();
  const std::string lower = to_lower(node.word);
  const auto is_like = [&](const Column& each) { return to_lower(each.name) == lower; };
  if (std::count_if(columns.begin(), columns.end(), is_like) == 1) {
    return std::find_if(columns.begin(), columns.end(), is_like) - columns.begin();
  }
  const bool may_be_text = clause.kind == Clause::Kind::where && clause.text[node.place] == '"';
  clause.refuse(node.place, fmt::format("there is {}{}", no_such_column(node.word, columns),
                                        may_be_text ? " (text stands in single quotes)" : ""));
}

Term Terms::bind(const Clause& clause, const Syntax& node, const std::vector<Term>& operands) {
  here_ = {&clause, node.place};
  if (node.form == Form::column) return column(column_of(clause, node, source_.columns()));
  try {
    return bind_form(node, operands);
  } catch (const Error& error) {
    clause.refuse(node.place, error.what());
  }
}

Term Terms::bind_form(const Syntax& node, const std::vector<Term>& operands) {
  switch (node.form) {
    case Form::arithmetic:
      return arithmetic(node.word[0], operands[0], operands[1]);
    case Form::comparison:
      return comparison(node.word, operands[0], operands[1]);
    case Form::between:
      return logic(Form::conjunction, comparison(">=", operands[0], operands[1]),
                   comparison("<=", operands[0], operands[2]));
    case Form::in:
      return membership(operands);
    case Form::is_null:
      if (operands[0].constant) return Term::of(operands[0].is_null_constant());
      return truth_term(operands[0].null, flow_.constant(0));
    case Form::negation:
      return negation(operands[0]);
    case Form::conjunction:
    case Form::disjunction:
      return logic(node.form, operands[0], operands[1]);
    default:
      return Term::of(node.value);
  }
}

Term Terms::column(std::size_t index) {
  const Type type = type_of(source_.columns()[index]);
  // An empty column of a CSV file is a string only for want of a value.
  if (type.is_string() && (source_.rows() == 0 || source_.extremes(index).nulls.least == 1))
    return Term::of({});
  return {type, std::nullopt, flow_.load(type.is_real() ? Op::load_real : Op::load, index),
          flow_.load(Op::load_null, index)};
}

Term Terms::as_nodes(const Term& term) {
  if (!term.constant) return term;
  const Value& value = *term.constant;
  Wide word = 0;
  if (term.type.is_real()) {
    word = signed_of(word_of(std::get<double>(value)));
  } else if (term.type.is_string()) {
    word = source_.rank_of(std::get<std::string>(value));
  } else if (!is_null(value)) {
    word = exact_of(value).units;
  }
  if (!fits_int64(word))
    fail(Errc::overflow, "{} passes 64 bits; add e0 to it for a float", format_value(value));
  return {term.type, std::nullopt, flow_.constant(static_cast<Word>(word)),
          flow_.constant(is_null(value) ? 1 : 0)};
}

NodeId Terms::truth_of(const Term& term) {
  require_condition(term);
  if (term.truth != kNoNode) return term.truth;
  const Term nodes = as_nodes(term);
  return flow_.make(Op::both, nodes.value, flow_.negation(nodes.null));
}

NodeId Terms::order_of(const Term& term) {
  const NodeId value = as_nodes(term).value;
  return term.type.is_real() ? flow_.make(Op::order_key, value) : value;
}

NodeId Terms::checked(Op op, NodeId a, NodeId b, NodeId null) {
  return flow_.arithmetic(op, a, b, null, [&] {
    faults_.push_back(here_);
    return faults_.size() - 1;
  });
}

NodeId Terms::real_value(const Term& term) {
  if (term.constant) return flow_.constant(word_of(to_double(*term.constant)));
  if (term.type.is_real()) return term.value;
  if (term.type.kind == ColumnType::uint64) return flow_.make(Op::unsigned_to_real, term.value);
  return flow_.make(Op::to_real, term.value, kNoNode,
                    word_of(static_cast<double>(power_of_ten(term.type.scale))));
}

NodeId Terms::exact_value_in(const Term& term, unsigned scale, bool in_seconds) {
  const Term nodes = as_nodes(term);
  NodeId value = nodes.value;
  if (term.type.kind == ColumnType::uint64) {
    value = checked(Op::subtract, value, flow_.constant(kSignBit), nodes.null);
  }
  return checked(Op::multiply, value,
                 flow_.constant(static_cast<Word>(factor_for(term.type, scale, in_seconds))),
                 nodes.null);
}

Term Terms::real_arithmetic(char operation, const Term& left, const Term& right) {
  constexpr std::array kOps{Op::add_real, Op::subtract_real, Op::multiply_real, Op::divide_real};
  const auto null_of = [&](const Term& term) {
    return term.constant ? flow_.constant(0) : term.null;
  };
  const bool is_float32 = suits_float32(left) && suits_float32(right);
  const auto value_of = [&](const Term& term) {
    if (!is_float32 || !term.constant) return real_value(term);
    return flow_.constant(word_of(rounded_to(Dtype::float32, to_double(*term.constant))));
  };
  NodeId null = flow_.make(Op::either, null_of(left), null_of(right));
  const NodeId divisor = value_of(right);
  if (operation == '/')
    null = flow_.make(Op::either, null, flow_.within(flow_.make(Op::order_key, divisor), 0, 0));
  const NodeId value =
      flow_.make(kOps.at(std::string_view("+-*/").find(operation)), value_of(left), divisor);
  if (!is_float32) return {{ColumnType::float64}, std::nullopt, value, null};
  // A double has over twice the bits, so rounding twice gives what float32 arithmetic does.
  return {{ColumnType::float32}, std::nullopt, flow_.make(Op::round_to_float32, value), null};
}

Term Terms::arithmetic(char operation, const Term& left, const Term& right) {
  if (left.is_null_constant() || right.is_null_constant()) return Term::of({});
  if (left.constant && right.constant)
    return Term::of(calculate(operation, *left.constant, *right.constant));
  const Type type = type_of(calculate(operation, sample_of(left.type), sample_of(right.type)));
  const bool has_long_fraction =
      operation == '*' && (is_long_fraction(left) || is_long_fraction(right));
  if (type.is_real() || has_long_fraction) return real_arithmetic(operation, left, right);

  const bool in_seconds =
      left.type.kind == ColumnType::timestamp || right.type.kind == ColumnType::timestamp;
  const NodeId a =
      exact_value_in(left, operation == '*' ? left.type.scale : type.scale, in_seconds);
  const NodeId b =
      exact_value_in(right, operation == '*' ? right.type.scale : type.scale, in_seconds);
  const NodeId null = flow_.make(Op::either, as_nodes(left).null, as_nodes(right).null);
  if (operation == '%') {
    return {type, std::nullopt, flow_.make(Op::remainder, a, b),
            flow_.make(Op::either, null, flow_.within(b, 0, 0))};
  }
  constexpr std::array kOps{Op::add, Op::subtract, Op::multiply};
  return {type, std::nullopt, checked(kOps.at(std::string_view("+-*").find(operation)), a, b, null),
          null};
}

std::pair<Wide, Wide> Terms::neighbours(const Term& term, const Value& constant) const {
  if (term.type.is_string()) {
    const Wide rank = source_.rank_of(std::get<std::string>(constant));
    return {rank, rank};
  }
  if (term.type.is_real()) {
    Dtype dtype = term.type.is_float32() ? Dtype::float32 : Dtype::float64;
    if (flow_[term.value].op == Op::load_real) dtype = source_.dtype().value_or(dtype);
    const Wide key = order_key(word_of(rounded_to(dtype, to_double(constant))));
    return {key, key};
  }
  const bool against_seconds =
      term.type.kind == ColumnType::date && std::holds_alternative<Timestamp>(constant);
  const Decimal number = exact_of(constant, term.type.kind == ColumnType::timestamp);
  const unsigned common = std::min(number.scale, term.type.scale);
  const Wide unit = power_of_ten(number.scale - common) * (against_seconds ? kDaySeconds : 1);
  constexpr Wide kFar = Wide{1} << 100U;
  Wide units = 0;
  if (__builtin_mul_overflow(number.units, power_of_ten(term.type.scale - common), &units)) {
    units = number.units < 0 ? -kFar : kFar;
  }
  const Wide below = std::clamp(floor_div(units, unit), -kFar, kFar) +
                     (term.type.kind == ColumnType::uint64 ? kLeast : 0);
  return {below, below + (units % unit != 0 ? 1 : 0)};
}

Term Terms::bounded(std::string_view sign, const Term& term, const Value& limit) {
  const auto [below, above] = neighbours(term, limit);
  std::pair<Wide, Wide> range{above, below};
  if (sign == "<") range = {kLeast, above - 1};
  if (sign == "<=") range = {kLeast, below};
  if (sign == ">") range = {below + 1, kMost};
  if (sign == ">=") range = {above, kMost};
  const NodeId inside = flow_.within(order_of(term), range.first, range.second);
  return truth_term(sign == "<>" ? flow_.negation(inside) : inside, term.null);
}

Term Terms::comparison(std::string_view sign, Term left, Term right) {
  if (left.is_null_constant() || right.is_null_constant()) return Term::of({});
  if (left.constant && !right.constant) {
    std::swap(left, right);
    sign = mirrored(sign);
  }
  left = as_time_beside(left, right.type);
  right = as_time_beside(right, left.type);
  require_comparable(left.type, right.type);
  if (left.constant && right.constant)
    return Term::of(holds(sign, compare(*left.constant, *right.constant)));
  const auto as_real = [&](const Term& term) -> Term {
    if (term.type.is_real()) return term;
    return {{ColumnType::float64}, std::nullopt, real_value(term), term.null};
  };
  if (right.type.is_real()) left = as_real(left);
  if (right.constant) return bounded(sign, left, *right.constant);

  if (left.type.is_real()) right = as_real(right);
  const NodeId null = flow_.make(Op::either, left.null, right.null);
  if (sign == ">" || sign == "<=") std::swap(left, right);
  const NodeId value =
      compare_nodes(sign == "=" || sign == "<>" ? Op::equal : Op::less, left, right);
  return truth_term(sign.size() == 2 ? flow_.negation(value) : value, null);
}

NodeId Terms::compare_nodes(Op op, const Term& left, const Term& right) {
  if (left.type == right.type || left.type.is_real())
    return flow_.make(op, order_of(left), order_of(right));
  const unsigned scale = std::max(left.type.scale, right.type.scale);
  // Each is brought to that scale. Where it would pass 64 bits, it is past the other too.
  struct Side {
    NodeId value, is_below, is_above;
  };
  const auto side_of = [&](const Term& term) {
    const Wide factor = factor_for(term.type, scale, true);
    const Wide shift = term.type.kind == ColumnType::uint64 ? kLeast : 0;
    if (factor == 1 && shift == 0) return Side{term.value, flow_.constant(0), flow_.constant(0)};
    const NodeId plain =
        flow_.make(Op::subtract, term.value, flow_.constant(static_cast<Word>(shift)));
    return Side{flow_.make(Op::multiply, plain, flow_.constant(static_cast<Word>(factor))),
                flow_.within(term.value, kLeast, (kLeast / factor) + shift - 1),
                flow_.within(term.value, (kMost / factor) + shift + 1, kMost)};
  };
  const Side a = side_of(left);
  const Side b = side_of(right);
  const NodeId surely_less = flow_.make(Op::either, a.is_below, b.is_above);
  const NodeId surely_more = flow_.make(Op::either, a.is_above, b.is_below);
  const NodeId inside = flow_.make(Op::unless, flow_.make(op, a.value, b.value),
                                   flow_.make(Op::either, surely_less, surely_more));
  return op == Op::less ? flow_.make(Op::either, inside, surely_less) : inside;
}

Term Terms::membership(const std::vector<Term>& operands) {
  const Term& term = operands[0];
  std::vector<std::int64_t> keys;
  std::vector<Term> others;
  for (const Term& listed : std::span(operands).subspan(1)) {
    const Term each = as_time_beside(listed, term.type);
    if (term.constant || !each.constant || each.is_null_constant() ||
        (each.type.is_real() && !term.type.is_real())) {
      others.push_back(each);
      continue;
    }
    require_comparable(term.type, each.type);
    const auto [below, above] = neighbours(term, *each.constant);
    if (below == above && fits_int64(below)) keys.push_back(static_cast<std::int64_t>(below));
  }
  Term found = term.constant ? Term::of(false)
                             : truth_term(flow_.member(order_of(term), std::move(keys)), term.null);
  for (const Term& other : others)
    found = logic(Form::disjunction, found, comparison("=", term, other));
  return found;
}

Term Terms::negation(const Term& term) {
  require_condition(term);
  const Term nodes = as_nodes(term);
  return truth_term(flow_.negation(nodes.value), nodes.null);
}

Term Terms::logic(Form form, const Term& left, const Term& right) {
  const bool is_and = form == Form::conjunction;
  const NodeId is_true =
      flow_.make(is_and ? Op::both : Op::either, truth_of(left), truth_of(right));
  const NodeId has_null = flow_.make(Op::either, as_nodes(left).null, as_nodes(right).null);
  if (flow_.is_constant(has_null, 0)) return truth_term(is_true, has_null, is_true);
  const NodeId is_false = flow_.make(is_and ? Op::either : Op::both, truth_of(negation(left)),
                                     truth_of(negation(right)));
  return truth_term(is_true, flow_.negation(flow_.make(Op::either, is_true, is_false)), is_true);
}

}  // namespace pmgpu::detail::tables
