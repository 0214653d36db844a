#include "base/persistent_map.hpp"

#include <map>
#include <random>

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

using Map = PersistentMap<std::uint64_t, int>;
using Model = std::map<std::uint64_t, int>;

void expect_same(const Map& map, const Model& model) {
  std::vector<Map::Entry> entries;
  for (const Map::Entry& entry : map) entries.push_back(entry);
  EXPECT_EQ(entries, std::vector<Map::Entry>(model.begin(), model.end()));
  EXPECT_EQ(map.size(), model.size());
  for (std::uint64_t key = 0; key < 300; ++key) {
    ASSERT_EQ(map.contains(key), model.contains(key));
    ASSERT_TRUE(!map.contains(key) || map.at(key) == model.at(key));
  }
}

TEST(PersistentMap, ChangesToACopyLeaveEveryEarlierOneAsItWas) {
  std::mt19937 random(1);
  Model first;
  for (int i = 0; i < 100; ++i) first[random() % 300] = i;
  std::vector<std::pair<Map, Model>> versions{{Map({first.begin(), first.end()}), first}};
  for (int round = 0; round < 200; ++round) {
    auto [map, model] = versions[random() % versions.size()];
    for (int change = 0; change < 20; ++change) {
      const std::uint64_t key = random() % 300;
      if (random() % 2 == 0) {
        map.erase(key);
        model.erase(key);
      } else {
        map.set(key, model[key] = round);
      }
    }
    versions.emplace_back(map, model);
  }
  for (const auto& [map, model] : versions) expect_same(map, model);
}

}  // namespace
}  // namespace pmgpu::test
