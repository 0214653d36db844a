#pragma once

// GraphChecks for either processor. A step's cost counts what it found wrong.

#include <algorithm>
#include <numeric>
#include <vector>

#include <pmgpu/bfs.hpp>

#include "access/processor/arena.hpp"
#include "bench/kernels/graph_checks.hpp"
#include "graph/traverse/operators.hpp"

namespace pmgpu::bench {

inline constexpr std::uint32_t kNoLength = Bfs::kUnreached;

/// Lengths are the shortest if no edge shortens one, and some edge explains each but the source's.
struct CheckEdges : detail::OnAll {
  detail::EdgeModel model;
  const std::uint32_t* lengths;
  const detail::Vertex* positions;
  detail::Bitmap explained;

  PMGPU_HOST_DEVICE detail::StepResult operator()(std::uint32_t index) const {
    const detail::Arc edge = model.edge(index);
    const detail::Vertex from = detail::source_of(edge);
    const detail::Vertex to = detail::target_of(edge);
    const detail::Vertex near = lengths[from] < lengths[to] ? from : to;
    const detail::Vertex far = from ^ to ^ near;
    if (lengths[near] == lengths[far]) return {};
    const unsigned weight =
        positions == nullptr ? 1 : model.weight(detail::make_arc(positions[from], positions[to]));
    if (lengths[far] == kNoLength || lengths[far] - lengths[near] > weight) return {.cost = 1};
    if (lengths[far] - lengths[near] == weight) static_cast<void>(explained.claim(far));
    return {};
  }
};

struct CheckVertices : detail::OnAll {
  const std::uint32_t* lengths;
  detail::Bitmap explained;

  PMGPU_HOST_DEVICE detail::StepResult operator()(detail::Vertex v) const {
    return {.cost = lengths[v] == kNoLength || explained.test(v) ? 0U : 1U};
  }
};

struct SpreadLabels : detail::OnAll {
  detail::EdgeModel model;
  detail::Vertex* labels;

  PMGPU_HOST_DEVICE detail::StepResult operator()(std::uint32_t index) const {
    const detail::Arc edge = model.edge(index);
    detail::Vertex& from = labels[detail::source_of(edge)];
    detail::Vertex& to = labels[detail::target_of(edge)];
    const bool fell = detail::relaxed::lower(from, detail::relaxed::peek(to)) ||
                      detail::relaxed::lower(to, detail::relaxed::peek(from));
    return {.cost = fell ? 1U : 0U};
  }
};

template <class Operators>
class GraphChecksOn final : public GraphChecks {
 public:
  GraphChecksOn(const detail::EdgeModel& model, const std::shared_ptr<detail::Processor>& processor)
      : model_(model), processor_(processor), operators_(processor) {
    if (model.edges() >= detail::kNoVertex) {
      throw Error(Errc::invalid_argument, "answers can be checked against fewer than 2^32 edges");
    }
    arena_.plan(values_, model.vertices());
    arena_.plan(positions_, model.vertices());
    arena_.plan(explained_.words, bitmap_words());
    arena_.allocate(*processor_, "checking the answers");
  }

  bool are_shortest(std::span<const std::uint32_t> lengths, VertexId source,
                    std::span<const detail::Vertex> positions) override {
    if (lengths.size() != model_.vertices() || lengths[source] != 0) return false;
    processor_->upload(values_, std::as_bytes(lengths));
    if (!positions.empty()) processor_->upload(positions_, std::as_bytes(positions));
    processor_->fill(explained_.words, 0, bitmap_words() * sizeof(std::uint32_t));
    const CheckEdges edges{
        {}, model_, values_, positions.empty() ? nullptr : positions_, explained_};
    return count(model_.edges(), edges) == 0 &&
           count(model_.vertices(), CheckVertices{{}, values_, explained_}) == 1;
  }

  bool are_components(std::span<const VertexId> labels) override {
    std::vector<detail::Vertex> own(model_.vertices());
    std::iota(own.begin(), own.end(), 0);
    processor_->upload(values_, std::as_bytes(std::span(own)));
    while (count(model_.edges(), SpreadLabels{{}, model_, values_}) > 0) {
    }
    return std::ranges::equal(labels, detail::fetch_all(*processor_, values_, own.size()));
  }

 private:
  [[nodiscard]] std::uint64_t bitmap_words() const {
    return detail::ceil_div(model_.vertices(), detail::kWordBits);
  }
  template <class Step>
  std::uint64_t count(std::uint64_t items, const Step& step) const {
    return operators_.scan(static_cast<std::uint32_t>(items), step).cost;
  }

  detail::EdgeModel model_;
  std::shared_ptr<detail::Processor> processor_;
  Operators operators_;
  detail::Arena arena_;
  std::uint32_t* values_ = nullptr;
  detail::Vertex* positions_ = nullptr;
  detail::Bitmap explained_;
};

}  // namespace pmgpu::bench
