#pragma once

#include "table/compile/syntax.hpp"

namespace pmgpu::detail::tables {

struct Token {
  enum class Kind : std::uint8_t { end, word, quoted_name, literal, sign };

  Kind kind = Kind::end;
  std::size_t place = 0;
  std::size_t end = 0;
  std::string text;  ///< of a name or sign
  Value value;       ///< of a literal
};

/// The last one is Kind::end.
std::vector<Token> tokens_of(const Clause& clause);

}  // namespace pmgpu::detail::tables
