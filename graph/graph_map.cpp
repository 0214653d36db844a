#include <pmgpu/graph_map.hpp>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu {

using namespace detail;

struct GraphMap::State : ChosenProcessor {
  State(Graph mapped, const RunOptions& options)
      : ChosenProcessor(choose_processor(options)), graph(std::move(mapped)) {}

  Graph graph;
  PathChoice path;
  std::vector<ReadMap> maps;
  GraphRef ref;
};

GraphMap::GraphMap(const Graph& graph, Lists lists, const RunOptions& options)
    : state_(std::make_unique<State>(graph, options)) {
  const Lists side = stored_side(graph, lists);
  const Vertex connected = connected_vertices(graph);
  std::vector<std::shared_ptr<const StoredArray>> arrays;
  for (const auto& name : {member::lists(side), member::offsets(side), member::degrees(side)}) {
    arrays.push_back(current_version(graph.group().array(name)));
  }
  require_well_formed(arrays[0]->record().bytes % kTileBytes == 0 &&
                          arrays[1]->record().bytes == (connected + 1ULL) * sizeof(std::uint64_t) &&
                          arrays[2]->record().bytes == connected * sizeof(std::uint32_t),
                      graph.group(), member::lists(side));

  Processor& processor = *state_->processor;
  const auto map_all = [&](Path path) {
    std::vector<ReadMap> maps;
    maps.reserve(arrays.size());
    for (const auto& array : arrays) {
      maps.emplace_back(processor, array, Extent{0, array->record().bytes}, path);
    }
    state_->maps = std::move(maps);
  };
  state_->path = choose_path(
      processor, {arrays[0]->name(), arrays[0]->medium(), Mode::read, Use::map}, map_all);

  GraphRef& ref = state_->ref;
  ref.lists_ = reinterpret_cast<const std::uint32_t*>(state_->maps[0].data());
  ref.offsets_ = reinterpret_cast<const std::uint64_t*>(state_->maps[1].data());
  ref.degrees_ = reinterpret_cast<const std::uint32_t*>(state_->maps[2].data());
  ref.list_bytes_ = arrays[0]->record().bytes;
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
const Placement& GraphMap::placement() const { return state().placement; }
const PathChoice& GraphMap::path() const { return state().path; }

std::vector<Position> GraphMap::positions() const {
  return read_positions(state().graph, state().processor->options().verify);
}

}  // namespace pmgpu
