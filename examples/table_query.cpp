// Stores a small table and queries it, on a GPU if there is one. example_table_query data.pm

#include <array>
#include <iostream>

#include <pmgpu/query.hpp>
#include <pmgpu/table_writer.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_table_query NAMESPACE");
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);

  const std::vector<std::string_view> shops{"north", "south", "north"};
  const std::vector<std::int64_t> cents{1250, 399, 100};
  auto tx = ns.begin();
  pmgpu::TableWriter writer(
      tx, "sales", {{"shop", pmgpu::ColumnType::string}, {"price", pmgpu::ColumnType::decimal, 2}},
      {.append = ns.contains("sales")});
  writer.add(std::array{pmgpu::ColumnValues{shops}, pmgpu::ColumnValues{cents}});
  writer.finish();
  tx.commit();

  pmgpu::Query query(pmgpu::Table(ns, "sales"), {.select = "sum(price)", .group_by = "shop"});
  for (const auto& row : query.run().rows)
    std::cout << pmgpu::format_value(row[0]) << ' ' << pmgpu::format_value(row[1]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
