#include <pmgpu/graph_map.hpp>

#include "access/windows/windows.hpp"
#include "base/error.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu {

using namespace detail;

struct GraphMap::State {
  ChosenProcessor chosen;
  Graph graph;
  std::unique_ptr<WindowReader> reader;
  GraphRef ref;
};

GraphMap::GraphMap(const Graph& graph, Lists lists, const RunOptions& options)
    : state_(std::make_unique<State>(State{choose_processor(options), graph})) {
  const Lists side = stored_side(graph, lists);
  const Vertex connected = connected_vertices(graph);
  std::vector<Array> arrays;
  for (const auto& name : {member::lists(side), member::offsets(side), member::degrees(side)}) {
    arrays.push_back(graph.group().array(name));
  }
  require_well_formed(arrays[0].bytes() % kTileBytes == 0 &&
                          arrays[1].bytes() == (connected + 1ULL) * sizeof(std::uint64_t) &&
                          arrays[2].bytes() == connected * sizeof(std::uint32_t),
                      graph.group(), member::lists(side));
  state_->reader = std::make_unique<WindowReader>(state_->chosen.processor, arrays, Hold::always);

  GraphRef& ref = state_->ref;
  ref.lists_ = reinterpret_cast<const std::uint32_t*>(state_->reader->mapped(0));
  ref.offsets_ = reinterpret_cast<const std::uint64_t*>(state_->reader->mapped(1));
  ref.degrees_ = reinterpret_cast<const std::uint32_t*>(state_->reader->mapped(2));
  ref.list_bytes_ = arrays[0].bytes();
  ref.vertices_ = static_cast<Position>(graph.vertices());
  ref.connected_ = connected;
  ref.weight_bytes_ = weight_bytes(graph, lists);
}

GraphMap::GraphMap(GraphMap&&) noexcept = default;
GraphMap& GraphMap::operator=(GraphMap&&) noexcept = default;
GraphMap::~GraphMap() = default;

const GraphMap::State& GraphMap::state() const {
  if (!state_) fail(Errc::invalid_argument, "this map has been moved from");
  return *state_;
}

GraphRef GraphMap::ref() const { return state().ref; }
const Placement& GraphMap::placement() const { return state().chosen.placement; }
const PathChoice& GraphMap::path() const { return state().reader->path(); }

std::vector<Position> GraphMap::positions() const {
  return read_positions(state().graph, state().chosen.processor->options().verify);
}

}  // namespace pmgpu
