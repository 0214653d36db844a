#include "support/access/ways.hpp"

#include <random>

namespace pmgpu::test {

std::vector<Way> all_ways() {
  std::vector<Way> ways{{MediumKind::memory, Path::mapped},
                        {MediumKind::devdax, Path::mapped},
                        {MediumKind::file, Path::page_cache},
                        {MediumKind::file, Path::p2p}};
  for (const MediumKind medium : kAllMedia) ways.push_back({medium, Path::staged});
  return ways;
}

std::string name_of_way(const testing::TestParamInfo<Way>& test) {
  return label_of(test.param.medium, test.param.path);
}

WayTest::WayTest(bool on_gpu) {
  if (GetParam().path == Path::p2p) cufile_.emplace(on_gpu);
  put(ns_, "x", x_);
  drop_page_cache(medium_.path());
}

std::vector<Range> random_ranges(std::uint64_t size, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Range> ranges{{size - 1, 1}, {size, 0}, {0, size}, {size - 5000, 5000}};
  while (ranges.size() < count) {
    const std::uint64_t longest = std::array<std::uint64_t, 4>{2, 40, 600, 20'000}[random() % 4];
    const std::uint64_t first = random() % size;
    ranges.push_back({first, std::min(random() % longest, size - first)});
  }
  return ranges;
}

Bytes gather(const Bytes& bytes, const std::vector<Range>& ranges) {
  Bytes all;
  for (const auto [first, count] : ranges)
    all.insert(all.end(), bytes.data() + first, bytes.data() + first + count);
  return all;
}

}  // namespace pmgpu::test
