// The files in tests/fixtures hold what a release stored. They are never made anew.

#include <zstd.h>

#include <cmath>

#include <pmgpu/bfs.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/query.hpp>
#include <pmgpu/sssp.hpp>

#include "support/access/host_kernels.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

/// No standard library has a say in them.
Bytes counted_bytes(std::size_t count, unsigned first) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::uint8_t>((first + i) % 251);
  return bytes;
}

const std::vector<Column> kStoredColumns{
    {"flag", ColumnType::boolean},      {"int", ColumnType::int64},
    {"uint", ColumnType::uint64},       {"real", ColumnType::float64},
    {"price", ColumnType::decimal, 2},  {"day", ColumnType::date},
    {"time", ColumnType::timestamp, 3}, {"text", ColumnType::string}};
constexpr std::uint64_t kStoredRows = 17'000;
constexpr std::uint64_t kStoredVertices = 1000;

class ReleasedFormatTest : public testing::Test {
 protected:
  static fs::path fixture(const std::string& name) {
    const char* const folder = std::getenv("PMGPU_TEST_FIXTURES");
    return fs::path(folder != nullptr ? folder : PMGPU_FIXTURES) / (name + ".pm.zst");
  }

  std::string unpack(const std::string& name) {
    const std::string packed = read_file(fixture(name));
    std::string bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
    EXPECT_EQ(ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()),
              bytes.size());
    return folder_.write(name, bytes);
  }

  static void expect_arrays(const Namespace& ns) {
    for (int number = 1; number <= 13; ++number) {
      const auto dtype = static_cast<Dtype>(number);
      const Array array = ns.array(to_string(dtype));
      EXPECT_EQ(array.dtype(), dtype);
      EXPECT_EQ(array.shape(), (Shape{2, 3}));
      Bytes bytes(array.bytes());
      array.read(0, std::as_writable_bytes(std::span(bytes)));
      EXPECT_EQ(bytes, dtype == Dtype::boolean ? Bytes(6, 1) : counted_bytes(bytes.size(), number));
    }
    EXPECT_EQ(ns.array("größe/scalar").to_vector<double>(), std::vector{2.5});
    EXPECT_EQ(ns.array("größe/scalar").attributes(), (Attributes{{"unit", "µm"}}));
    EXPECT_EQ(ns.array("empty").shape(), (Shape{0, 4}));
    EXPECT_TRUE(get(ns, "long") == counted_bytes(4_MiB + 5, 0));
    EXPECT_FALSE(ns.array("unsealed").sealed());
    EXPECT_TRUE(get(ns, "unsealed") == counted_bytes(10'000, 1));
    const Group group = ns.group("own");
    EXPECT_EQ(std::tuple(group.kind(), group.layout_version()), std::tuple("a kind", 7U));
    EXPECT_EQ(group.array("member").to_vector<int>(), std::vector{-1});
  }

  static void expect_graphs(const Namespace& ns) {
    const Graph routes(ns, "routes");
    EXPECT_EQ(routes.names(), (std::vector<std::string>{"ATL", "BOS", "SEA", "ZRH"}));
    Sssp sssp(routes, {.on = On::cpu});
    sssp.run(routes.find("ATL"));
    EXPECT_EQ(sssp.distances(), (std::vector{0.0, 1.5, 3.75, HUGE_VAL}));

    const Graph wheel(ns, "wheel");
    Bfs bfs(wheel, {.on = On::cpu});
    Sssp around(wheel, {.on = On::cpu});
    EXPECT_EQ(bfs.run(3).max_depth, 2U);
    around.run(0);
    const std::vector<double> distances = around.distances();
    const std::vector<VertexId> ids = wheel.ids();
    ASSERT_EQ(ids.size(), kStoredVertices);
    for (std::uint64_t i = 1; i < kStoredVertices; ++i) {
      EXPECT_EQ(ids[i], 3 * i);
      EXPECT_EQ(distances[i], std::min<std::uint64_t>(i, 200));
    }
  }

  static void expect_table(const Namespace& ns) {
    const Table table(ns, "table");
    EXPECT_EQ(table.columns(), kStoredColumns);
    ASSERT_EQ(table.rows(), kStoredRows + 3);
    const auto row_at = [&](std::uint64_t row) {
      std::string text;
      for (const Column& column : kStoredColumns) {
        text += format_value(table.read(column.name, row, 1).at(0)) + '|';
      }
      return text;
    };
    EXPECT_EQ(row_at(0),
              "false||18446744073709551615|0.1|-0.05|1969-12-27|1969-12-31 23:59:59.995|a|");
    EXPECT_EQ(
        row_at(16'999),
        "true|16994|18446744073709534616|4249.75|169.94|2016-07-12|1970-01-01 00:00:16.994|ü|");
    EXPECT_EQ(row_at(kStoredRows + 1), row_at(1));
    EXPECT_EQ(Query(table, {.select = "count(\"int\"), sum(price)", .where = "text = 'a'"},
                    {.on = On::cpu})
                  .run()
                  .rows,
              (std::vector<std::vector<Value>>{{std::int64_t{8500}, Decimal{72'198'992, 2}}}));
  }

  static void expect_everything(const Namespace& ns) {
    expect_arrays(ns);
    expect_graphs(ns);
    expect_table(ns);
    const CheckReport report = ns.check();
    EXPECT_TRUE(report.problems.empty());
    EXPECT_EQ(report.unverified, std::vector<std::string>{"unsealed"});
  }

  /// Both kinds of checkpoint go on from where they were.
  static void expect_resumes(Namespace& ns) {
    Bytes state(3 * kChunkBytes);
    HostCheckpoint checkpoint(pretend_gpu(), ns, "solver");
    checkpoint.add("state", state);
    EXPECT_EQ(checkpoint.restore(), 2U);
    EXPECT_TRUE(state == counted_bytes(state.size(), 2));
    state[0] ^= 1U;
    EXPECT_EQ(checkpoint.save(3), state.size()) << "all of it gets parity";

    PageRank pagerank(Graph(ns, "routes"), {.on = On::cpu});
    EXPECT_EQ(pagerank.run({.iterations = 9}, ns, "ranking").resumed_from, 4U);
    const std::vector<double> resumed = pagerank.scores();
    pagerank.run({.iterations = 9});
    EXPECT_EQ(resumed, pagerank.scores());
  }

  TempFolder folder_;
};

TEST_F(ReleasedFormatTest, Format1OpensWholeAndTakesCommits) {
  const std::string path = unpack("format1");
  const std::string before = read_file(path);
  expect_everything(Namespace::open(path));
  EXPECT_EQ(Namespace::open(path).info().format_version, 1U);
  EXPECT_TRUE(read_file(path) == before);

  const Namespace reader = Namespace::open(path);
  Namespace ns = Namespace::open(path, Mode::write);
  EXPECT_EQ(ns.info().format_version, 2U);
  expect_resumes(ns);
  put(ns, "later", {1});
  expect_everything(ns);
  expect_everything(Namespace::open(path));

  for (const ObjectInfo& object : ns.list()) erase(ns, object.name);
  for (int i = 0; i < 30; ++i) put(ns, std::to_string(i), Bytes(30'000, 1));
  expect_everything(reader);
}

TEST_F(ReleasedFormatTest, ARepairGivesParityToFormat1) {
  Namespace ns = Namespace::open(unpack("format1"), Mode::write);
  EXPECT_FALSE(has_exact_parity(ns.array("long")));
  EXPECT_TRUE(ns.check({.repair = true}).ok());
  for (const Array& array :
       {ns.array("long"), ns.array("größe/scalar"), ns.array("unsealed"),
        ns.group("wheel").array("out.lists"), ns.group("solver").array("state")})
    EXPECT_TRUE(has_exact_parity(array));
  invert(store_of(ns)->medium_at(0), {record_of(ns.array("long")).data_offset + 5, 256_KiB});
  expect_graphs(ns);
  expect_table(ns);
  EXPECT_TRUE(get(ns, "long") == counted_bytes(4_MiB + 5, 0));
  EXPECT_TRUE(ns.check().ok());
}

TEST_F(ReleasedFormatTest, Format2OpensWholeAndTakesCommits) {
  const std::string path = unpack("format2");
  expect_everything(Namespace::open(path));
  Namespace ns = Namespace::open(path, Mode::write);
  for (unsigned i = 0; i < 200; ++i) {
    const std::string name = "small/" + std::to_string(i);
    ASSERT_EQ(ns.contains(name), i % 10 == 0);
    EXPECT_TRUE(i % 10 != 0 || get(ns, name) == counted_bytes(3, i));
  }
  expect_resumes(ns);
  expect_everything(ns);
}

TEST_F(ReleasedFormatTest, ABackupWithSnapshotsOpensWholeAndIsRestored) {
  Namespace ns = Namespace::open(unpack("format2-snapshots"), Mode::write);
  Contents first{{"grown", counted_bytes(9000, 0)}, {"changed", counted_bytes(20'000, 1)}};
  for (unsigned i = 0; i < 20; ++i) first["small/" + std::to_string(i)] = counted_bytes(300, i);
  Contents second = first;
  second["grown"] = counted_bytes(9100, 0);
  second["changed"][5000] = second["small/3"][0] = 255;
  second.erase("small/4");
  EXPECT_TRUE(contents_of(ns) == second && ns.check().ok());
  EXPECT_EQ(ns.snapshots().size(), 2U);
  EXPECT_NE(store_of(ns)->catalog()->at({"grown"}).copy_of.id, 0U);
  ns.restore("first");
  EXPECT_TRUE(contents_of(ns) == first);
  ns.restore("second");
  EXPECT_TRUE(contents_of(ns) == second);
}

TEST_F(ReleasedFormatTest, TheUpgradeSurvivesAPowerCutAtEverySync) {
  for (const char* name : {"format1-pending-batch", "format1-full"}) {
    CrashLab lab(Hardware::disk, read_file(unpack(name)));
    lab.acknowledged = lab.in_flight = contents_of(lab.open_reader());
    lab.watch();
    lab.acknowledge([&] { EXPECT_EQ(lab.open_writer().info().format_version, 2U); });
    EXPECT_EQ(lab.loss(), "") << name;
  }
}

TEST_F(ReleasedFormatTest, AFullOneIsUpgradedWhereItLiesAndCanBeEmptied) {
  const std::string stored = read_file(unpack("format1-full"));
  CrashLab lab(Hardware::pmem, stored);
  lab.durable.is_full = true;
  const std::uint64_t generation = lab.open_reader().info().generation;
  Namespace ns = lab.open_writer();
  EXPECT_EQ(ns.info().generation, generation + 1);
  EXPECT_EQ(ns.info().format_version, 2U);
  EXPECT_FAILS(no_space, "", put(ns, "more", Bytes(20'000)));
  for (unsigned i = 0; i < 23; ++i) {
    const std::string name = std::string(200, 'n') + std::to_string(i);
    EXPECT_EQ(get(ns, name), counted_bytes(i < 12 ? 20'000 : i == 12 ? 100 : 0, i));
    erase(ns, name);
  }
  EXPECT_TRUE(ns.list().empty());
}

TEST_F(ReleasedFormatTest, Format1RecoversItsPendingBatch) {
  const std::string path = unpack("format1-pending-batch");
  const auto expect_batch = [](const Namespace& ns) {
    for (const auto& [name, index] : {std::pair("first", 5), {"second", 9000}}) {
      Bytes expected = counted_bytes(10'000, 0);
      expected[index] = 255;
      EXPECT_TRUE(get(ns, name) == expected) << name;
      EXPECT_TRUE(ns.array(name).sealed());
    }
  };
  expect_batch(Namespace::open(path));
  EXPECT_EQ(Namespace::open(path).check().unsealed, std::vector<std::string>{"unsealed"});
  Namespace ns = Namespace::open(path, Mode::write);
  expect_batch(ns);
  expect_everything(ns);
  expect_resumes(ns);
}

TEST_F(ReleasedFormatTest, Float32AndInferredColumnsOpen) {
  const Namespace ns = Namespace::open(unpack("table-float32"));
  const Table table(ns, "scores");
  EXPECT_EQ(table.columns(), (std::vector<Column>{{"score", ColumnType::float32},
                                                  {"price", ColumnType::decimal, 2}}));
  EXPECT_TRUE(table.columns()[1].is_inferred);
  EXPECT_EQ(table.read("score", 0, 3), (std::vector<Value>{double{0.7F}, {}, double{-0.1F}}));
  EXPECT_EQ(table.read("price", 0, 1), (std::vector<Value>{Decimal{110, 2}}));
}

}  // namespace
}  // namespace pmgpu::test
