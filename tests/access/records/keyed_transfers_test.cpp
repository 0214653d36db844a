#include "access/records/keyed_transfers.hpp"

#include <deque>
#include <thread>

#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "store/keyed/open_keyed_store.hpp"
#include "support/access/host_transfers.hpp"
#include "support/access/ways.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

class KeyedTransferTest : public WayTest {
 protected:
  /// The values are there only once the GPU has done its work.
  void put_late(const KeyedValues& values) {
    const SharedGpu gpu = pretend_gpu({.path = write_path()});
    std::deque<Bytes> buffers;
    std::vector<std::string_view> keys;
    std::vector<RecordView> views;
    for (const auto& entry : values) {
      Bytes& buffer = buffers.emplace_back(entry.second.size());
      gpu->give([&] { std::ranges::copy(entry.second, buffer.begin()); });
      keys.emplace_back(entry.first);
      views.push_back(std::as_bytes(std::span(buffer)));
    }
    put_from(gpu, store_, keys, views, gpu->fence());
  }

  KeyedValues get(const std::vector<std::string>& names) {
    const SharedGpu gpu = pretend_gpu({.path = GetParam().path});
    KeyedValues found;
    const auto allocate = [&](std::size_t index, std::uint64_t bytes) {
      Bytes& buffer = found[names[index]] = Bytes(bytes);
      gpu->give([&] { std::ranges::fill(buffer, 0xEE); });
      return std::as_writable_bytes(std::span(buffer));
    };
    get_into(*gpu, store_, std::vector<std::string_view>(names.begin(), names.end()), allocate,
             [&] { return gpu->fence(); });
    return found;
  }

  KeyedStore store_ = KeyedStore::open_or_create(ns_, "kv", {.capacity = 20_MiB});
};
ON_ALL_WAYS(KeyedTransferTest);

TEST_P(KeyedTransferTest, ValuesOfAnyLengthGoInAndComeBack) {
  KeyedValues many{{"", {}}, {"long", random_bytes(2_MiB + 5, 0)}};
  for (std::uint64_t i = 0; i < 1500; ++i)
    many[std::to_string(i * i)] = random_bytes(i % 100 == 0 ? 70'001 : i % 300, i);
  KeyedValues few{{"few", random_bytes(77, 1)}, {"none", {}}};
  put_late(many);
  put_late(few);
  put_late({});
  many.merge(few);
  EXPECT_TRUE(values_of(KeyedStore(medium_.open(), "kv")) == many);
  std::vector<std::string> keys = store_.keys();
  keys.emplace_back("missing");
  EXPECT_TRUE(get(keys) == many);
  const auto object = store_of(ns_)->catalog()->object("kv");
  for (const auto& [member, array] : object->arrays) {
    if (!array.slab) {
      EXPECT_TRUE(has_exact_parity(
          Handles::wrap<Array>(std::make_shared<const StoredArray>(store_of(ns_), member, array))));
    }
  }
}

TEST_P(KeyedTransferTest, OthersCommitWhileValuesAreOnTheirWay) {
  const Bytes value(1_MiB);
  const std::array keys{std::string_view("a")};
  const auto commit_meanwhile = [&](std::span<const NewSegment> segments) {
    std::jthread([&] { put(store_, {{"b", value}}); }).join();
    segments[0].for_each_piece({0, segments[0].data_bytes}, [&](auto at, RecordView bytes, auto) {
      segments[0].data->write(at, bytes);
    });
  };
  Handles::state(store_)->put(keys, std::array{std::as_bytes(std::span(value))},
                              {.fill = commit_meanwhile});
  EXPECT_TRUE(values_of(store_) == (KeyedValues{{"a", value}, {"b", value}}));
}

TEST_P(KeyedTransferTest, ARefusalChangesNothingAndDamageIsNeverDelivered) {
  const KeyedValues values{{"a", random_bytes(1_MiB, 1)}};
  put_late(values);
  EXPECT_FAILS(no_space, "capacity", put_late({{"a", Bytes(1)}, {"b", Bytes(20_MiB)}}));
  EXPECT_FAILS(invalid_argument, "limit", put_late({{std::string(1025, 'k'), Bytes(1_MiB)}}));
  EXPECT_TRUE(get({"a", "b"}) == values);
  ruin(medium_, store_of(ns_)->catalog()->at({"kv", "0.data"}), 500'000);
  EXPECT_FAILS(damaged, "kv", get({"a"}));
}

}  // namespace
}  // namespace pmgpu::test
