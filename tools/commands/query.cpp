#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "table/values/values.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

std::string json_of(const Json& json) {
  std::string text = to_text(json);
  text.pop_back();
  return text;
}

/// JSON has no NaN and no infinity, so those are strings.
std::string cell_json(const Value& value, ResultTraits traits) {
  if (tables::is_null(value)) return "null";
  const auto* const real = std::get_if<double>(&value);
  const bool is_bare =
      tables::type_of(value).is_number() && (real == nullptr || std::isfinite(*real));
  return is_bare ? tables::format_cell(value, traits.is_float32) : json_of(format_value(value));
}

std::string result_json(const QueryResult& result, const Json& rest) {
  std::string text = fmt::format(R"({{"columns":{},"rows":[)", json_of(result.columns));
  for (const std::vector<Value>& row : result.rows) {
    text += text.back() == '[' ? "[" : ",[";
    for (std::size_t i = 0; i < row.size(); ++i)
      text.append(cell_json(row[i], result.traits[i])).push_back(',');
    text.back() = ']';
  }
  return text.append("],").append(to_text(rest).substr(1));
}

std::string cell_text(const Value& value, ResultTraits traits) {
  return tables::is_null(value) ? "NULL" : escape(tables::format_cell(value, traits.is_float32));
}

std::string result_text(const QueryResult& result) {
  constexpr std::size_t kWidest = 60;
  std::vector<std::size_t> widths;
  std::vector<bool> are_numbers(result.columns.size());
  for (std::size_t i = 0; i < result.columns.size(); ++i) {
    widths.push_back(characters_in(escape(result.columns[i])));
    for (const std::vector<Value>& row : result.rows) {
      widths[i] = std::max(widths[i],
                           std::min(characters_in(cell_text(row[i], result.traits[i])), kWidest));
      if (!tables::is_null(row[i])) are_numbers[i] = tables::type_of(row[i]).is_number();
    }
  }
  std::string text;
  const auto add_line = [&](const auto& show) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string cell = show(i);
      const bool is_last = i + 1 == widths.size();
      const std::size_t gap = widths[i] - std::min(widths[i], characters_in(cell));
      text.append(are_numbers[i] ? gap : 0, ' ')
          .append(cell)
          .append(are_numbers[i] || is_last ? 0 : gap, ' ');
      text += is_last ? "\n" : "  ";
    }
  };
  add_line([&](std::size_t i) { return escape(result.columns[i]); });
  for (const std::vector<Value>& row : result.rows)
    add_line([&](std::size_t i) { return cell_text(row[i], result.traits[i]); });
  return text + '\n';
}

Query open_query(const Arguments& args, const Namespace& ns) {
  RunOptions once = args.run;
  once.runs = 1;
  if (kind_of_object(ns, args.name) == "array") return {ns.array(args.name), args.query, once};
  return {Table(ns, args.name), args.query, once};
}

}  // namespace

Report run_query(const Arguments& args, const Console& console) {
  const Stopwatch setup;
  Query query = open_query(args, with_warnings(open_reader(args), console));
  const double setup_seconds = setup.seconds();
  const Stopwatch watch;
  const QueryResult result = query.run();
  const double seconds = watch.seconds();

  Json rest{{"groups", result.groups}};
  std::string facts =
      result.groups > result.rows.size() ? fmt::format("groups      {}\n", result.groups) : "";
  facts += describe_placement(query.placement(), rest);
  facts += describe_path(query.path(), rest);
  facts += describe_cost(seconds, setup_seconds, result.bytes_read, rest);
  return {.text = args.json ? result_json(result, rest) : result_text(result) + facts,
          .text_is_json = args.json};
}

}  // namespace pmgpu::detail
