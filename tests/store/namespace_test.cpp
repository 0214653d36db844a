#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

static_assert(kDtypeOf<bool> == Dtype::boolean && kDtypeOf<std::int8_t> == Dtype::int8 &&
              kDtypeOf<std::uint16_t> == Dtype::uint16 && kDtypeOf<const int> == Dtype::int32 &&
              kDtypeOf<long long> == Dtype::int64 && kDtypeOf<std::uint64_t> == Dtype::uint64 &&
              kDtypeOf<__half> == Dtype::float16 && kDtypeOf<double> == Dtype::float64);

class NamespaceTest : public MediumTest {};
ON_ALL_MEDIA(NamespaceTest);

TEST_P(NamespaceTest, ReportsItsMedium) {
  const NamespaceInfo info = medium_.create().info();
  EXPECT_EQ(info.medium, GetParam());
  EXPECT_EQ(info.format_version, 2U);
  EXPECT_EQ(info.durability == Durability::none, GetParam() == MediumKind::memory);
  EXPECT_EQ(info.durability == Durability::sync, is_on_disk(GetParam()));
  EXPECT_EQ(medium_.open().info().uuid, info.uuid);
}

TEST_P(NamespaceTest, WhatATemporaryHandleGivesOutlivesIt) {
  static_assert(!std::is_reference_v<decltype(std::declval<Group>().attributes())>);
  const Attributes attributes{{"unit", "metres above the mean level of the sea"}};
  Namespace ns = medium_.create();
  Transaction transaction = ns.begin();
  transaction.create<float>("x", {2, 3}, attributes);
  transaction.commit();
  Attributes seen;
  for (const auto& [key, value] : ns.array("x").attributes()) seen[key] = value;
  EXPECT_EQ(seen, attributes);
  const auto& shape = ns.array("x").shape();
  EXPECT_EQ(shape, (Shape{2, 3}));
}

TEST_P(NamespaceTest, KeepsTypeShapeAttributesAndData) {
  std::vector<float> values(6000);
  std::iota(values.begin(), values.end(), 0.5F);
  const Attributes attributes{{"unit", "µm"}, {"empty", ""}};
  {
    Namespace ns = medium_.create();
    Transaction tx = ns.begin();
    tx.create<float>("a/é", {2, 3000}, attributes).write<float>(0, values);
    tx.create(std::string(1024, 'n'), Dtype::bfloat16, {});
    tx.create<double>("none", {5, 0});
    tx.commit();
  }
  const Namespace ns = medium_.open();
  const Array array = ns.array("a/é");
  EXPECT_EQ(array.dtype(), Dtype::float32);
  EXPECT_EQ(array.shape(), (Shape{2, 3000}));
  EXPECT_EQ(array.attributes(), attributes);
  EXPECT_EQ(array.to_vector<float>(), values);
  EXPECT_EQ(ns.array(std::string(1024, 'n')).bytes(), 2U);
  EXPECT_TRUE(ns.array("none").to_vector<double>().empty());
  EXPECT_TRUE(ns.check().ok());
}

