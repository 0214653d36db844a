#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {

void read_konect(GraphInput& input) {
  LineReader& lines = input.lines();
  std::optional<std::int64_t> declared;
  std::uint64_t number = 0;
  std::uint64_t comments = 0;
  std::vector<std::string_view> fields;
  for (const std::string_view line : lines.first_lines()) {
    ++number;
    const auto comment = comment_in(line);
    if (!comment) continue;
    split_any(*comment, fields);
    if (++comments == 1 && !fields.empty() && fields[0] == "bip") {
      fail(Errc::unsupported_format,
           "{} is a bipartite KONECT file, whose two sides reuse the same ids; renumber one side, "
           "and pass --format edgelist",
           quote(lines.name()));
    }
    if (comments == 1 && !fields.empty() && fields[0] == "sym") input.make_undirected();
    if (comments < 2) continue;
    if (filled_count(fields) == 3 && parse_integer(fields[2])) declared = parse_integer(fields[0]);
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
