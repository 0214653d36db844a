#include "table/compile/syntax.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "table/compile/tokens.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu::detail::tables {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// NOLINTBEGIN(misc-no-recursion): nested() bounds the depth
class Parser {
 public:
  explicit Parser(Clause& clause) : clause_(clause), tokens_(tokens_of(clause)) {}

  void parse() {
    if (next().kind == Token::Kind::end) return;
    do {
      clause_.items.push_back(item());
    } while (clause_.kind != Clause::Kind::where && take(","));
    if (next().kind == Token::Kind::end) return;
    const std::string word = to_lower(next().text);
    if (is_among(word, {"like", "ilike", "case", "when", "from", "join", "having", "over"})) {
      clause_.refuse(next().place, fmt::format("this language has no {}", word));
    }
    const bool follows_name =
        tokens_[at_ - 1].kind == Token::Kind::word && next().kind == Token::Kind::word;
    clause_.refuse(next().place,
                   fmt::format("an operator or the end is expected here{}",
                               follows_name ? "; a name with blanks stands in double quotes" : ""));
  }

 private:
  using Rule = std::size_t (Parser::*)();

  [[nodiscard]] const Token& next() const { return tokens_[at_]; }
  [[nodiscard]] bool sees(std::string_view word) const {
    return (next().kind == Token::Kind::word || next().kind == Token::Kind::sign) &&
           to_lower(next().text) == word;
  }
  bool take(std::string_view word) {
    const bool is_there = sees(word);
    at_ += is_there ? 1 : 0;
    return is_there;
  }
  void expect(std::string_view word) {
    if (!take(word)) clause_.refuse(next().place, fmt::format("{} is expected here", quote(word)));
  }
  std::size_t add(Form form, std::size_t place, std::vector<std::size_t> operands,
                  std::string word = {}) {
    clause_.nodes.push_back({form, place, std::move(word), {}, std::move(operands)});
    return clause_.nodes.size() - 1;
  }
  std::size_t add_literal(std::size_t place, Value value) {
    clause_.nodes.push_back({.form = Form::literal, .place = place, .value = std::move(value)});
    return clause_.nodes.size() - 1;
  }
  std::size_t nested(Rule rule) {
    if (++depth_ > kDeepestNesting) {
      clause_.refuse(next().place,
                     fmt::format("this is nested deeper than the limit of {}", kDeepestNesting));
    }
    const std::size_t node = (this->*rule)();
    --depth_;
    return node;
  }

  Item item() {
    const std::size_t start = next().place;
    Item found{.first = clause_.nodes.size(), .root = disjunction()};
    found.text = clause_.text.substr(start, tokens_[at_ - 1].end - start);
    if (clause_.kind == Clause::Kind::select && take("as")) {
      if (next().kind != Token::Kind::word && next().kind != Token::Kind::quoted_name) {
        clause_.refuse(next().place, "a name is expected here");
      }
      found.alias = tokens_[at_++].text;
    }
    if (clause_.kind != Clause::Kind::order_by) return found;
    found.descending = !take("asc") && take("desc");
    if (take("nulls")) {
      found.nulls_first = take("first");
      if (!found.nulls_first) expect("last");
    }
    return found;
  }

  std::size_t chain(Form form, std::initializer_list<std::string_view> words, Rule rule) {
    std::size_t left = (this->*rule)();
    while (std::any_of(words.begin(), words.end(), [&](auto word) { return sees(word); })) {
      const Token& sign = tokens_[at_++];
      left = add(form, sign.place, {left, (this->*rule)()}, sign.text);
    }
    return left;
  }
  std::size_t disjunction() { return chain(Form::disjunction, {"or"}, &Parser::conjunction); }
  std::size_t conjunction() { return chain(Form::conjunction, {"and"}, &Parser::negation); }
  std::size_t sum() { return chain(Form::arithmetic, {"+", "-"}, &Parser::product); }
  std::size_t product() { return chain(Form::arithmetic, {"*", "/", "%"}, &Parser::signed_term); }

  std::size_t negation() {
    const std::size_t place = next().place;
    return take("not") ? add(Form::negation, place, {nested(&Parser::negation)}) : predicate();
  }

  std::size_t predicate() {
    const std::size_t left = sum();
    const Token& sign = next();
    if (sign.kind == Token::Kind::sign && is_among(sign.text, {"=", "<>", "<", "<=", ">", ">="})) {
      ++at_;
      return add(Form::comparison, sign.place, {left, sum()}, sign.text);
    }
    const bool asks_null = take("is");
    const bool is_negated = take("not");
    std::size_t node = left;
    if (asks_null) {
      expect("null");
      node = add(Form::is_null, sign.place, {left});
    } else if (take("between")) {
      const std::size_t least = sum();
      expect("and");
      node = add(Form::between, sign.place, {left, least, sum()});
    } else if (take("in")) {
      node = add(Form::in, sign.place, list_after(left));
    } else if (is_negated) {
      clause_.refuse(next().place, "'in' or 'between' is expected here");
    }
    return is_negated ? add(Form::negation, sign.place, {node}) : node;
  }

  std::vector<std::size_t> list_after(std::size_t first) {
    std::vector<std::size_t> operands{first};
    expect("(");
    do {
      operands.push_back(nested(&Parser::sum));
    } while (take(","));
    expect(")");
    return operands;
  }

