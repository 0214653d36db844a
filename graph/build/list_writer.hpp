#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <pmgpu/transaction.hpp>

#include "base/os/spool.hpp"
#include "graph/build/list_encoder.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

/// Takes one run of distinct arcs, each run above the last. `weights` is empty or as long.
using RunSink = std::function<void(std::span<const Arc> arcs, std::span<const double> weights)>;

template <class T>
void store_member(NewGroup& group, std::string_view name, std::span<const T> values) {
  group.create<T>(name, {values.size()}).write(0, values);
}

/// Into an array of as many bytes. The spool is spent.
void copy_spool(const Spool& spool, const NewArray& array);

/// Of the narrowest type that holds every weight exactly.
unsigned weight_bytes_for(std::span<const double> weights);

/// Encodes the lists of one side, on all threads, into scratch space: their size is known only
/// at the end.
class ListWriter {
 public:
  /// The first `owners` vertices have a list. With no bytes for them, weights are ignored.
  ListWriter(Vertex owners, Vertex vertices, unsigned weight_bytes, const Scratch& scratch);

  /// As a RunSink. A list may continue from one run into the next.
  void append(std::span<const Arc> arcs, std::span<const double> weights);
  [[nodiscard]] std::uint64_t arcs() const { return arcs_; }
  [[nodiscard]] unsigned weight_bytes() const { return weight_bytes_; }
  /// Encodes the lists so far anew, with more bytes for each weight.
  void widen(unsigned weight_bytes, const Scratch& scratch);

  void store(NewGroup& group, Lists side);

 private:
  void finish_offsets();
  void append_batch(std::span<const Arc> arcs, std::span<const double> weights);
  void encode(std::span<const Arc> arcs, std::span<const double> weights, std::optional<Arc> before,
              ListEncoder& encoder);

  Vertex vertices_;
  unsigned weight_bytes_;
  std::vector<std::uint64_t> offsets_;
  std::vector<std::uint32_t> degrees_;
  std::vector<ListEncoder> encoders_;
  Spool lists_;
  std::optional<Arc> last_arc_;
  std::uint64_t arcs_ = 0;
};

}  // namespace pmgpu::detail
