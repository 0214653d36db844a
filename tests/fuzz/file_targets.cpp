#include <pmgpu/array_files.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/table_files.hpp>

#include "fuzz/targets.hpp"
#include "support/formats/array_files.hpp"

namespace pmgpu::fuzz {
namespace {

using namespace std::string_literals;

Namespace fresh_namespace() {
  std::filesystem::remove(scratch_path("ns"));
  return Namespace::create(scratch_path("ns"));
}

void read_arrays(std::string_view input, const std::string& format) {
  const ArrayFile file(write_scratch("in", input),
                       {.format = format, .temp_dir = scratch_path("")});
  Namespace ns = fresh_namespace();
  Transaction transaction = ns.begin();
  file.write(transaction, "x");
  transaction.commit();
  export_arrays(ns, "x", scratch_path("out"), {.format = format});
  insist(
      [&] { return ArrayFile(scratch_path("out")).names("x").size() == file.names("x").size(); });
}

}  // namespace

Target graph_target() {
  return {{"# c\n1 2 0.5\n2 3 1e3\n", "source,target,weight\n\"a b\",c,1\nc,d,2\n",
           "% sym unweighted\n% 2 3 3\n1 2\n2 3\n",
           "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 2\n",
           "c x\np sp 3 2\na 1 2 5\na 2 3 7\n", "3 2 1\n2 5\n1 5 3 7\n2 7\n", "1 2 3\n2 3\n",
           "\xff\xfe"
           "1\0 \0"
           "2\0\n\0"s,
           "\x1f\x8b\x08\0\0\0\0\0\0\x03\x33\x54\x30\xe2\x02\0\x57\xbb\x3b\x5c\x04\0\0\0"s,
           "\x28\xb5\x2f\xfd\x20\x04\x21\0\0"
           "1 2\n"s},
          [](std::string_view input) {
            const auto path = write_scratch("in", input);
            // A few bytes can declare billions of vertices, which is slow and no fault.
            const Progress give_up = [calls = 0](std::string_view, std::uint64_t,
                                                 std::uint64_t) mutable {
              if (++calls > 20) throw Error(Errc::over_budget, "enough");
            };
            for (const char* format : {"", "metis", "adjacency"}) {
              attempt([&] {
                read_graph(path, {.format = format,
                                  .writer = {.host_memory = 32_MiB,
                                             .temp_dir = scratch_path(""),
                                             .progress = give_up}});
              });
            }
          }};
}

Target csv_target() {
  return {{"a,b,c\n1,2.5,x\n-3,NA,\"y,\"\"z\"\"\"\n",
           "Title;;\r\nd;e;f\r\n31.01.2024;1.234,5;true\r\n;1e9;\xe9\r\n",
           "t\tu\n2024-01-31T08:00:00.123+01:00\t18446744073709551615\nJan 2, 99 1:05 PM Z\t007\n",
           "\xff\xfe"
           "a\0\n\0"
           "1\0"s,
           "sep=|\n1|2\n"},
          [](std::string_view input) {
            const CsvFile file(write_scratch("in", input), {.pad_rows = input.size() % 2 == 0});
            Namespace ns = fresh_namespace();
            Transaction transaction = ns.begin();
            file.write(transaction, "t", {.host_memory = 4_MiB});
            transaction.commit();
            insist([&] {
              export_csv(Table(ns, "t"), scratch_path("out"));
              return Table(ns, "t").rows() == file.rows();
            });
          }};
}

Target npy_target() {
  return {{test::npy_file("'>f4'", "(2, 3)", std::string(24, 'x'), true),
           test::npy_file(R"([('a\xe9', '<U1'), ('', '|V1'), (('t', 'b'), [('c', '>c8', (1,))])])",
                          "(2,)", std::string(26, 'x'))},
          [](std::string_view input) { read_arrays(input, "npy"); }};
}

Target safetensors_target() {
  return {{test::safetensors_file(
              R"({"__metadata__":{"k":"v"},"a":{"dtype":"F16","shape":[2,1],"data_offsets":[0,4]},)"
              R"("b":{"dtype":"C64","shape":[],"data_offsets":[4,12]}})",
              std::string(12, 'x'))},
          [](std::string_view input) { read_arrays(input, "safetensors"); }};
}

}  // namespace pmgpu::fuzz
