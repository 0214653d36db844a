#include "support/formats/array_files.hpp"

#include <fmt/format.h>

#include <numeric>

#include <pmgpu/array_files.hpp>

#include "formats/arrays/records.hpp"
#include "support/base/system.hpp"
#include "support/table/tables.hpp"

namespace pmgpu::test {
namespace {

using namespace std::string_literals;

class ArrayFileTest : public testing::Test {
 protected:
  /// Returns the name that it is stored under.
  std::string import(const std::string& bytes) {
    const ArrayFile file(folder_.write("in", bytes));
    const std::string name = fmt::format("x{}", ns_.list().size());
    Transaction transaction = ns_.begin();
    file.write(transaction, name);
    transaction.commit();
    return name;
  }
  std::string exported(const std::string& name, const std::string& extension) {
    export_arrays(ns_, name, folder_ / ("out" + extension));
    return read_file(folder_ / ("out" + extension));
  }
  [[nodiscard]] std::string bytes_of(const std::string& name) const {
    const std::vector<std::byte> bytes = ns_.array(name).to_vector<std::byte>();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  TempFolder folder_;
  Namespace ns_ = Namespace::create(folder_ / "ns");
};

TEST_F(ArrayFileTest, EveryNpyTypeGoesInAndOutBitForBit) {
  for (const auto& [type, size] : std::vector<std::pair<std::string, std::size_t>>{{"|b1", 1},
                                                                                   {"|i1", 1},
                                                                                   {"|u1", 1},
                                                                                   {"<i2", 2},
                                                                                   {"<u2", 2},
                                                                                   {"<i4", 4},
                                                                                   {"<u4", 4},
                                                                                   {"<i8", 8},
                                                                                   {"<u8", 8},
                                                                                   {"<f2", 2},
                                                                                   {"<f4", 4},
                                                                                   {"<f8", 8},
                                                                                   {"<c8", 8},
                                                                                   {"<c16", 16},
                                                                                   {"<M8[ns]", 8},
                                                                                   {"|S5", 5},
                                                                                   {"<U3", 12},
                                                                                   {"<f16", 16}}) {
    for (const auto& [shape, count] : std::vector<std::pair<std::string, std::size_t>>{
             {"()", 1}, {"(0, 4)", 0}, {"(5,)", 5}, {"(2, 3)", 6}}) {
      const Bytes random = random_bytes(size * count, 1);
      const std::string file = npy_file("'" + type + "'", shape, {random.begin(), random.end()});
      EXPECT_EQ(exported(import(file), ".npy"), file) << type << shape;
    }
  }
}

TEST_F(ArrayFileTest, ByteOrderAndElementOrderAreUndone) {
  EXPECT_EQ(bytes_of(import(npy_file("'>i2'", "(2, 3)", "aAbBcCdDeEfF", true))), "AaCcEeBbDdFf");
  EXPECT_EQ(bytes_of(import(npy_file("'>c8'", "(1L,)", "abcdefgh"))), "dcbahgfe");
}

TEST_F(ArrayFileTest, AnyShapeIsTransposedThroughAnyBuffer) {
  for (const Shape& shape :
       std::vector<Shape>{{7, 5}, {1, 40}, {40, 1}, {3, 4, 5}, {2, 9, 1, 7}, {130, 70}}) {
    std::vector<std::uint16_t> in_file(bytes_in(shape, 1).value_or(0));
    for (std::size_t place = 0; place < in_file.size(); ++place) {
      std::size_t rest = place;
      for (const std::uint64_t extent : shape) {
        in_file[place] = static_cast<std::uint16_t>((in_file[place] * extent) +
                                                    (std::exchange(rest, rest / extent) % extent));
      }
    }
    std::vector<std::uint16_t> expected(in_file.size());
    std::iota(expected.begin(), expected.end(), 0);
    const File file = File::open_temporary(folder_.path());
    file.append(std::as_bytes(std::span(in_file)));
    for (const std::uint64_t buffer : {2, 14, 50, 1000, 100'000}) {
      Transaction transaction = ns_.begin();
      const std::array arrays{transaction.create<std::uint16_t>("a", shape)};
      copy_records(
          file, {0, shape, true, 2, {{.bytes = 2, .dtype = Dtype::uint16}}}, arrays, [](auto) {},
          buffer);
      transaction.commit();
      EXPECT_EQ(ns_.array("a").to_vector<std::uint16_t>(), expected) << buffer;
      erase(ns_, "a");
    }
  }
}

TEST_F(ArrayFileTest, AStructuredArrayBecomesItsFields) {
  const std::string name = import(npy_file(
      R"([('z', '>u2'), ('', '|V1'), (('title', "it's\xe9"), '|u1', (2,)), ('in', [('a', '|i1')])])",
      "(2,)", "ab_cdefg_hij"));
  EXPECT_EQ(bytes_of(name + "/z"), "bagf");
  EXPECT_EQ(bytes_of(name + "/it's\u00e9"), "cdhi");
  EXPECT_EQ(ns_.array(name + "/it's\u00e9").shape(), (Shape{2, 2}));
  EXPECT_EQ(bytes_of(name + "/in/a"), "ej");
  EXPECT_EQ(bytes_of(import(exported(name, ".npy")) + "/it's\u00e9"), "cdhi");
  const std::string packed =
      npy_file("[('y', '<u2', (2,)), ('b', '|S1', (2,))]", "(2,)", "abcdefghijkl");
  EXPECT_EQ(exported(import(packed), ".npy"), packed);
}

TEST_F(ArrayFileTest, TensorsKeepTheirTypesAndMetadata) {
  const std::string file = safetensors_file(
      R"({"__metadata__":{"format":"pt"},"a":{"data_offsets":[4,6],"dtype":"F8_E4M3","shape":[2]},)"
      R"("b.w":{"data_offsets":[0,4],"dtype":"BF16","shape":[1,2]},"none":{"data_offsets":[6,6],"dtype":"U8","shape":[0]}})",
      "abcdef");
  const std::string name = import(file);
  EXPECT_EQ(ns_.array(name + "/b.w").dtype(), Dtype::bfloat16);
  EXPECT_EQ(bytes_of(name + "/a"), "ef");
  EXPECT_EQ(exported(name, ".safetensors"), file);
  EXPECT_FAILS(wrong_type, "bfloat16, for which .npy has no type", exported(name + "/b.w", ".npy"));
  EXPECT_FAILS(wrong_type, "differ in length", exported(name, ".npy"));
  EXPECT_FAILS(unsupported_format, "npy or safetensors", exported(name, ".csv"));
  EXPECT_FAILS(wrong_type, "F8_E4M3", Query(ns_.array(name + "/a"), {}, {.on = On::cpu}));
  EXPECT_EQ(exported(import(npy_file("'|i1'", "(2, 2)", "\xff\x01\x02\x03")), ".csv"),
            "column1,column2\n-1,1\n2,3\n");
}

TEST_F(ArrayFileTest, BadFilesAreRefusedBeforeAnySpaceIsTaken) {
  const auto tensor = [](const std::string& rest) { return R"({"a":{"dtype":"U8",)" + rest + "}"; };
  for (const auto& [bytes, words] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"\x93NUMPY\x01\0\xff\xff{}"s, "cut short"},
           {npy_file("'<f8'", "(1000000000000,)", "x"),
            "promises 8000000000000 bytes of data, and 1 follow"},
           {npy_file("'<f8'", "(4294967296, 4294967296)", ""), "over 2^60"},
           {npy_file("'|u1'", "(1,)", "xy"), "several files"},
           {npy_file("'|u1'", "(-1,)", ""), "malformed"},
           {npy_file("print(1)", "()", ""), "malformed"},
           {npy_file("[('a', '|u1'), ('a', '|u1')]", "()", "xy"), "two fields named 'a'"},
           {safetensors_file("{]", ""), "not valid JSON"},
           {safetensors_file("{}", ""), "no tensor"},
           {safetensors_file(tensor(R"("shape":[2],"data_offsets":[0,3]})"), "abc"), "do not fit"},
           {safetensors_file(tensor(R"("shape":[2],"data_offsets":[0,2]})"), "a"),
            "cut short in tensor 'a'"},
           {safetensors_file(tensor(R"("shape":[2],"data_offsets":[1,3]})"), "abc"), "gap"},
           {safetensors_file(tensor(R"("shape":[2.5],"data_offsets":[0,2]})"), "ab"),
            "lacks a valid"}}) {
    EXPECT_FAILS(bad_input, words, import(bytes)) << words;
  }
  EXPECT_FAILS(unsupported_format, "pickled", import(npy_file("'|O'", "()", "x")));
  EXPECT_FAILS(unsupported_format, "zip archive", import("PK\x03\x04"));
  EXPECT_TRUE(ns_.list().empty());
}

TEST_F(ArrayFileTest, AFailedWriteAddsNothing) {
  put(ns_, "x/b", {1});
  const ArrayFile file(folder_.write("in", npy_file("[('a', '|u1'), ('b', '|u1')]", "()", "xy")));
  Transaction transaction = ns_.begin();
  EXPECT_FAILS(already_exists, "x/b", file.write(transaction, "x"));
  transaction.commit();
  EXPECT_EQ(ns_.list().size(), 1U);
}

TEST_F(ArrayFileTest, ALargeArrayTakesLittleMemory) {
  const std::string path = folder_.write("large.npy", npy_file("'>f8'", "(6000, 4000)", "", true));
  fs::resize_file(path, fs::file_size(path) + (6000 * 4000 * 8));
  Transaction transaction = ns_.begin();
  EXPECT_LT(peak_memory_of([&] { ArrayFile(path).write(transaction, "x"); }),
            64_MiB + kSanitizerMemory);
  transaction.commit();
  EXPECT_LT(peak_memory_of([&] { export_arrays(ns_, "x", path); }), 64_MiB + kSanitizerMemory);
}

}  // namespace
}  // namespace pmgpu::test
