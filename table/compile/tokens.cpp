#include "table/compile/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "table/values/values.hpp"

namespace pmgpu::detail::tables {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_letter(char c) {
  return c == '_' || (c & 0x80) != 0 || is_decimal_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

class Lexer {
 public:
  explicit Lexer(const Clause& clause) : clause_(clause), text_(clause.text) {}

  Token next() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    Token token{.place = at_};
    if (at_ < text_.size()) read(token);
    token.end = at_;
    return token;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  void read(Token& token) {
    using enum Token::Kind;
    if (peek() == '\'') {
      token.kind = literal;
      token.value = read_quoted();
    } else if (peek() == '"' || peek() == '`') {
      token.kind = quoted_name;
      token.text = read_quoted();
    } else if (is_decimal_digit(peek()) || (peek() == '.' && is_decimal_digit(peek(1)))) {
      token.kind = literal;
      token.value = read_number();
    } else if (is_name_letter(peek())) {
      token.kind = word;
      while (is_name_letter(peek()) || peek() == '.') token.text += text_[at_++];
    } else {
      token.kind = sign;
      token.text = read_sign();
    }
  }

  std::string read_quoted() {
    const std::size_t start = at_;
    const char mark = text_[at_++];
    for (std::string inside;; inside += text_[at_++]) {
      if (at_ == text_.size()) clause_.refuse(start, "this quote is never closed");
      if (peek() != mark) continue;
      ++at_;
      if (peek() != mark) return inside;
    }
  }

  Value read_number() {
    const std::size_t start = at_;
    double real = 0;
    const auto [end, fault] = std::from_chars(&text_[at_], text_.data() + text_.size(), real);
    at_ = end - text_.data();
    if (is_name_letter(peek()) || peek() == '.') {
      clause_.refuse(
          start,
          "this is no number; a column whose name starts with a digit stands in double quotes");
    }
    if (fault != std::errc{}) clause_.refuse(start, "this number is past the range of a float64");
    const std::string_view digits = text_.substr(start, at_ - start);
    const std::size_t point = std::min(digits.find('.'), digits.size() - 1);
    const auto scale = static_cast<unsigned>(digits.size() - 1 - point);
    constexpr std::size_t kMostWholeDigits = 20;
    if (digits.find_first_of("eE") != digits.npos || scale > kMostDecimalScale ||
        digits.size() - scale > kMostWholeDigits + (scale > 0 ? 1 : 0)) {
      return real;
    }
    Wide units = 0;
    for (const char digit : digits) units = digit == '.' ? units : (units * 10) + (digit - '0');
    return exact_value(units, scale);
  }

  std::string read_sign() {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("--"))
      clause_.refuse(at_, "a query takes no comments; to subtract a negative, write - -");
    for (const std::string_view sign :
         {"<=", ">=", "<>", "!=", "==", "=", "<", ">", "+", "-", "*", "/", "%", "(", ")", ","}) {
      if (!rest.starts_with(sign)) continue;
      at_ += sign.size();
      return std::string(sign == "!=" ? "<>" : sign.substr(sign == "==" ? 1 : 0));
    }
    const bool is_logic = std::string_view("&|!").find(peek()) != std::string_view::npos;
    clause_.refuse(at_, fmt::format("{} means nothing here{}", quote(rest.substr(0, 1)),
                                    is_logic ? "; write and, or, not" : ""));
  }

  const Clause& clause_;
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokens_of(const Clause& clause) {
  Lexer lexer(clause);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace pmgpu::detail::tables