  std::size_t signed_term() {
    const std::size_t place = next().place;
    if (take("+")) return nested(&Parser::signed_term);
    if (!take("-")) return term();
    return add(Form::arithmetic, place,
               {add_literal(place, std::int64_t{0}), nested(&Parser::signed_term)}, "-");
  }

  std::size_t term() {
    const Token& token = next();
    if (take("(")) {
      const std::size_t inside = nested(&Parser::disjunction);
      expect(")");
      return inside;
    }
    if (take("null")) return add_literal(token.place, {});
    if (take("true") || take("false"))
      return add_literal(token.place, to_lower(token.text) == "true");
    if (token.kind == Token::Kind::end || token.kind == Token::Kind::sign || sees("and") ||
        sees("or") || sees("not")) {
      clause_.refuse(token.place,
                     sees("*") ? "a query gives aggregates, such as count(*), and not whole rows"
                               : "a column or a value is expected here");
    }
    ++at_;
    if (token.kind == Token::Kind::literal) return add_literal(token.place, token.value);
    return token.kind == Token::Kind::word ? after_word(token)
                                           : add(Form::column, token.place, {}, token.text);
  }

  std::size_t after_word(const Token& token) {
    const std::string word = to_lower(token.text);
    if (take("(")) return call(token.place, word);
    const auto* const text = std::get_if<std::string>(&next().value);
    if (text != nullptr && (word == "date" || word == "timestamp")) {
      const auto time = time_in(*text);
      if (!time || (word == "date" && !std::holds_alternative<Date>(*time))) {
        clause_.refuse(next().place, fmt::format("this is no {}; write '2024-01-31{}'", word,
                                                 word == "date" ? "" : " 08:00:00"));
      }
      ++at_;
      return add_literal(token.place, *time);
    }
    const bool has_operand = next().kind != Token::Kind::sign && next().kind != Token::Kind::end;
    if (has_operand && word == "interval") {
      clause_.refuse(token.place,
                     "add days to a date, or seconds to a timestamp, as a plain number");
    }
    if (has_operand && word == "distinct")
      clause_.refuse(token.place, "this language has no distinct; group by the column");
    return add(Form::column, token.place, {}, token.text);
  }

  std::size_t call(std::size_t place, const std::string& name) {
    if (!is_among(name, {"count", "sum", "min", "max", "avg"})) {
      clause_.refuse(
          place,
          fmt::format("there is no function {}, only count, sum, min, max and avg", quote(name)));
    }
    std::vector<std::size_t> operands;
    if (name != "count" || (!take("*") && !sees(")")))
      operands.push_back(nested(&Parser::disjunction));
    expect(")");
    return add(Form::aggregate, place, std::move(operands), name);
  }

  Clause& clause_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  unsigned depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

/// Reads `Day of week,year`, whose quotes a shell may have eaten.
bool take_as_names(Clause& clause, const std::vector<Column>& columns) {
  std::vector<Syntax> nodes;
  std::vector<Item> items;
  for (std::size_t start = 0; start <= clause.text.size();) {
    start = std::min(clause.text.find_first_not_of(' ', start), clause.text.size());
    const std::size_t end = std::min(clause.text.find(',', start), clause.text.size());
    const std::string name = clause.text.substr(start, end - start);
    if (std::none_of(columns.begin(), columns.end(),
                     [&](const Column& column) { return column.name == name; }))
      return false;
    items.push_back({nodes.size(), nodes.size(), name});
    nodes.push_back({Form::column, start, name});
    start = end + 1;
  }
  clause.nodes = std::move(nodes);
  clause.items = std::move(items);
  return true;
}

constexpr std::array<std::string_view, 4> kClauseNames{"select", "where", "group-by", "order-by"};

}  // namespace

Clause::Clause(Kind which, std::string_view source, const std::vector<Column>& columns)
    : kind(which) {
  const std::string_view name = kClauseNames[static_cast<std::size_t>(kind)];
  if (source.size() > kLongestClause) {
    fail(Errc::invalid_argument, "{} is longer than the limit of {} bytes", name, kLongestClause);
  }
  if (!is_utf8(source)) fail(Errc::invalid_argument, "{} is not UTF-8: {}", name, quote(source));
  text = source;
  if ((kind == Kind::group_by || kind == Kind::order_by) && take_as_names(*this, columns)) return;
  Parser(*this).parse();
}

Error Clause::error_at(std::size_t place, std::string_view cause, Errc code) const {
  constexpr std::size_t kAround = 48;
  std::string line = text;
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  const auto character_start = [&](std::size_t at) {
    while (at < line.size() && (line[at] & 0xC0) == 0x80) ++at;
    return std::min(at, line.size());
  };
  const std::size_t begin = character_start(place - std::min(place, kAround));
  const std::size_t end = character_start(place + kAround);
  const std::string before = (begin > 0 ? "..." : "") + escape(line.substr(begin, place - begin));
  return {code, fmt::format("{}, character {}: {}\n  {}{}{}\n  {}^",
                            kClauseNames[static_cast<std::size_t>(kind)],
                            characters_in(line.substr(0, place)) + 1, cause, before,
                            escape(line.substr(place, end - place)), end < line.size() ? "..." : "",
                            std::string(characters_in(before), ' '))};
}

}  // namespace pmgpu::detail::tables
