#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "access/maps/array_map.hpp"
#include "access/transfer/array_reader.hpp"

namespace pmgpu::detail {

/// Parts of one array that are needed at the same time, such as some columns of a block of rows.
struct PartSet {
  std::size_t array = 0;
  std::vector<Extent> parts;
};

/// Brings a list of part sets to a processor, window by window, and touches nothing else of their
/// arrays. Where the medium can be mapped the parts stay on it; otherwise they are copied, in fixed
/// memory. One thread at a time uses it.
class PartReader {
 public:
  /// Fills in set number `index`. Those of one array come together.
  using Describe = std::function<void(std::uint64_t index, PartSet& set)>;
  /// `addresses` has one for each part of `count` sets from `first` on; that of an empty part means
  /// nothing. They last until the work that this gives the processor is done.
  using UseWindow = std::function<void(std::uint64_t first, std::uint64_t count,
                                       std::span<const std::byte* const> addresses)>;

  enum class Hold : bool {
    as_needed,
    all,  ///< the addresses last as long as the reader, or it is over budget
  };

  /// `arrays` is not empty, and lies in one namespace.
  PartReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
             std::uint64_t sets, Describe describe, Hold hold = Hold::as_needed);

  [[nodiscard]] const PathChoice& path() const { return path_; }
  [[nodiscard]] bool copies() const { return buffer_bytes_ > 0; }
  [[nodiscard]] std::uint64_t copied_bytes() const { return copied_bytes_; }

  void for_each_window(std::uint64_t most_sets, const UseWindow& use);

 private:
  struct Needs {
    std::vector<std::vector<Extent>> runs;  ///< of each array
    std::uint64_t bytes = 0;
    std::uint64_t largest_set = 0;
  };
  struct Placed {
    Extent run;
    const std::byte* address;
  };
  static const std::byte* address_in(const std::vector<Placed>& places, Extent part);

  [[nodiscard]] Needs find_needs() const;
  void map_all(const Needs& needs, Path path);
  void prepare_buffers(const Needs& needs, Path path);
  void use_mapped(std::uint64_t most_sets, const UseWindow& use) const;
  std::unique_ptr<Workers::Job> fill(std::size_t array, const std::vector<Extent>& parts,
                                     std::uint64_t place, Fence free,
                                     std::vector<const std::byte*>& addresses);

  std::shared_ptr<Processor> processor_;
  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  std::uint64_t sets_;
  Describe describe_;
  PathChoice path_;

  std::vector<ReadMap> maps_;
  std::vector<std::vector<Placed>> mapped_;  // for each array

  std::vector<ArrayReader> readers_;  // for p2p, whose buffers are in GPU memory alone
  PinnedMemory buffers_;
  std::uint64_t buffer_bytes_ = 0;
  std::uint64_t copied_bytes_ = 0;
};

}  // namespace pmgpu::detail
