#include "formats/csv/csv_quoting.hpp"

#include <algorithm>
#include <optional>

#include "formats/text/cell_values.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/quoting.hpp"

namespace pmgpu::detail {

QuoteNeed quote_need(std::string_view text) {
  if (text != trim(text) || needs_quotes_even_between_commas(text) || passes_for_a_value(text))
    return QuoteNeed::sure;
  return text.find(' ') == text.npos ? QuoteNeed::none : QuoteNeed::blanks;
}

bool passes_for_a_value(std::string_view text) {
  text = trim(text);
  return text.empty() || is_null_among_values(text) || looks_like_a_value(text) ||
         read_number(text, '.');
}

HeaderQuoting quoting_of(const TextRecord& header) {
  QuoteNeed least_quoted = QuoteNeed::sure;
  std::optional<QuoteNeed> most_bare;
  for (std::size_t at = 0; at < header.size; ++at) {
    const QuoteNeed need = quote_need(header[at]);
    if (header.is_quoted(at)) {
      least_quoted = std::min(least_quoted, need);
    } else if (need != QuoteNeed::sure) {
      most_bare = std::max(most_bare.value_or(need), need);
    }
  }
  if (least_quoted == QuoteNeed::sure) return HeaderQuoting::as_needed;
  if (!most_bare) return HeaderQuoting::all;
  return least_quoted <= *most_bare ? HeaderQuoting::marks_text : HeaderQuoting::as_needed;
}

}  // namespace pmgpu::detail
