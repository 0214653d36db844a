#pragma once

// CSV has no types, but quotes that were not needed tell text from a number, a date or a null.

#include <cstdint>
#include <string_view>

#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

struct CsvCell {
  std::string_view text;  ///< without its quotes, or else without the blanks around it
  bool is_quoted = false;
};

/// Why a writer that quotes sparingly would quote a text.
enum class QuoteNeed : std::uint8_t {
  none,
  blanks,  ///< it has some inside, for which only some writers do
  sure,
};
QuoteNeed quote_need(std::string_view text);

/// Whether it would be read as a number, a time, a boolean or a null, if it stood bare.
bool passes_for_a_value(std::string_view text);

enum class HeaderQuoting : std::uint8_t {
  none,  ///< there is no header
  as_needed,
  all,
  /// One name is bare, and another quoted with no more need. By that export_csv says that all
  /// quotes mean text, even those around a date or a comma.
  marks_text,
};
HeaderQuoting quoting_of(const TextRecord& header);

}  // namespace pmgpu::detail
