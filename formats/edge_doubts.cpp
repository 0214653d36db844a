#include "formats/edge_doubts.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/fields.hpp"

namespace pmgpu::detail {
namespace {

bool is_all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

}  // namespace

void EdgeDoubts::look_at_columns(const EdgeColumns& columns, Fields header, Fields first_edge) {
  if (columns.weight || !input_.wants_weights()) return;
  for (std::size_t column = 0; column < std::min(header.size(), first_edge.size()); ++column) {
    if (column == columns.source || column == columns.target || header[column].empty() ||
        !parse_number(first_edge[column], ';')) {
      continue;
    }
    return input_.warn(
        input_.lines().number(),
        fmt::format(
            "column {} has numbers, and is ignored; if they are weights, pass --weight-column {}",
            quote(header[column]), column + 1));
  }
}

void EdgeDoubts::look_at_weight(const EdgeColumns& columns, Fields edge, char separator) {
  // Semicolons come from the countries that write a thousand as 1.000.
  if (separator != ';' || doubts_weights_ || !columns.weight || *columns.weight >= edge.size())
    return;
  const std::string_view weight = edge[*columns.weight];
  const std::size_t point = weight.find('.');
  doubts_weights_ = point <= 3 && weight.size() == point + 4 && weight[0] != '0' &&
                    is_all_digits(weight.substr(0, point)) &&
                    is_all_digits(weight.substr(point + 1));
  if (!doubts_weights_) return;
  input_.warn(input_.lines().number(),
              fmt::format("the point in {} is read as a decimal one; if it marks thousands, save "
                          "the file without such marks",
                          quote(weight)));
}

void EdgeDoubts::look_at_id(std::string_view id) {
  if (doubts_ids_ || input_.options().ids != IdKind::automatic) return;
  doubts_ids_ = id.size() > 1 && id[0] == '0' && is_all_digits(id);
  if (!doubts_ids_) return;
  input_.warn(
      input_.lines().number(),
      fmt::format("ids such as {} are read as numbers; to keep their zeros, pass --ids text",
                  quote(id)));
}

}  // namespace pmgpu::detail
