#include "table/compile/plan.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail::tables {
namespace {

struct Expression {
  const Clause* clause;
  const Item* item;

  [[nodiscard]] const Syntax& root() const { return clause->nodes[item->root]; }
  [[nodiscard]] std::span<const Syntax> nodes() const {
    return std::span(clause->nodes).subspan(item->first, item->root + 1 - item->first);
  }
};

/// What a node is for each row, for each group, or both.
struct BoundNode {
  std::optional<Term> term;
  std::optional<std::size_t> outcome;
  std::size_t ungrouped = 0;  ///< without an outcome: the place that is to blame
};

/// Whether the strings of this operand need only be told from constants.
bool only_meets_literals(const Clause& clause, const Syntax& parent, std::size_t operand) {
  if (parent.form == Form::aggregate) return parent.word == "count";
  return std::all_of(parent.operands.begin(), parent.operands.end(), [&](std::size_t other) {
    return other == operand || clause.nodes[other].form == Form::literal;
  });
}

class Planner {
 public:
  Planner(Plan& plan, Source& source)
      : plan_(plan), source_(source), flow_(plan.flow), terms_(source, flow_) {}

  void run(Processor& processor) {
    std::vector<Expression> keys;
    keys.reserve(plan_.group_by.items.size());
    for (const Item& item : plan_.group_by.items) keys.push_back(key_expression(item));
    if (keys.size() > kMostKeys) {
      plan_.group_by.refuse(0, fmt::format("these are more than the limit of {} keys", kMostKeys));
    }
    source_.prepare(find_needs(keys), processor);

    accumulator(Op::count, kNoNode);
    plan_.filter = flow_.constant(1);
    for (const Item& item : plan_.where.items) {
      const Expression condition{&plan_.where, &item};
      const Term term = row_term(condition);
      pointing_at(condition.root(), plan_.where, [&] { plan_.filter = terms_.truth_of(term); });
    }
    for (const Expression key : keys) add_key(key);
    finish_key_words();
    for (const Item& item : plan_.select.items) add_selected({&plan_.select, &item});
    if (plan_.shown.empty())
      fail(Errc::invalid_argument, "nothing is selected, and there is no group key");
    for (const Item& item : plan_.order_by.items) {
      plan_.order.push_back(
          {sorted_outcome({&plan_.order_by, &item}), item.descending, item.nulls_first});
    }
    plan_.faults = terms_.faults();
  }

 private:
  static void pointing_at(const Syntax& node, const Clause& clause,
                          const std::function<void()>& call) {
    try {
      call();
    } catch (const Error& error) {
      clause.refuse(node.place, error.what());
    }
  }

  /// The selected item that a bare name is the alias of, or that a bare number counts to.
  [[nodiscard]] const Item* referred_to(Expression expression) const {
    const Syntax& root = expression.root();
    const std::vector<Item>& items = plan_.select.items;
    if (const auto* number = std::get_if<std::int64_t>(&root.value)) {
      if (*number >= 1 && *number <= std::ssize(items)) return &items[*number - 1];
      expression.clause->refuse(
          root.place, fmt::format("a number here counts the {} selected items", items.size()));
    }
    const auto found = std::find_if(items.begin(), items.end(), [&](const Item& item) {
      return root.form == Form::column && item.alias &&
             to_lower(*item.alias) == to_lower(root.word);
    });
    return found == items.end() ? nullptr : &*found;
  }

  [[nodiscard]] Expression key_expression(const Item& item) const {
    const Expression own{&plan_.group_by, &item};
    const auto is_named = [&](const Column& column) { return column.name == own.root().word; };
    if (std::any_of(source_.columns().begin(), source_.columns().end(), is_named)) return own;
    const Item* const selected = referred_to(own);
    if (selected != nullptr && plan_.select.nodes[selected->root].form == Form::aggregate) {
      plan_.group_by.refuse(own.root().place,
                            fmt::format("this stands for {}, and an aggregate cannot group rows",
                                        quote(selected->text)));
    }
    return selected != nullptr ? Expression{&plan_.select, selected} : own;
  }

