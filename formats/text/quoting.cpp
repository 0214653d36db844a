#include "formats/text/quoting.hpp"

#include <algorithm>

#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

/// After any apostrophes, which is what makes adding one reversible.
bool is_like_a_formula(std::string_view name) {
  name.remove_prefix(std::min(name.size(), name.find_first_not_of('\'')));
  return !name.empty() &&
         std::string_view("=+-@\t\r").find(name.front()) != std::string_view::npos &&
         !parse_number(name, kBlanks);
}

bool has_special_characters(std::string_view name) {
  return name.find_first_of("\t\r\n,;|\"'#%{\x1a") != name.npos || name.starts_with("//");
}

}  // namespace

bool needs_quotes_even_between_commas(std::string_view name) {
  return has_special_characters(name) || is_like_a_formula(name);
}

std::string_view without_formula_guard(std::string_view inside) {
  return inside.substr(inside.starts_with('\'') && is_like_a_formula(inside) ? 1 : 0);
}

void append_cell(std::string& line, std::string_view name, char separator) {
  const bool as_text = (separator == ',' || name.starts_with('\'')) && is_like_a_formula(name);
  const bool is_plain = name.find(' ') == name.npos && !has_special_characters(name);
  if (is_plain && !as_text) {
    line += name;
    return;
  }
  line += as_text ? "\"'" : "\"";
  for (const char c : name) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace pmgpu::detail
