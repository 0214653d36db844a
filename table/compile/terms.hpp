#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "table/compile/dataflow.hpp"
#include "table/compile/syntax.hpp"

namespace pmgpu::detail::tables {

/// An expression over one row, with its type: a constant, or two nodes.
struct Term {
  Type type;
  std::optional<Value> constant;
  NodeId value = kNoNode;  ///< it means nothing where the term is null
  NodeId null = kNoNode;
  NodeId truth = kNoNode;  ///< if set, a shorter way to "true and not null"

  static Term of(Value value) { return {type_of(value), std::move(value)}; }
  [[nodiscard]] bool is_null_constant() const { return constant && is_null(*constant); }
};

/// A place in the text at which a row's arithmetic may overflow.
struct Fault {
  const Clause* clause;
  std::size_t place;
};

/// Exactly, or else in any case of ASCII letters if only one fits so. Throws at the node's place.
std::size_t column_of(const Clause& clause, const Syntax& node, const std::vector<Column>& columns);

/// Gives expressions their types and SQL's rules for nulls, and turns them into nodes.
class Terms {
 public:
  Terms(const Source& source, Dataflow& flow) : source_(source), flow_(flow) {}

  /// Any form but an aggregate.
  Term bind(const Clause& clause, const Syntax& node, const std::vector<Term>& operands);

  /// The same as nodes. A constant that no Word holds is refused.
  Term as_nodes(const Term& term);
  /// Where a condition is true, and not false or null.
  NodeId truth_of(const Term& term);
  /// What orders as the term does.
  NodeId order_of(const Term& term);

  [[nodiscard]] const std::vector<Fault>& faults() const { return faults_; }

 private:
  Term bind_form(const Syntax& node, const std::vector<Term>& operands);
  Term column(std::size_t index);
  Term arithmetic(char operation, const Term& left, const Term& right);
  Term real_arithmetic(char operation, const Term& left, const Term& right);
  Term comparison(std::string_view sign, Term left, Term right);
  Term bounded(std::string_view sign, const Term& term, const Value& limit);
  Term membership(const std::vector<Term>& operands);
  Term logic(Form form, const Term& left, const Term& right);
  Term negation(const Term& term);

  NodeId checked(Op op, NodeId a, NodeId b, NodeId null);
  /// `op` is less or equal.
  NodeId compare_nodes(Op op, const Term& left, const Term& right);
  NodeId real_value(const Term& term);
  /// As a signed count of 10^-scale, or of so many seconds.
  NodeId exact_value_in(const Term& term, unsigned scale, bool in_seconds);
  /// The two Words next to a constant, among those that order_of(term) can have. They are one if
  /// it is such a Word.
  [[nodiscard]] std::pair<Wide, Wide> neighbours(const Term& term, const Value& constant) const;

  const Source& source_;
  Dataflow& flow_;
  Fault here_{};
  std::vector<Fault> faults_;
};

}  // namespace pmgpu::detail::tables