  [[nodiscard]] ColumnNeeds find_needs(std::vector<Expression> expressions) const {
    for (const Clause* clause : {&plan_.where, &plan_.select, &plan_.order_by}) {
      for (const Item& item : clause->items) {
        if (clause != &plan_.order_by || referred_to({clause, &item}) == nullptr)
          expressions.push_back({clause, &item});
      }
    }
    ColumnNeeds needs;
    for (const Expression expression : expressions) {
      const Clause& clause = *expression.clause;
      const auto need = [&](const Syntax& node, bool ranked) {
        if (const auto* text = std::get_if<std::string>(&node.value)) needs.literals.insert(*text);
        if (node.form != Form::column) return;
        const std::size_t column = column_of(clause, node, source_.columns());
        needs.columns.insert(column);
        if (ranked && source_.columns()[column].type == ColumnType::string)
          needs.ranked.insert(column);
      };
      for (const Syntax& parent : expression.nodes()) {
        for (const std::size_t operand : parent.operands) {
          const Syntax& node = clause.nodes[operand];
          need(node, node.form == Form::column && !only_meets_literals(clause, parent, operand));
        }
      }
      need(expression.root(), true);
    }
    return needs;
  }

  BoundNode bind_node(Expression expression) {
    std::vector<BoundNode> bound_nodes;
    for (const Syntax& node : expression.nodes()) {
      std::vector<const BoundNode*> operands;
      operands.reserve(node.operands.size());
      for (const std::size_t operand : node.operands)
        operands.push_back(&bound_nodes[operand - expression.item->first]);
      bound_nodes.push_back(bind_node(*expression.clause, node, operands));
    }
    return bound_nodes.back();
  }

  BoundNode bind_node(const Clause& clause, const Syntax& node,
                      const std::vector<const BoundNode*>& operands) {
    std::vector<Term> terms;
    BoundNode bound{.ungrouped = node.place};
    bool are_grouped = true;
    for (const BoundNode* operand : operands) {
      if (operand->term) terms.push_back(*operand->term);
      if (!operand->outcome && std::exchange(are_grouped, false))
        bound.ungrouped = operand->ungrouped;
    }
    const bool has_aggregate = terms.size() < operands.size();
    if (node.form == Form::aggregate) {
      if (has_aggregate) clause.refuse(node.place, "an aggregate cannot hold another");
      pointing_at(node, clause, [&] { bound.outcome = aggregate(node.word, terms); });
      return bound;
    }
    if (!has_aggregate) {
      bound.term = terms_.bind(clause, node, terms);
      if (&clause == &plan_.where) return bound;
      bound.outcome = outcome_of(*bound.term);
    } else if (node.form != Form::arithmetic) {
      clause.refuse(node.place, "only + - * / and % apply to the result of an aggregate");
    }
    if (!bound.outcome && node.form == Form::arithmetic && are_grouped) {
      bound.outcome = arithmetic(clause, node, operands[0]->outcome.value_or(0),
                                 operands[1]->outcome.value_or(0));
    }
    return bound;
  }

  Term row_term(Expression expression) {
    for (const Syntax& node : expression.nodes()) {
      if (node.form == Form::aggregate)
        expression.clause->refuse(node.place, "an aggregate cannot filter or group rows");
    }
    return bind_node(expression).term.value_or(Term{});
  }

  std::size_t group_outcome(Expression expression) {
    const BoundNode bound = bind_node(expression);
    if (bound.outcome) return *bound.outcome;
    expression.clause->refuse(
        bound.ungrouped,
        "this column must be a group key, or stand in count, sum, min, max or avg");
  }

  std::size_t add_outcome(Outcome outcome, Value sample) {
    plan_.outcomes.push_back(std::move(outcome));
    samples_.push_back(std::move(sample));
    return samples_.size() - 1;
  }

  std::optional<std::size_t> outcome_of(const Term& term) {
    if (term.constant) {
      return add_outcome({.kind = Outcome::Kind::constant, .constant = *term.constant},
                         *term.constant);
    }
    for (const auto& [key, outcome] : keys_) {
      if (key.value == term.value && key.null == term.null && key.type == term.type) return outcome;
    }
    return std::nullopt;
  }

