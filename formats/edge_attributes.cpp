#include "formats/edge_attributes.hpp"

#include <algorithm>

#include "formats/fields.hpp"

namespace pmgpu::detail {

std::string_view EdgeAttributes::simplify(std::string_view line) {
  had_too_many_words_ = false;
  if (!line.ends_with('}')) return line;
  const std::size_t open = std::min(line.find("{'"), line.find("{}"));
  if (open == line.npos || open == 0) return line;
  const char separator = line[open - 1];
  const std::string_view ends = line.substr(0, open - 1);
  if (ends.find(separator) == ends.npos ||
      std::string_view(" \t,;|").find(separator) == line.npos) {
    return line;
  }
  std::vector<std::string_view> words;
  if (separator == kBlanks) split(ends, kBlanks, words);
  had_too_many_words_ = words.size() > 2;

  constexpr std::string_view kKey = "'weight':";
  const std::size_t key = line.find(kKey, open);
  if (key == line.npos) return ends;
  const std::string_view value = line.substr(key + kKey.size());
  simplified_.assign(line.substr(0, open)).append(trim(value.substr(0, value.find_first_of(",}"))));
  return simplified_;
}

}  // namespace pmgpu::detail
