#include "graph/vertex_census.hpp"

#include <algorithm>
#include <numeric>
#include <string>

namespace pmgpu::detail {
namespace {

std::vector<Vertex> number_as_names(NameMap& map, std::span<const VertexId> ids) {
  NameList decimal;
  for (const VertexId id : ids) decimal.add(std::to_string(id));
  return map.numbers_of(decimal.views());
}

}  // namespace

std::vector<Vertex> VertexCensus::count(std::vector<Vertex> numbers, std::uint64_t known,
                                        unsigned ends) {
  degrees_.resize(known);
  for (const Vertex number : numbers) degrees_[number] += ends;
  return numbers;
}

std::vector<Vertex> VertexCensus::meet(std::span<const VertexId> ids, unsigned ends) {
  std::vector<Vertex> numbers = names_ ? number_as_names(*names_, ids) : ids_.numbers_of(ids);
  return count(std::move(numbers), names_ ? names_->names().size() : ids_.ids().size(), ends);
}

std::vector<Vertex> VertexCensus::meet(std::span<const std::string_view> names, unsigned ends) {
  if (!names_) {
    number_as_names(names_.emplace(), ids_.ids());  // in order, so each keeps its number
    ids_ = {};
  }
  std::vector<Vertex> numbers = names_->numbers_of(names);
  return count(std::move(numbers), names_->names().size(), ends);
}

std::vector<Vertex> VertexCensus::numbers_by_rank(Result& result) {
  std::vector<Vertex> numbers(degrees_.size());
  if (names_) {
    const NameList& met = names_->names();
    std::iota(numbers.begin(), numbers.end(), 0);
    std::sort(numbers.begin(), numbers.end(), [&](Vertex a, Vertex b) { return met[a] < met[b]; });
    result.names = {};
    for (const Vertex number : numbers) result.names.add(met[number]);
    names_.reset();
    return numbers;
  }
  std::vector<std::pair<VertexId, Vertex>> ranked(numbers.size());
  for (Vertex number = 0; number < ranked.size(); ++number) {
    ranked[number] = {ids_.ids()[number], number};
  }
  ids_ = {};
  std::sort(ranked.begin(), ranked.end());
  result.ids.resize(ranked.size());
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    std::tie(result.ids[rank], numbers[rank]) = ranked[rank];
  }
  return numbers;
}

VertexCensus::Result VertexCensus::settle() {
  Result result;
  const std::vector<Vertex> numbers = numbers_by_rank(result);
  std::vector<std::uint64_t> degrees(numbers.size());
  for (std::size_t rank = 0; rank < numbers.size(); ++rank) degrees[rank] = degrees_[numbers[rank]];
  degrees_ = std::vector<std::uint64_t>();

  result.order = order_by_degree(degrees);
  result.position_by_number.resize(numbers.size());
  for (std::size_t rank = 0; rank < numbers.size(); ++rank) {
    result.position_by_number[numbers[rank]] = result.order.positions[rank];
  }
  return result;
}

}  // namespace pmgpu::detail
