#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/file_type.hpp"
#include "formats/graphs/declared_graph.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {
namespace {

struct Banner {
  bool has_values = false;
  bool is_symmetric = false;
  bool is_skew = false;
};

Banner read_banner(std::string_view line, GraphInput& input) {
  std::string text = to_lower(line);
  std::ranges::replace_if(text, [](char c) { return is_mark(c) || c == '"'; }, ' ');
  Tokeniser tokeniser(Syntax::numbers);
  const Fields words = tokeniser.split(text, kBlanks).all();
  const auto has = [&](std::string_view word) {
    return std::ranges::find(words, word) != words.end();
  };
  const auto refuse = [&](std::string_view what) {
    fail(Errc::unsupported_format, "{} is a Matrix Market file {}", quote(input.lines().name()),
         what);
  };
  if (has("array") || has("vector"))
    refuse("of a dense array or vector; a graph needs the coordinate format");
  if (has("complex") && input.wants_weights()) {
    refuse("of complex numbers, which are no weights; pass --weight-column none");
  }
  const bool has_values =
      has("real") || has("double") || has("integer") || has("unsigned-integer") || has("complex");
  const bool is_symmetric = has("symmetric") || has("hermitian");
  const bool is_skew = has("skew-symmetric");
  if (!has("coordinate") || !(has_values || has("pattern")) ||
      !(is_symmetric || is_skew || has("general"))) {
    input.lines().refuse(fmt::format(
        "the banner should be like '%%MatrixMarket matrix coordinate real general', and is {}",
        quote(line)));
  }
  if (is_symmetric) input.make_undirected();
  return {has_values, is_symmetric, is_skew};
}

/// Of a square matrix, if the text is just that.
std::optional<std::int64_t> rows_in_size(std::string_view text) {
  Tokeniser tokeniser(Syntax::numbers);
  const Fields fields = tokeniser.split_any(text).filled();
  const bool is_size = fields.size() == 3 && fields[0] == fields[1] && parse_integer(fields[2]);
  return is_size ? parse_integer(fields[0]) : std::nullopt;
}

/// Whether `lines` start with the size, which a loop with a whole weight looks just like.
bool starts_with_size(std::span<const std::string_view> lines) {
  const auto rows = rows_in_size(lines[0]);
  if (!rows) return false;
  Tokeniser tokeniser(Syntax::numbers);
  std::int64_t left = parse_integer(tokeniser.split_any(lines[0])[2]).value_or(0);
  return std::ranges::all_of(lines.subspan(1), [&](std::string_view line) {
    const Fields fields = tokeniser.split_any(line).filled();
    if (comment_in(line) || fields.size() < 2) return true;
    return left-- > 0 && parse_integer(fields[0]) <= rows && parse_integer(fields[1]) <= rows;
  });
}

struct SizeLine {
  /// Of the comment that has the size, as in Network Repository's files; 0 if none does.
  std::uint64_t in_comment = 0;
  bool is_missing = false;
};

SizeLine find_size(std::span<const std::string_view> lines) {
  SizeLine size;
  bool is_pattern = false;
  Tokeniser tokeniser(Syntax::numbers);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (const auto comment = comment_in(lines[at])) {
      if (is_matrix_market_banner(lines[at]))
        is_pattern = to_lower(*comment).find("pattern") != std::string::npos;
      if (rows_in_size(comment->substr(std::min(comment->find_first_not_of('%'), comment->size()))))
        size.in_comment = at + 1;
      continue;
    }
    const Fields fields = tokeniser.split_any(lines[at]).filled();
    if (fields.empty() || !parse_number(fields[0], kBlanks)) continue;
    if (is_pattern ? fields.size() == 3 : starts_with_size(lines.subspan(at))) return {};
    size.is_missing = size.in_comment == 0 && fields.size() == 2;
    break;
  }
  return size;
}

void declare_size(std::string_view text, DeclaredGraph& graph, const LineReader& lines) {
  const auto fields = graph.split(text);
  if (fields.size() != 3) {
    lines.refuse(fmt::format(
        "the size should be rows, columns and entries, and is {}; if the file has none, pass "
        "--format edgelist",
        quote(text)));
  }
  if (graph.count_in(fields[0]) != graph.count_in(fields[1])) {
    lines.refuse(fmt::format("the matrix has {} rows and {} columns, and a graph's is square",
                             fields[0], fields[1]));
  }
  graph.declare(fields[0], fields[2]);
}

Banner read_matrix_header(GraphInput& input, DeclaredGraph& graph) {
  LineReader& lines = input.lines();
  const SizeLine size = find_size(lines.first_lines());
  std::optional<Banner> banner;
  while (const auto line = lines.next()) {
    if (!banner && is_matrix_market_banner(*line)) banner = read_banner(*line, input);
    const auto comment = comment_in(*line);
    if (banner && comment && lines.number() == size.in_comment) {
      declare_size(comment->substr(comment->find_first_not_of('%')), graph, lines);
      return *banner;
    }
    const auto fields = graph.split(*line);
    if (comment || fields.empty()) continue;
    if (!banner && fields.size() >= 2 && parse_integer(fields[0]) && parse_integer(fields[1]))
      break;
    if (!banner || !parse_number(fields[0], kBlanks)) {
      input.skip_title(*line, "the size should come next, as rows, columns and entries");
      continue;
    }
    declare_size(*line, graph, lines);
    return *banner;
  }
  lines.refuse(banner
                   ? "the file ends before the size of the matrix"
                   : "there is no %%MatrixMarket banner above this; if the file is an edge list, "
                     "pass --format edgelist");
}

}  // namespace

void read_matrix_market(GraphInput& input) {
  DeclaredGraph graph(input, "Matrix Market");
  const Banner banner = read_matrix_header(input, graph);
  input.add_up_repeats();
  while (const auto line = input.lines().next()) {
    auto entry = comment_in(*line) ? std::nullopt : graph.entry_in(*line, banner.has_values);
    if (!entry) continue;
    // An entry above the diagonal adds to its twin below.
    if (banner.is_symmetric && entry->source < entry->target)
      std::swap(entry->source, entry->target);
    input.add(entry->source, entry->target, entry->weight);
    if (banner.is_skew && entry->source != entry->target) {
      input.add(entry->target, entry->source,
                entry->weight ? std::optional(-*entry->weight) : std::nullopt);
    }
  }
  graph.finish_entries();
}

bool read_if_matrix_market(GraphInput& input) {
  const std::vector<std::string_view> lines = input.lines().first_lines();
  if (lines.empty() || !is_matrix_market_banner(lines[0])) return false;
  if (find_size(lines).is_missing) {
    read_banner(lines[0], input);
    return false;
  }
  read_matrix_market(input);
  return true;
}

}  // namespace pmgpu::detail
