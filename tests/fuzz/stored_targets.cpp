#include <algorithm>
#include <cstring>

#include <pmgpu/graph_export.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/keyed_store.hpp>
#include <pmgpu/log.hpp>
#include <pmgpu/maintenance.hpp>
#include <pmgpu/query.hpp>
#include <pmgpu/table_files.hpp>

#include "fuzz/targets.hpp"

namespace pmgpu::fuzz {
namespace {

const RunOptions kSmallRun{.on = On::cpu, .access = {.host_memory = 64_MiB}};

/// Arrays, a graph, and a table of two segments.
std::filesystem::path make_sample() {
  const auto path = scratch_path("sample");
  Namespace ns = Namespace::create(path, {.force = true});
  for (const bool appends : {false, true}) {
    Transaction transaction = ns.begin();
    const std::string_view rows =
        appends ? "i,m,f,s,d,t,b,u\n-9223372036854775808,7,1e300,z,,2024-01-31,,1\n"
                : "i,m,f,s,d,t,b,u\n1,2.50,1e-1,x,2024-01-31,2024-01-31 "
                  "08:00:00.5,true,18446744073709551615\n7,,-2e0,y,1970-01-01,,false,3\n";
    CsvFile(write_scratch("rows", rows)).write(transaction, "t", {.append = appends});
    if (!appends) {
      transaction.create<float>("x", {2, 3}, {{"unit", "m"}});
      read_graph(write_scratch("edges", "a b 2\nb c 3\n"), {.header = false})
          .writer.write(transaction, "g");
    }
    transaction.commit();
  }
  Transaction transaction = ns.begin();
  transaction.create<std::int16_t>("small", {5});
  transaction.append("x", 1);
  transaction.commit();
  return path;
}

/// The bytes of a backup of that, whose catalog has a block and every kind of entry. Its log has a
/// segment and a slab.
std::string make_backup_sample() {
  const auto path = scratch_path("backup");
  std::filesystem::remove(path);
  static_cast<void>(copy_objects(make_sample(), path, {.sync = true}));
  Namespace ns = Namespace::open(path, Mode::write);
  const RecordView record = std::as_bytes(std::span("record"));
  Log log = Log::open_or_create(ns, "l");
  log.append(std::array{record, record});
  {
    // Enough garbage for it to save its index.
    KeyedStore keyed = KeyedStore::open_or_create(ns, "k", {.capacity = 1_MiB});
    keyed.put("kept", record);
    while (!ns.group("k").contains("keys")) keyed.put("long", std::vector<std::byte>(100'000));
    keyed.erase("long");
  }
  ns.edit("small").close();
  ns.snapshot("s");
  Transaction transaction = ns.begin();
  transaction.write<std::int16_t>("small", 1, std::array<std::int16_t, 1>{7});
  transaction.append("x", 400);
  transaction.create<float>("gone", {1}, {{"filler", std::string(4000, '\0')}});
  transaction.commit();
  ns.edit("gone").close();
  transaction = ns.begin();
  transaction.remove("gone");
  transaction.create<bool>("shared", {1});
  transaction.commit();
  log.truncate(1);
  log.append(record);
  return read_whole(path);
}

void read_object(const Namespace& ns, const ObjectInfo& object) {
  if (object.kind == Graph::kKind) {
    export_graph(Graph(ns, object.name), scratch_path("out.el"));
  } else if (object.kind == Table::kKind) {
    const Table table(ns, object.name);
    attempt([&] { export_csv(table, scratch_path("out.csv")); });
    for (const char* keys : {"s, b, d", "i, f"}) {
      attempt([&] {
        static_cast<void>(
            Query(table, {"sum(m), max(s), min(t), avg(u)", "f > -9 or s = 'y'", keys}, kSmallRun)
                .run());
      });
    }
  } else if (object.kind == KeyedStore::kKind) {
    const KeyedStore keyed(ns, object.name);
    for (const std::string& key : keyed.keys()) static_cast<void>(keyed.get(key));
  } else if (object.kind == Log::kKind) {
    const Log log(ns, object.name);
    for (std::uint64_t next = log.first(); next < log.end();) next += log.read(next).size();
  } else {
    static_cast<void>(Query(ns.array(object.name), {"sum(values)"}, kSmallRun).run());
  }
}

/// The input is a list of changes: two bytes that choose one of the `places`, and a new value.
void read_changed(std::string image, const std::vector<std::size_t>& places,
                  std::string_view input) {
  for (; input.size() >= 3; input.remove_prefix(3)) {
    std::uint16_t choice = 0;
    std::memcpy(&choice, input.data(), sizeof choice);
    image[places[choice % places.size()]] = input[2];
  }
  const auto path = write_scratch("changed", image);
  {
    const Namespace ns = Namespace::open(path);
    for (const ObjectInfo& object : ns.list()) attempt([&] { read_object(ns, object); });
    static_cast<void>(ns.check());
  }
  attempt([&] { static_cast<void>(Namespace::open_snapshot(path, "s").check()); });
  Namespace ns = Namespace::open(path, Mode::write);
  static_cast<void>(ns.check({.repair = true}));
  attempt([&] { Log(ns, "l").append(std::as_bytes(std::span(input))); });
  attempt([&] { KeyedStore(ns, "k").put("more", std::vector<std::byte>(200'000)); });
  attempt([&] { ns.restore("s"); });
  attempt([&] { ns.remove_snapshot("s"); });
  Transaction transaction = ns.begin();
  for (const ObjectInfo& object : ns.list()) transaction.remove(object.name);
  transaction.commit();
}

}  // namespace

Target namespace_target() {
  const std::string image = make_backup_sample();
  // Most of a namespace is zeros that nothing reads.
  constexpr std::size_t kLine = 32;
  std::vector<std::size_t> places;
  for (std::size_t line = 0; line < image.size(); line += kLine) {
    if (std::string_view(image).substr(line, kLine).find_first_not_of('\0') == image.npos) continue;
    for (std::size_t at = line; at < line + kLine; ++at) places.push_back(at);
  }
  return {{"abc"}, [=](std::string_view input) { read_changed(image, places, input); }};
}

Target query_target() {
  const Table table(Namespace::open(make_sample()), "t");
  return {
      {"count(*), sum(m * (1 - m) + i % 3) as a, avg(f / u);i between -1 and 2.5 and not s in "
       "('x', null);b, d;a desc nulls first",
       "min(s), max(t - d) / 2, \"i\";d + 1 >= date '2024-01-31' or t < timestamp '1970-01-01 "
       "00:00:00' or u is not null;i, f <> 1e3;1"},
      [table](std::string_view input) {
        QueryText text;
        for (std::string* clause : {&text.select, &text.where, &text.group_by, &text.order_by}) {
          *clause = input.substr(0, input.find(';'));
          input.remove_prefix(std::min(clause->size() + 1, input.size()));
        }
        for (const auto& row : Query(table, text, kSmallRun).run().rows)
          std::for_each(row.begin(), row.end(), format_value);
      }};
}

}  // namespace pmgpu::fuzz