  std::size_t arithmetic(const Clause& clause, const Syntax& node, std::size_t a, std::size_t b) {
    Value sample;
    pointing_at(node, clause, [&] { sample = calculate(node.word[0], samples_[a], samples_[b]); });
    return add_outcome({.kind = Outcome::Kind::arithmetic,
                        .a = a,
                        .b = b,
                        .operation = node.word[0],
                        .place = {&clause, node.place}},
                       sample_of(type_of(sample)));
  }

  std::size_t accumulator(Op op, NodeId operand) {
    const auto [place, is_new] =
        accumulators_.try_emplace({op, operand}, plan_.accumulators.size());
    if (is_new) {
      plan_.accumulators.push_back({op, operand, plan_.accumulator_words});
      plan_.accumulator_words += op == Op::sum_wide || op == Op::sum_real ? 2 : 1;
    }
    return place->second;
  }

  std::size_t sum_accumulator(const Term& term) {
    if (!term.type.is_number())
      fail(Errc::wrong_type, "a {} has no sum or average", term.type.name());
    const NodeId operand = flow_.make(Op::unless, term.value, term.null);
    if (term.type.is_real()) return accumulator(Op::sum_real, operand);
    const Bounds bounds = flow_[operand].bounds;
    const bool is_narrow = fits_int64(Wide{bounds.least} * source_.rows()) &&
                           fits_int64(Wide{bounds.most} * source_.rows());
    return accumulator(is_narrow ? Op::sum : Op::sum_wide, operand);
  }

  std::size_t aggregate(const std::string& name, const std::vector<Term>& operands) {
    using enum Outcome::Kind;
    const Term term = terms_.as_nodes(operands.empty() ? Term::of(true) : operands[0]);
    Outcome outcome{.kind = count, .type = term.type};
    if (!flow_.is_constant(term.null, 0))
      outcome.b = accumulator(Op::sum, flow_.negation(term.null));
    if (name == "count") return add_outcome(outcome, std::int64_t{1});
    if (name == "sum" || name == "avg") {
      outcome.kind = name == "sum" ? sum : avg;
      outcome.a = sum_accumulator(term);
      return add_outcome(outcome, name == "sum" ? sample_of(term.type) : Value(1.0));
    }
    // Turned so that the wanted value is the greatest without sign, and 0 is below all.
    outcome.kind = name == "min" ? min : max;
    const NodeId turned =
        flow_.make(Op::flip, terms_.order_of(term), kNoNode, name == "min" ? ~kSignBit : kSignBit);
    outcome.a = accumulator(Op::greatest, flow_.make(Op::unless, turned, term.null));
    return add_outcome(outcome, sample_of(term.type));
  }

  /// Adds a field below those that the last word has, or starts a word with it.
  std::size_t add_field(NodeId value, NodeId null) {
    constexpr Wide kMostSpan = Wide{1} << 62U;
    const Bounds bounds = flow_[value].bounds;
    const Wide span = Wide{bounds.most} - bounds.least + 1;
    const bool packs = span <= kMostSpan;
    if (plan_.key_words.empty() || (!packs && word_span_ > 1) ||
        (packs && word_span_ * span > kMostSpan && span > 1)) {
      plan_.key_words.push_back(flow_.constant(0));
      word_span_ = 1;
    }
    const std::size_t word = plan_.key_words.size() - 1;
    NodeId& packed = plan_.key_words.back();
    const NodeId code =
        flow_.make(Op::unless,
                   flow_.make(Op::subtract, value, flow_.constant(packs ? bounds.least : 0)), null);
    for (KeyField& above : plan_.key_fields)
      above.stride *= above.word == word && packs ? static_cast<Word>(span) : 1;
    packed =
        packs ? flow_.make(
                    Op::add,
                    flow_.make(Op::multiply, packed, flow_.constant(static_cast<Word>(span))), code)
              : code;
    word_span_ *= packs ? span : kMostSpan + 1;
    plan_.key_fields.push_back({word, 1, packs ? static_cast<Word>(span) : 0, bounds.least});
    return plan_.key_fields.size() - 1;
  }

  void finish_key_words() {
    const bool counts_from_zero = plan_.key_words.size() <= 1 && word_span_ <= Wide{1} << 62U;
    plan_.key_span = counts_from_zero ? static_cast<Word>(word_span_) : 0;
  }

