#pragma once

#include "support/store/media.hpp"
#include "support/table/tables.hpp"

namespace pmgpu::test {

/// The CPU's scan, the GPU's scan on host threads, and the same on a GPU.
enum class Scan : std::uint8_t { cpu, lanes, gpu };

class ScanTest : public testing::TestWithParam<Scan> {
 protected:
  void SetUp() override {
    if (GetParam() == Scan::gpu) require_gpu();
  }

  template <class Stored>
  QueryResult result(const Stored& stored, const QueryText& text) {
    if (GetParam() == Scan::lanes) return query_by_lanes(stored, text, access_);
    return Query(stored, text,
                 {.on = GetParam() == Scan::gpu ? On::gpu : On::cpu, .access = access_})
        .run();
  }
  Lines ask(const QueryText& text) { return lines_of(result(Table(ns_, "t"), text).rows); }
  /// The one row of a query without groups.
  std::string answer(const std::string& select, const std::string& where = "") {
    return ask({select, where}).at(0);
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  AccessOptions access_;
  std::mt19937_64 random_{3};
};

inline std::string name_of_scan(const testing::TestParamInfo<Scan>& test) {
  return std::array{"Cpu", "Lanes", "Gpu"}[static_cast<std::size_t>(test.param)];
}

}  // namespace pmgpu::test

#define ON_ALL_SCANS(suite)                                                                  \
  INSTANTIATE_TEST_SUITE_P(Scans, suite, testing::Values(Scan::cpu, Scan::lanes, Scan::gpu), \
                           name_of_scan)
