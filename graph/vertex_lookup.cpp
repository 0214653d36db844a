#include "graph/vertex_lookup.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "base/error.hpp"
#include "base/os/huge_vector.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "graph/layout.hpp"

namespace pmgpu {
namespace detail {
namespace {

VertexId id_of(const Graph& graph, std::uint64_t rank, Verify verify) {
  const Group& group = graph.group();
  if (!group.contains(member::kIds)) {
    return static_cast<VertexId>(number_attribute(group, attribute::kFirstId) + rank);
  }
  VertexId id = 0;
  group.array(member::kIds).read(rank, std::span(&id, 1), verify);
  return id;
}

std::string stored_name(const Graph& graph, std::uint64_t rank) {
  std::array<std::uint64_t, 2> ends{};
  graph.group().array(member::kNameOffsets).read<std::uint64_t>(rank, ends);
  const Array text = graph.group().array(member::kNameText);
  require_well_formed(ends[0] <= ends[1] && ends[1] <= text.bytes(), graph.group(),
                      member::kNameOffsets);
  std::string name(ends[1] - ends[0], '\0');
  text.read(ends[0], std::as_writable_bytes(std::span(name)));
  return name;
}

/// The first rank that is not `below`, or else the last. `shown` is the wanted vertex.
template <class Below>
std::uint64_t bisect(const Graph& graph, std::string_view shown, const Below& below) {
  if (graph.vertices() == 0) {
    fail(Errc::not_found, "graph {} has no vertex {}: it is empty", quote(graph.name()), shown);
  }
  std::uint64_t low = 0;
  for (std::uint64_t high = graph.vertices() - 1; low < high;) {
    const std::uint64_t middle = low + ((high - low) / 2);
    if (below(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The index and value of the first element that no other is `better` than, in fixed memory.
template <class Better>
std::pair<std::uint64_t, std::uint32_t> find_best(const Array& array, const Better& better) {
  constexpr std::uint64_t kStep = 1U << 22U;
  std::pair<std::uint64_t, std::uint32_t> best;
  std::vector<std::uint32_t> step;
  for (std::uint64_t at = 0; at < array.size(); at += kStep) {
    step.resize(std::min(kStep, array.size() - at));
    array.read<std::uint32_t>(at, step);
    const auto found = std::min_element(step.begin(), step.end(), better);
    if (at == 0 || better(*found, best.second)) best = {at + (found - step.begin()), *found};
  }
  return best;
}

}  // namespace

std::uint64_t rank_of(const Graph& graph, VertexId id, Verify verify) {
  const auto id_at = [&](std::uint64_t rank) { return id_of(graph, rank, verify); };
  const std::uint64_t rank =
      bisect(graph, std::to_string(id), [&](std::uint64_t at) { return id_at(at) < id; });
  if (id_at(rank) == id) return rank;
  fail(Errc::not_found, "graph {} has no vertex {}; its ids lie from {} to {}, and one is {}",
       quote(graph.name()), id, id_at(0), id_at(graph.vertices() - 1), id_at(rank));
}

Vertex position_of(const Graph& graph, VertexId id, Verify verify) {
  Vertex position = 0;
  graph.group()
      .array(member::kPositions)
      .read(rank_of(graph, id, verify), std::span(&position, 1), verify);
  return position;
}

void for_all_positions(
    const Graph& graph, Verify verify,
    const std::function<void(std::uint64_t rank, std::span<const Vertex>)>& use) {
  const Array stored = graph.group().array(member::kPositions);
  parallel_for(
      graph.vertices(), 1_MiB / sizeof(Vertex), [&](std::uint64_t begin, std::uint64_t end) {
        const auto buffer = Mapping::scratch((end - begin) * sizeof(Vertex));
        const std::span positions(reinterpret_cast<Vertex*>(buffer->bytes().data()), end - begin);
        stored.read(begin, positions, verify);
        require_well_formed(std::ranges::max(positions) < graph.vertices(), graph.group(),
                            member::kPositions);
        use(begin, positions);
      });
}

std::vector<Vertex> read_positions(const Graph& graph, Verify verify) {
  std::vector<Vertex> positions = zeros_in_huge_pages<Vertex>(graph.vertices());
  for_all_positions(graph, verify, [&](std::uint64_t rank, std::span<const Vertex> run) {
    std::ranges::copy(run, &positions[rank]);
  });
  return positions;
}

VertexLabels::VertexLabels(const Graph& graph) {
  if (!graph.named()) {
    ids_ = graph.ids();
    return;
  }
  const Array text = graph.group().array(member::kNameText);
  text_.resize(text.bytes());
  text.read(0, std::as_writable_bytes(std::span(text_)));
  offsets_ = graph.group().array(member::kNameOffsets).to_vector<std::uint64_t>();
  require_well_formed(offsets_.size() == graph.vertices() + 1 && offsets_.back() == text_.size() &&
                          std::is_sorted(offsets_.begin(), offsets_.end()),
                      graph.group(), member::kNameOffsets);
}

std::string_view VertexLabels::operator[](std::uint64_t rank) {
  if (!offsets_.empty()) {
    return std::string_view(text_).substr(offsets_[rank], offsets_[rank + 1] - offsets_[rank]);
  }
  text_.resize(20);
  return {text_.data(), std::to_chars(text_.data(), text_.data() + text_.size(), ids_[rank]).ptr};
}

std::optional<Hub> find_hub(const Graph& graph) {
  if (graph.edges() == 0) return std::nullopt;
  const auto hub = find_best(graph.group().array(member::degrees(Lists::out)), std::greater{});
  const auto is_the_hub = [&](Vertex a, Vertex b) { return a == hub.first && b != hub.first; };
  const std::uint64_t rank = find_best(graph.group().array(member::kPositions), is_the_hub).first;
  return Hub{id_of(graph, rank, Verify::yes), hub.second};
}

}  // namespace detail

using namespace detail;

std::vector<std::string> Graph::names() const {
  VertexLabels labels(*this);
  std::vector<std::string> all(vertices_);
  for (std::uint64_t rank = 0; rank < vertices_; ++rank) all[rank] = labels[rank];
  return all;
}

VertexId Graph::find(std::string_view name) const {
  if (named()) {
    const std::uint64_t rank =
        bisect(*this, quote(name), [&](std::uint64_t at) { return stored_name(*this, at) < name; });
    const std::string nearest = stored_name(*this, rank);
    if (nearest == name) return static_cast<VertexId>(rank);
    fail(Errc::not_found, "graph {} has no vertex {}; its vertices have names, such as {}",
         quote(group_.name()), quote(name), quote(nearest));
  }
  VertexId id = 0;
  const auto parsed = std::from_chars(name.data(), name.data() + name.size(), id);
  if (parsed.ec != std::errc{} || parsed.ptr != name.data() + name.size()) {
    fail(Errc::not_found, "graph {} has no vertex {}; its ids are integers", quote(group_.name()),
         quote(name));
  }
  rank_of(*this, id, Verify::yes);
  return id;
}

std::string Graph::name_of(VertexId id) const {
  const std::uint64_t rank = rank_of(*this, id, Verify::yes);
  return named() ? stored_name(*this, rank) : std::to_string(id);
}

}  // namespace pmgpu
