#include "formats/files/file_type.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {
namespace {

using Sign = std::pair<std::string_view, std::string_view>;

constexpr std::array kStarts{
    Sign{"*Vertices", "a Pajek file"},
    Sign{"<?xml", "XML, such as GraphML or GEXF"},
    Sign{"PAR1", "a Parquet file"},
    Sign{"ARROW1", "an Arrow file"},
    Sign{"\x93NUMPY", "a NumPy array, which --as array imports"},
    Sign{"PMGPU\r\n", "a pmgpu namespace"},
    Sign{"\xd0\xcf\x11\xe0", "a spreadsheet, which needs saving as text"},
    Sign{"PK\x03\x04", "a zip archive or a spreadsheet, which needs unpacking or saving as text"},
    Sign{"BZh", "compressed with bzip2, which needs unpacking"},
    Sign{"\3757zXZ", "compressed with xz, which needs unpacking"},
};

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : escape(text)) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
}

}  // namespace

std::string content_extension(const std::filesystem::path& path) {
  const std::string last = to_lower(path.extension().string());
  return last == ".gz" || last == ".zst" ? to_lower(path.stem().extension().string()) : last;
}

std::optional<std::string_view> other_type_by_content(std::string_view start) {
  for (const auto& [prefix, type] : kStarts) {
    if (start.starts_with(prefix)) return type;
  }
  return std::nullopt;
}

void refuse_columnar_file(std::string_view start, const std::string& file) {
  if (!starts_as_parquet(start) && !starts_as_arrow(start)) return;
  fail(Errc::unsupported_format,
       "{} is {} file, which pmgpu's Python package imports, from a plain file, with pyarrow:\n"
       "  python3 -m pmgpu import NS NAME {}",
       quote(file), starts_as_parquet(start) ? "a Parquet" : "an Arrow", shell_word(file));
}

bool starts_as_parquet(std::string_view start) { return start.starts_with("PAR1\x15"); }

bool starts_as_arrow(std::string_view start) {
  return start.starts_with(std::string_view("ARROW1\0", 7)) ||
         start.starts_with(std::string_view("FEA1\0", 5)) || start.starts_with("\xff\xff\xff\xff");
}

bool is_matrix_market_banner(std::string_view line) {
  const auto comment = comment_in(line);
  if (!comment) return false;
  const std::string text = to_lower(comment->substr(0, 13));
  return text.starts_with("%matrixmarket") || text.starts_with("matrixmarket");
}

bool is_dimacs_problem(std::string_view line) {
  Tokeniser tokeniser(Syntax::numbers);
  const TextRecord& fields = tokeniser.split_any(line);
  if (fields.size < 4 || fields[0] != "p") return false;
  return fields[1] == "aux" || (fields.width == 4 && !parse_integer(fields[1]) &&
                                parse_integer(fields[2]) && parse_integer(fields[3]));
}

bool is_konect_comment(std::string_view line) {
  Tokeniser tokeniser(Syntax::numbers);
  const TextRecord& fields = tokeniser.split_any(comment_in(line).value_or(""));
  return trim(line).starts_with('%') && fields.width == 2 &&
         (fields[0] == "sym" || fields[0] == "asym" || fields[0] == "bip");
}

}  // namespace pmgpu::detail
