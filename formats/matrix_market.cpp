#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/declared_graph.hpp"
#include "formats/fields.hpp"
#include "formats/file_type.hpp"
#include "formats/graph_readers.hpp"

namespace pmgpu::detail {
namespace {

struct Banner {
  bool has_values = false;
  bool is_skew = false;
};

Banner read_banner(std::string_view line, GraphInput& input) {
  std::string text = to_lower(line);
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == ';' || c == '|' || c == '"'; }, ' ');
  std::vector<std::string_view> words;
  split(trim(text), kBlanks, words);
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
  const bool has_values = has("real") || has("double") || has("integer") || has("complex");
  const bool is_symmetric = has("symmetric") || has("hermitian");
  const bool is_skew = has("skew-symmetric");
  if (!has("coordinate") || !(has_values || has("pattern")) ||
      !(is_symmetric || is_skew || has("general"))) {
    input.lines().refuse(fmt::format(
        "the banner should be like '%%MatrixMarket matrix coordinate real general', and is {}",
        quote(line)));
  }
  if (is_symmetric) input.make_undirected();
  return {has_values, is_skew};
}

Banner read_matrix_header(GraphInput& input, DeclaredGraph& graph) {
  LineReader& lines = input.lines();
  std::optional<Banner> banner;
  while (const auto line = lines.next()) {
    if (!banner && is_matrix_market_banner(*line)) banner = read_banner(*line, input);
    const auto fields = graph.split(*line);
    if (comment_in(*line) || fields.empty()) continue;
    if (!banner && fields.size() >= 2 && parse_integer(fields[0]) && parse_integer(fields[1]))
      break;
    if (!banner || !parse_number(fields[0], kBlanks)) {
      input.skip_title(*line, "the size should come next, as rows, columns and entries");
      continue;
    }
    if (fields.size() != 3) {
      lines.refuse(
          fmt::format("the size should be rows, columns and entries, and is {}", quote(*line)));
    }
    if (graph.count_in(fields[0]) != graph.count_in(fields[1])) {
      lines.refuse(fmt::format("the matrix has {} rows and {} columns, and a graph's is square",
                               fields[0], fields[1]));
    }
    graph.declare(fields[0], fields[2]);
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
  while (const auto line = input.lines().next()) {
    const auto entry = comment_in(*line) ? std::nullopt : graph.entry_in(*line, banner.has_values);
    if (!entry) continue;
    input.add(entry->source, entry->target, entry->weight);
    if (banner.is_skew) {
      input.add(entry->target, entry->source,
                entry->weight ? std::optional(-*entry->weight) : std::nullopt);
    }
  }
  graph.finish_entries();
}

}  // namespace pmgpu::detail
