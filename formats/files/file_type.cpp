#include "formats/files/file_type.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/files/decoders.hpp"
#include "formats/text/fields.hpp"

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

constexpr std::array kExtensions{
    Sign{".mtx", "mtx"},       Sign{".gr", "dimacs"},     Sign{".dimacs", "dimacs"},
    Sign{".col", "dimacs"},    Sign{".clq", "dimacs"},    Sign{".graph", "metis"},
    Sign{".metis", "metis"},   Sign{".adj", "adjacency"}, Sign{".adjlist", "adjacency"},
    Sign{".konect", "konect"},
};

/// Their lines would pass for edges between names.
constexpr std::array kOtherExtensions{
    Sign{".gml", "a GML file"}, Sign{".dot", "a Graphviz file"}, Sign{".gv", "a Graphviz file"},
    Sign{".json", "JSON"},      Sign{".sif", "a SIF file"},      Sign{".net", "a Pajek file"},
};

std::optional<std::string_view> format_by_line(std::string_view line) {
  if (is_matrix_market_banner(line)) return "mtx";
  const auto comment = comment_in(line);
  std::vector<std::string_view> fields;
  split_any(comment.value_or(line), fields);
  if (!comment) {
    const bool is_problem = filled_count(fields) == 4 && fields[0] == "p" &&
                            !parse_integer(fields[1]) && parse_integer(fields[2]) &&
                            parse_integer(fields[3]);
    const bool is_auxiliary = fields.size() > 3 && fields[0] == "p" && fields[1] == "aux";
    return is_problem || is_auxiliary ? std::optional("dimacs") : std::nullopt;
  }
  const bool is_konect = trim(line).starts_with('%') && filled_count(fields) == 2 &&
                         (fields[0] == "sym" || fields[0] == "asym" || fields[0] == "bip");
  return is_konect ? std::optional("konect") : std::nullopt;
}

bool starts_as_columnar(std::string_view start) {
  return start.starts_with("PAR1\x15") || start.starts_with(std::string_view("ARROW1\0", 7)) ||
         start.starts_with(std::string_view("FEA1\0", 5)) || start.starts_with("\xff\xff\xff\xff");
}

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
  if (!starts_as_columnar(start)) return;
  fail(Errc::unsupported_format,
       "{} is {} file, which pmgpu's Python package imports, from a plain file, with pyarrow:\n"
       "  python3 -m pmgpu import NS NAME {}",
       quote(file), start.starts_with("PAR1") ? "a Parquet" : "an Arrow", shell_word(file));
}

bool is_columnar_format(std::string_view extension) {
  constexpr std::array<std::string_view, 6> kNames{".parquet", ".pq",      ".arrow",
                                                   ".arrows",  ".feather", ".ipc"};
  return std::find(kNames.begin(), kNames.end(), to_lower(extension)) != kNames.end();
}

bool is_columnar_file(const std::filesystem::path& path, std::string_view format) {
  if (!format.empty()) return is_columnar_format('.' + std::string(format));
  std::error_code ignored;
  if (path == "-") return false;
  return is_columnar_format(path.extension().string()) ||
         (is_regular_file(path, ignored) && starts_as_columnar(FileStream(path).peek(8)));
}

ObjectKind kind_of_file(const std::filesystem::path& path, std::string_view format) {
  std::error_code ignored;
  if (format.empty() && path != "-" && is_regular_file(path, ignored)) {
    const auto stream = decompressed(std::make_shared<FileStream>(path));
    const std::string_view start = stream->peek(64);
    if (starts_as_npy(start) || starts_as_safetensors(start)) return ObjectKind::array;
    if (starts_as_columnar(start)) return ObjectKind::table;
  }
  const std::string named = format.empty() ? content_extension(path) : '.' + to_lower(format);
  if (named == ".npy" || named == ".safetensors" || named == ".npz") return ObjectKind::array;
  return named == ".csv" || is_columnar_format(named) ? ObjectKind::table : ObjectKind::graph;
}

bool is_matrix_market_banner(std::string_view line) {
  const auto comment = comment_in(line);
  if (!comment) return false;
  const std::string text = to_lower(comment->substr(0, 13));
  return text.starts_with("%matrixmarket") || text.starts_with("matrixmarket");
}

std::string_view graph_format_of(const std::filesystem::path& path,
                                 const std::vector<std::string_view>& first_lines) {
  for (const std::string_view line : first_lines) {
    if (const auto format = format_by_line(line)) return *format;
    if (parse_plain_edge(trim(line), false)) break;
  }
  const std::string found = content_extension(path);
  for (const auto& [extension, format] : kExtensions) {
    if (found == extension) return format;
  }
  for (const auto& [extension, type] : kOtherExtensions) {
    if (found != extension) continue;
    fail(Errc::unsupported_format,
         "{} is named like {}, which is not read; if it is an edge list, pass --format edgelist",
         quote(path.string()), type);
  }
  return "edgelist";
}

}  // namespace pmgpu::detail
