#pragma once

// Names as they are written into text files.

#include <string>
#include <string_view>

namespace pmgpu::detail {

/// Appends a name so that a Tokeniser reads it back, with a comma or blanks for a separator. In
/// CSV, one that a spreadsheet would run as a formula gets an apostrophe first.
void append_cell(std::string& line, std::string_view name, char separator);
/// Whether append_cell quotes it in CSV for more than a blank.
bool needs_quotes_even_between_commas(std::string_view name);
/// Takes that apostrophe from the inside of a quoted cell.
std::string_view without_formula_guard(std::string_view inside);

}  // namespace pmgpu::detail
