#pragma once

#include <optional>

#include <pmgpu/transfer.hpp>

#include "support/access/cufile.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {

/// A medium, and the path that a GPU is told to take to it.
struct Way {
  MediumKind medium;
  Path path;
};

std::vector<Way> all_ways();
std::string name_of_way(const testing::TestParamInfo<Way>& test);

/// An array "x" that ends inside a block. `p2p` goes through the stand-in for cuFile.
class WayTest : public testing::TestWithParam<Way> {
 protected:
  explicit WayTest(bool on_gpu = false);

  /// The page cache is read-only, so that way writes by staging.
  static Path write_path() {
    return GetParam().path == Path::page_cache ? Path::staged : GetParam().path;
  }
  static bool copies() { return GetParam().path == Path::staged || GetParam().path == Path::p2p; }
  [[nodiscard]] Bytes part_of_x(std::uint64_t first, std::uint64_t count) const {
    return {x_.data() + first, x_.data() + first + count};
  }
  /// Beyond repair.
  void damage_x_at(std::uint64_t offset) const { ruin(medium_, record_of(ns_.array("x")), offset); }

  std::optional<StandInCuFile> cufile_;
  TestMedium medium_{GetParam().medium};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(3_MiB + 77, 1);
};

/// Ranges of every kind: empty, tiny, long, overlapping, at both ends, and in no order.
std::vector<Range> random_ranges(std::uint64_t size, std::size_t count, std::uint64_t seed);
Bytes gather(const Bytes& bytes, const std::vector<Range>& ranges);

}  // namespace pmgpu::test

#define ON_ALL_WAYS(suite) \
  INSTANTIATE_TEST_SUITE_P(Ways, suite, testing::ValuesIn(all_ways()), name_of_way)
