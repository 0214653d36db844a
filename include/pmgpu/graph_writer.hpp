#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <pmgpu/context.hpp>
#include <pmgpu/graph.hpp>
#include <pmgpu/progress.hpp>

namespace pmgpu {

/// What becomes of a weighted edge that is given more than once.
enum class Repeats : std::uint8_t {
  keep,    ///< algorithms see the lightest, and export_graph writes them all
  add_up,  ///< as the entries of a sparse matrix do, in each direction by itself
};

struct GraphWriterOptions {
  bool directed = true;
  /// For edges being sorted; more of them spill to `temp_dir`. 0 is half of what is available.
  std::uint64_t host_memory = 0;
  /// Empty is the system's temporary folder, or /var/tmp if that is memory.
  std::filesystem::path temp_dir;
  Progress progress;
  Repeats repeats = Repeats::keep;
  /// Its host budget serves where `host_memory` is 0.
  std::optional<Context> context = std::nullopt;
};

/// Collects edges, in any order and any number, and stores them as a graph. Loops stay, and
/// duplicates without weights merge. An undirected edge that is given once from each end, with one
/// weight, is one edge. One thread at a time may use it.
class GraphWriter {
 public:
  explicit GraphWriter(const GraphWriterOptions& options = {});
  GraphWriter(GraphWriter&&) noexcept;
  GraphWriter& operator=(GraphWriter&&) noexcept;
  ~GraphWriter();

  /// Needed only for vertices that no edge names.
  void add_vertices(std::span<const VertexId> ids);
  /// Either every call has weights, which are finite, or none has.
  void add_edges(std::span<const VertexId> sources, std::span<const VertexId> targets,
                 std::span<const double> weights = {});

  /// The same for vertices that have names: 1 to 4096 bytes, without NUL or a line break. Once
  /// there is one, an integer id stands for the name that is its decimal form.
  void add_named_vertices(std::span<const std::string_view> names);
  void add_named_edges(std::span<const std::string_view> sources,
                       std::span<const std::string_view> targets,
                       std::span<const double> weights = {});

  /// Creates the graph in `transaction`, which the caller then commits. The writer is spent.
  void write(Transaction& transaction, std::string_view name);

 private:
  class State;
  [[nodiscard]] State& state() const;
  template <class Id>
  void add(std::span<const Id> sources, std::span<const Id> targets,
           std::span<const double> weights);

  std::unique_ptr<State> state_;
};

/// Each array may lie in the memory of the host or of one GPU, and no work is still filling it.
struct EdgeArrays {
  std::span<const VertexId> sources;
  std::span<const VertexId> targets;
  /// Empty, or a finite one for each edge.
  std::span<const double> weights;
  /// Needed only for vertices that no edge names.
  std::span<const VertexId> vertices;
};

struct CreateGraphOptions {
  bool directed = true;
  /// Where the edges are sorted. A GPU that has some of them comes before any other.
  RunOptions run;
  std::filesystem::path temp_dir;
  Progress progress;
};

/// Creates in `transaction` the graph that a GraphWriter would. A GPU sorts as many edges at a time
/// as its budget holds, and leaves all to the CPU if that is too small for the vertices.
Placement create_graph(Transaction& transaction, std::string_view name, const EdgeArrays& edges,
                       const CreateGraphOptions& options = {});

enum class GraphModel {
  kron,   ///< Kronecker, with the Graph500 parameters and shuffled ids
  urand,  ///< both ends of each edge uniform
  /// A square, or at an odd scale twice as wide as high, with ids row by row. It has no edge
  /// factor.
  grid,
};

struct GenerateOptions {
  GraphModel model = GraphModel::kron;
  unsigned scale = 0;         ///< 2^scale vertices; 1 to 31
  unsigned edge_factor = 16;  ///< edges drawn per vertex; 1 to 1024
  bool weighted = false;      ///< with integers from 1 to 255
  std::uint64_t seed = 1;
  /// Where the edges are drawn and sorted. The graph is the same everywhere.
  RunOptions run;
  std::filesystem::path temp_dir;
  Progress progress;
};

/// Creates an undirected graph in `transaction`.
Placement generate_graph(Transaction& transaction, std::string_view name,
                         const GenerateOptions& options);

}  // namespace pmgpu
