#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/error.hpp>
#include <pmgpu/value.hpp>

namespace pmgpu::detail::tables {

inline constexpr std::size_t kLongestClause = 131'072;
inline constexpr unsigned kDeepestNesting = 64;

enum class Form : std::uint8_t {
  literal,
  column,
  arithmetic,  ///< `word` is + - * / or %
  comparison,  ///< `word` is = <> < <= > or >=
  between,
  in,
  is_null,
  negation,
  conjunction,
  disjunction,
  aggregate,  ///< `word` is its name; count(*) has no operand
};

struct Syntax {
  Form form{};
  std::size_t place = 0;  ///< in the clause's text
  std::string word;
  Value value;
  std::vector<std::size_t> operands;  ///< earlier nodes
};

/// One of a clause's expressions. Its nodes run from `first` to `root`.
struct Item {
  std::size_t first = 0;
  std::size_t root = 0;
  std::string text;
  std::optional<std::string> alias;
  bool descending = false;
  bool nulls_first = false;
};

struct Clause {
  enum class Kind : std::uint8_t { select, where, group_by, order_by };

  /// `columns` lets a clause that is just a column's name go without quotes.
  Clause(Kind which, std::string_view source, const std::vector<Column>& columns);

  /// Says `cause`, and shows the place under the text.
  [[nodiscard]] Error error_at(std::size_t place, std::string_view cause,
                               Errc code = Errc::invalid_argument) const;
  [[noreturn]] void refuse(std::size_t place, std::string_view cause) const {
    throw error_at(place, cause);
  }

  Kind kind;
  std::string text;
  std::vector<Syntax> nodes;
  std::vector<Item> items;
};

}  // namespace pmgpu::detail::tables
