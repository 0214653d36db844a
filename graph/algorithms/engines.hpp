#pragma once

// An engine runs one algorithm on one processor, among the connected vertices and by position.
// Its values lie in the processor's memory.

#include <cstdint>
#include <memory>

#include <pmgpu/bfs.hpp>
#include <pmgpu/components.hpp>
#include <pmgpu/sssp.hpp>

#include "access/processor/processor.hpp"
#include "graph/arc.hpp"

namespace pmgpu::detail {

class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual const PathChoice& path() const = 0;
};

class BfsEngine : public Engine {
 public:
  virtual BfsSummary run(Vertex source) = 0;
  [[nodiscard]] virtual const std::uint32_t* depths() const = 0;
};

class SsspEngine : public Engine {
 public:
  virtual SsspSummary run(Vertex source) = 0;
  /// The bits of each double, and those of a NaN for what was not reached.
  [[nodiscard]] virtual const std::uint64_t* distances() const = 0;
};

class ComponentsEngine : public Engine {
 public:
  virtual ComponentsSummary run() = 0;
  /// The first vertex of each one's component.
  [[nodiscard]] virtual const Vertex* roots() const = 0;
};

/// A part of PageRank's total score, which is kWholeMass.
using Mass = std::uint64_t;
inline constexpr Mass kWholeMass = Mass{1} << 62U;

PMGPU_HOST_DEVICE inline Mass scaled(Mass mass, double factor) {
  return static_cast<Mass>(static_cast<double>(mass) * factor);
}

PMGPU_HOST_DEVICE inline double fraction_of(Mass mass) {
  return static_cast<double>(mass) / static_cast<double>(kWholeMass);
}

class RankEngine : public Engine {
 public:
  struct Iterated {
    Mass change = 0;
    Mass dangling = 0;  ///< held by the vertices that have no out-arc
  };

  /// Both return the dangling mass.
  virtual Mass start_evenly(Mass score) = 0;
  virtual Mass start_from_scores() = 0;
  /// Each vertex gets `base`, and the damped shares of its in-neighbours.
  virtual Iterated iterate(Mass base, double damping) = 0;
  [[nodiscard]] virtual Mass* scores() const = 0;
  [[nodiscard]] virtual std::uint64_t bytes_read() const = 0;
};

struct ResultStep;
struct Tally;

/// How one kind of processor makes each engine, and orders their results.
struct EngineMakers {
  using Maker = std::unique_ptr<Engine> (*)(const Graph&, const std::shared_ptr<Processor>&);
  using ScanRanks = Tally (*)(const std::shared_ptr<Processor>&, Vertex count, const ResultStep&);
  Maker bfs;
  Maker sssp;
  Maker pagerank;
  Maker components;
  ScanRanks scan_ranks;
};

EngineMakers cpu_engines();
/// For a GpuProcessor.
EngineMakers gpu_engines();

}  // namespace pmgpu::detail
