#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

void read_konect(GraphInput& input) {
  LineReader& lines = input.lines();
  std::optional<std::int64_t> declared;
  std::uint64_t number = 0;
  std::uint64_t comments = 0;
  Tokeniser tokeniser(Syntax::numbers);
  for (const std::string_view line : lines.first_lines()) {
    ++number;
    const auto comment = comment_in(line);
    if (!comment) continue;
    const TextRecord& fields = tokeniser.split_any(*comment);
    if (++comments == 1 && fields[0] == "bip") {
      fail(Errc::unsupported_format,
           "{} is a bipartite KONECT file, whose two sides reuse the same ids; renumber one side, "
           "and pass --format edgelist",
           quote(lines.name()));
    }
    if (comments == 1 && fields[0] == "sym") input.make_undirected();
    if (comments < 2) continue;
    if (fields.width == 3 && parse_integer(fields[2])) declared = parse_integer(fields[0]);
    break;
  }

  read_numbered_edges(input);
  if (declared && static_cast<std::uint64_t>(*declared) != input.edges()) {
    lines.refuse_line(number,
                      fmt::format("the header declares {} edges, but the file has {}; if that "
                                  "is meant, pass --format edgelist",
                                  *declared, input.edges()));
  }
}

}  // namespace pmgpu::detail