TEST_P(NamespaceTest, RandomWritesReadsAndChangesMatchAModel) {
  std::mt19937_64 random(1);
  std::map<std::string, Bytes> model;
  std::optional<Namespace> ns = medium_.create();
  for (int round = 0; round < 40; ++round) {
    auto next = model;
    {
      Transaction tx = ns->begin();
      for (int change = 0; change < 3; ++change) {
        const std::string name(1, static_cast<char>('a' + (random() % 6)));
        if (next.erase(name) > 0) tx.remove(name);
        if (random() % 4 == 0) continue;
        Bytes& bytes = next[name] = Bytes(1 + (random() % (round % 10 == 0 ? 2'500'000 : 20'000)));
        const NewArray array = tx.create<std::uint8_t>("draft", {bytes.size()});
        for (auto writes = random() % 4; writes > 0; --writes) {
          const std::size_t first = random() % bytes.size();
          const Bytes part = random_bytes(random() % (bytes.size() - first + 1), random());
          std::copy(part.begin(), part.end(), &bytes[first]);
          array.write<std::uint8_t>(first, part);
        }
        tx.rename("draft", name);
      }
      if (random() % 5 != 0) {
        tx.commit();
        model = next;
      }
    }
    if (random() % 4 == 0) {
      ns.reset();
      ns = medium_.open(Mode::write);
    }
    ASSERT_EQ(ns->list().size(), model.size());
    for (const auto& [name, bytes] : model) {
      ASSERT_EQ(get(*ns, name), bytes);
      const std::size_t first = random() % bytes.size();
      Bytes part(random() % (bytes.size() - first + 1));
      ns->array(name).read<std::uint8_t>(first, part);
      ASSERT_TRUE(std::equal(part.begin(), part.end(), &bytes[first]));
    }
  }
  EXPECT_TRUE(ns->check().ok());
}

TEST_P(NamespaceTest, AGroupAppearsAndGoesAsOne) {
  Namespace ns = medium_.create();
  Transaction tx = ns.begin();
  NewGroup made = tx.create_group("model", "weights", 3, {{"step", "7"}});
  made.create<int>("w", {2}).write<int>(0, std::vector{4, 5});
  made.create<float>("b", {1});
  EXPECT_FAILS(already_exists, "'model/w'", made.create<int>("w", {1}));
  EXPECT_FALSE(ns.contains("model"));
  tx.commit();
  EXPECT_FAILS(invalid_argument, "has ended", made.create<int>("late", {1}));

  const Group group = medium_.open().group("model");
  EXPECT_EQ(group.kind(), "weights");
  EXPECT_EQ(group.layout_version(), 3U);
  EXPECT_EQ(group.attributes().at("step"), "7");
  EXPECT_EQ(group.members(), (std::vector<std::string>{"b", "w"}));
  EXPECT_FAILS(not_found, "'z' not found in group 'model'", group.array("z"));
  EXPECT_FAILS(wrong_type, "is a weights, not an array", ns.array("model"));
  erase(ns, "model");
  EXPECT_TRUE(ns.list().empty());
  EXPECT_EQ(group.array("w").to_vector<int>(), (std::vector{4, 5}));
}

TEST_P(NamespaceTest, ChecksTheElementTypeAndRange) {
  struct Pair {
    std::uint32_t key;
    float value;
  };
  Namespace ns = medium_.create();
  Transaction tx = ns.begin();
  const NewArray floats = tx.create<float>("floats", {4});
  EXPECT_FAILS(wrong_type, "holds float32, not int32", floats.write<int>(0, std::vector{1}));
  EXPECT_FAILS(invalid_argument, "out of range", floats.write<float>(4, std::vector{1.F}));
  tx.create<std::uint8_t>("pairs", {16}).write<Pair>(1, std::vector{Pair{7, 2.5F}});
  tx.create<std::uint8_t>("odd", {15});
  tx.commit();

  EXPECT_FAILS(wrong_type, "'floats' holds float32, not float64",
               ns.array("floats").to_vector<double>());
  EXPECT_FAILS(wrong_type, "needs a uint8 array", ns.array("floats").to_vector<Pair>());
  EXPECT_FAILS(wrong_type, "multiple", ns.array("odd").to_vector<Pair>());
  EXPECT_EQ(ns.array("pairs").to_vector<Pair>().at(1).value, 2.5F);
  EXPECT_EQ(ns.array("floats").to_vector<std::byte>().size(), 16U);
  float one = 0;
  EXPECT_FAILS(invalid_argument, "out of range",
               ns.array("floats").read(1ULL << 62U, std::span(&one, 1)));
}

TEST_P(NamespaceTest, RefusesMisuseAndStaysUsable) {
  Namespace ns = medium_.create();
  put(ns, "x", {1, 2, 3});
  EXPECT_FAILS(not_found, "which holds 'x'", ns.array("y"));
  EXPECT_FAILS(wrong_type, "plain array", ns.group("x"));
  EXPECT_FAILS(read_only, "open for reading", medium_.open().begin());

  Transaction tx = ns.begin();
  EXPECT_FAILS(busy, "open transaction", ns.begin());
  EXPECT_FAILS(already_exists, "'x' already exists", tx.create<int>("x", {1}));
  EXPECT_FAILS(not_found, "'y'", tx.remove("y"));
  EXPECT_FAILS(not_found, "'y'", tx.rename("y", "z"));
  for (const std::string& name :
       {std::string(), std::string(1025, 'n'), std::string("\xff"), std::string("a\0b", 3)}) {
    EXPECT_FAILS(invalid_argument, "not a valid name", tx.create<int>(name, {1}));
  }
  EXPECT_FAILS(invalid_argument, "limit", tx.create<int>("y", {1ULL << 40U, 1ULL << 40U}));
  EXPECT_FAILS(invalid_argument, "limit", tx.create<int>("y", Shape(33, 1)));
  EXPECT_FAILS(invalid_argument, "limit",
               tx.create<int>("y", {1}, {{"k", std::string(2_MiB, 'v')}}));
  EXPECT_FAILS(invalid_argument, "no valid type", tx.create("y", Dtype{}, {1}));
  EXPECT_FAILS(no_space, "no space left", tx.create<int>("y", {1ULL << 50U}));
  const NewArray y = tx.create<int>("y", {1});
  EXPECT_FAILS(already_exists, "'x'", tx.rename("y", "x"));
  tx.commit();
  EXPECT_FAILS(invalid_argument, "has ended", tx.commit());
  EXPECT_FAILS(invalid_argument, "no longer", y.write<int>(0, std::vector{1}));
  EXPECT_EQ(ns.list().size(), 2U);
  EXPECT_EQ(get(ns, "x"), (Bytes{1, 2, 3}));
}

TEST_P(NamespaceTest, FormattingAgainTakesForceAndAClosedNamespace) {
  {
    Namespace ns = medium_.create();
    put(ns, "x", {1});
    EXPECT_FAILS(busy, "another writer", medium_.create());
  }
  EXPECT_FAILS(already_exists, "already holds a namespace", medium_.create({}));
  EXPECT_FAILS(no_space, "", medium_.create({.size = 1ULL << 55U, .force = true}));
  {
    const Namespace reader = medium_.open();
    EXPECT_FAILS(busy, "open for reading", medium_.create());
    EXPECT_EQ(get(reader, "x"), Bytes{1});
  }
  EXPECT_TRUE(medium_.create().list().empty());
}

TEST_P(NamespaceTest, NewAttributesFollowTheirArrayThroughATransaction) {
  Namespace ns = medium_.create();
  for (const char* name : {"kept", "replaced"}) put(ns, name, {1, 2});
  const std::uint64_t place = record_of(ns.array("kept")).data_offset;
  const Attributes unit{{"unit", "m"}};

  Transaction tx = ns.begin();
  tx.create<float>("new", {1}, {{"old", ""}});
  tx.create_group("group", "mine", 1);
  for (const char* name : {"kept", "replaced", "new"}) tx.set_attributes(name, unit);
  tx.rename("kept", "moved");
  tx.remove("replaced");
  tx.create<float>("replaced", {1});
  EXPECT_FAILS(not_found, "'kept'", tx.set_attributes("kept", unit));
  EXPECT_FAILS(wrong_type, "not an array", tx.set_attributes("group", unit));
  EXPECT_FAILS(invalid_argument, "not UTF-8", tx.set_attributes("new", {{"a", "\xff"}}));
  tx.commit();

  const Namespace reader = medium_.open();
  EXPECT_EQ(reader.array("moved").attributes(), unit);
  EXPECT_EQ(reader.array("new").attributes(), unit);
  EXPECT_TRUE(reader.array("replaced").attributes().empty());
  EXPECT_EQ(record_of(reader.array("moved")).data_offset, place);
}

TEST(NamespacePaths, WhatIsNoNamespaceIsNamedAndLeftAlone) {
  const TempFolder folder;
  const std::string text = folder.write("notes.txt", "my only copy\n");
  EXPECT_FAILS(not_a_namespace, "is not a pmgpu namespace", Namespace::open(text));
  EXPECT_FAILS(not_a_namespace, "is not a pmgpu namespace", Namespace::open_or_create(text));
  EXPECT_FAILS(already_exists, "holds other data", Namespace::create(text));
  EXPECT_EQ(read_file(text), "my only copy\n");

  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_FAILS(not_a_namespace, "a pipe", Namespace::open(folder / "pipe"));
  EXPECT_FAILS(not_a_namespace, "a folder", Namespace::open(folder.path()));
  EXPECT_FAILS(not_a_namespace, "no file, DAX device or block device",
               Namespace::open("/dev/null"));
  EXPECT_FAILS(not_a_namespace, "it is empty", Namespace::open(folder.write("empty", "")));
  EXPECT_TRUE(Namespace::open_or_create(folder / "empty").list().empty());
  EXPECT_FAILS(not_found, "No such file", Namespace::open(folder / "missing"));
  EXPECT_FAILS(not_found, "no device", Namespace::create("/dev/dax999.9"));
  EXPECT_FAILS(no_space, "no space left",
               Namespace::create(folder / "huge", {.size = 1ULL << 55U}));
  EXPECT_FALSE(fs::exists(folder / "huge"));
}

}  // namespace
}  // namespace pmgpu::test
