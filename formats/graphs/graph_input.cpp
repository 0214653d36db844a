#include "formats/graphs/graph_input.hpp"

#include "base/error.hpp"
#include "base/os/host_memory.hpp"
#include "base/text.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {

std::string id_in(const LineReader& lines, std::string_view field) {
  if (auto id = decimal_id(field)) return *id;
  lines.refuse(fmt::format("{} is not a vertex id; {}", quote(field), kWhatIdsAre));
}

GraphWriter& GraphInput::writer() { return writer_ ? *writer_ : writer_.emplace(options_.writer); }

void GraphInput::flush() {
  if (adding_.valid()) adding_.get();
  adding_ =
      std::async(std::launch::async, [&writer = writer(), numbered = std::exchange(numbered_, {}),
                                      named = std::exchange(named_, {})] {
        writer.add_edges(numbered.sources, numbered.targets, numbered.weights);
        writer.add_vertices(numbered.vertices);
        writer.add_named_edges(named.sources.views(), named.targets.views(), named.weights);
        writer.add_named_vertices(named.vertices.views());
      });
  if (const Progress& progress = options_.writer.progress) {
    progress("reading", lines_.file().bytes_read(), lines_.file().size());
  }
}

void GraphInput::flush_if_full(std::uint64_t held) {
  constexpr std::uint64_t kBatch = 1U << 17U;
  const std::size_t text =
      named_.sources.text.size() + named_.targets.text.size() + named_.vertices.text.size();
  if (held == kBatch || text >= 4_MiB) flush();
}

void GraphInput::add(VertexId source, VertexId target, std::optional<double> weight) {
  numbered_.sources.push_back(source);
  numbered_.targets.push_back(target);
  if (weight) numbered_.weights.push_back(*weight);
  ++edges_;
  flush_if_full(numbered_.sources.size());
}

void GraphInput::add_named(std::string_view source, std::string_view target,
                           std::optional<double> weight) {
  named_.sources.add(source);
  named_.targets.add(target);
  if (weight) named_.weights.push_back(*weight);
  ++edges_;
  has_names_ = true;
  flush_if_full(named_.sources.size());
}

void GraphInput::add_numbered(std::string_view source, std::string_view target,
                              std::optional<double> weight) {
  const auto from = parse_integer(source);
  const auto to = parse_integer(target);
  if (from && to) return add(*from, *to, weight);
  const std::string source_name = id_in(lines_, source);
  add_named(source_name, id_in(lines_, target), weight);
}

void GraphInput::add_vertex(VertexId id) {
  numbered_.vertices.push_back(id);
  has_vertices_ = true;
  flush_if_full(numbered_.vertices.size());
}

void GraphInput::add_named_vertex(std::string_view name) {
  named_.vertices.add(name);
  has_vertices_ = true;
  flush_if_full(named_.vertices.size());
}

void GraphInput::add_declared_vertices(std::uint64_t count) {
  constexpr std::uint64_t kBytesPerVertex = 64;
  if (const std::uint64_t available = available_host_memory();
      count > available / kBytesPerVertex) {
    fail(Errc::over_budget,
         "the header of {} declares {} vertices, which need {} of host memory, and {} is available",
         quote(lines_.name()), count, format_size(count * kBytesPerVertex), format_size(available));
  }
  for (std::uint64_t id = 1; id <= count; ++id) add_vertex(static_cast<VertexId>(id));
  has_vertices_ = true;  // a graph that is declared to be empty is meant so
}

void GraphInput::warn(std::uint64_t line, std::string_view message) {
  warnings_.push_back(fmt::format("{}, line {}: {}", quote(lines_.name()), line, message));
}

void GraphInput::warn(const LineReader& lines, std::string_view message) {
  warnings_.push_back(fmt::format("{}, line {}: {}", quote(lines.name()), lines.number(), message));
}

void GraphInput::skip_title(std::string_view text, std::string_view wanted) {
  if (++titles_ > kMostTitles) lines_.refuse(fmt::format("{}, unlike {}", wanted, quote(text)));
  warn(lines_.number(), fmt::format("skipped {} as a title or header", quote(text)));
}

std::string_view GraphInput::without_attributes(std::string_view line, char separator) {
  line = attributes_.simplify(line, separator);
  if (const auto& weight = attributes_.bad_weight(); weight && wants_weights()) {
    lines_.refuse(fmt::format(
        "the weight is {}, not a plain number; write it like 1234.5, or pass --weight-column none",
        quote(*weight)));
  }
  if (attributes_.had_too_many_words()) {
    lines_.refuse(
        "blanks stand both between its names and in them; write the file with another delimiter");
  }
  if (options_.weight_column.empty() && line.find("{'weight':") != line.npos) {
    lines_.refuse(
        "its dictionary has a weight, but is cut short or does not follow two vertices; mend it, "
        "or pass --weight-column");
  }
  return line;
}

void GraphInput::read_comment(std::string_view comment) {
  if (undirected_comment_) return;
  const std::string lower = to_lower(comment);
  // "sym" is how KONECT says it.
  if (lower.find("undirected") != lower.npos || lower.starts_with("sym ")) {
    undirected_comment_ = lines_.number();
  }
}

ImportedGraph GraphInput::finish() {
  // Most often a broken pipe or download, which must not replace a stored graph.
  if (edges_ == 0 && !has_vertices_)
    fail(Errc::bad_input, "{} holds no edges", quote(lines_.name()));
  flush();
  adding_.get();
  if (undirected_comment_ && options_.writer.directed) {
    warn(*undirected_comment_,
         "the file says undirected, but the graph is read as directed; pass --undirected if each "
         "edge should go both ways");
  }
  return {std::move(writer()), std::move(warnings_)};
}

}  // namespace pmgpu::detail
