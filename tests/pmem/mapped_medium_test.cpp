#include <pthread.h>

#include <climits>

#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

TEST(MappedMedium, ManyMappingsLeaveTheProcessItsThreadKeys) {
  const TestMedium medium(MediumKind::memory);
  medium.create();
  const std::unique_ptr<Medium> raw = medium.raw();
  std::vector<std::shared_ptr<Mapping>> mappings(PTHREAD_KEYS_MAX);
  for (auto& mapping : mappings) mapping = raw->map({0, 1}, Mode::read);
  pthread_key_t key = 0;
  ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
  pthread_key_delete(key);
}

}  // namespace
}  // namespace pmgpu::test