  static std::string name_of(Expression expression) {
    const Syntax& root = expression.root();
    return expression.item->alias.value_or(root.form == Form::column ? root.word
                                                                     : expression.item->text);
  }

  /// The same for two texts that differ only in blanks, brackets and quotes.
  [[nodiscard]] std::string spelling_of(Expression expression) const {
    std::string spelling;
    for (const Syntax& node : expression.nodes()) {
      const std::string word =
          node.form == Form::column
              ? std::to_string(column_of(*expression.clause, node, source_.columns()))
              : to_lower(node.word);
      spelling +=
          fmt::format("{} {} {};", static_cast<int>(node.form), word, format_value(node.value));
    }
    return spelling;
  }

  void show(Expression expression, std::size_t outcome) {
    const auto is_declared_decimal = [&](const Syntax& node) {
      if (node.form != Form::column) return false;
      const Column& column =
          source_.columns()[column_of(*expression.clause, node, source_.columns())];
      return column.type == ColumnType::decimal && !column.is_inferred;
    };
    using enum Outcome::Kind;
    const Outcome& own = plan_.outcomes[outcome];
    const auto nodes = expression.nodes();
    plan_.shown.push_back(outcome);
    plan_.names.push_back(name_of(expression));
    plan_.traits.push_back(
        {own.type.is_float32() && (own.kind == key || own.kind == min || own.kind == max),
         std::any_of(nodes.begin(), nodes.end(), is_declared_decimal)});
  }

  void add_key(Expression expression) {
    Term term = row_term(expression);
    pointing_at(expression.root(), *expression.clause, [&] { term = terms_.as_nodes(term); });
    Outcome outcome{.kind = Outcome::Kind::key, .type = term.type};
    outcome.a = add_field(term.null, flow_.constant(0));
    outcome.b = add_field(terms_.order_of(term), term.null);
    keys_.emplace_back(term, add_outcome(outcome, sample_of(term.type)));
    unselected_keys_.push_back(spelling_of(expression));
    show(expression, keys_.back().second);
  }

  void add_selected(Expression expression) {
    const std::size_t outcome = group_outcome(expression);
    selected_.push_back(outcome);
    // A key is shown once. Its spelling decides, since constant columns share their nodes.
    const auto key =
        std::find(unselected_keys_.begin(), unselected_keys_.end(), spelling_of(expression));
    if (key != unselected_keys_.end()) {
      key->clear();
      plan_.names[key - unselected_keys_.begin()] = name_of(expression);
      selected_.back() = plan_.shown[key - unselected_keys_.begin()];
      return;
    }
    show(expression, outcome);
  }

  std::size_t sorted_outcome(Expression expression) {
    const Item* const selected = referred_to(expression);
    if (selected == nullptr) return group_outcome(expression);
    const std::size_t place = selected - plan_.select.items.data();
    // With keys that are not selected, a number could also count the columns of the result.
    if (expression.root().form == Form::literal && plan_.shown[place] != selected_[place]) {
      expression.clause->refuse(
          expression.root().place,
          "the keys come first in the result, so this number is ambiguous; name the column");
    }
    return selected_[place];
  }

  Plan& plan_;
  Source& source_;
  Dataflow& flow_;
  Terms terms_;
  std::vector<Value> samples_;  // one for each outcome, of its type
  std::map<std::pair<Op, NodeId>, std::size_t> accumulators_;
  std::vector<std::pair<Term, std::size_t>> keys_;
  std::vector<std::string> unselected_keys_;  // the spelling of each key, until it is selected
  std::vector<std::size_t> selected_;
  Wide word_span_ = 1;  // of the last key word
};

}  // namespace

Plan::Plan(Source& source, const QueryText& text, Processor& processor)
    : select(Clause::Kind::select, text.select, source.columns()),
      where(Clause::Kind::where, text.where, source.columns()),
      group_by(Clause::Kind::group_by, text.group_by, source.columns()),
      order_by(Clause::Kind::order_by, text.order_by, source.columns()),
      limit(text.limit),
      flow(source) {
  Planner(*this, source).run(processor);
}

}  // namespace pmgpu::detail::tables
