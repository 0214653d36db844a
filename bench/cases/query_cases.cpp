#include "bench/cases/query_cases.hpp"

#include <map>
#include <mutex>

#include <pmgpu/query.hpp>

#include "base/stopwatch.hpp"
#include "base/threads/parallel.hpp"
#include "bench/harness/timing.hpp"
#include "table/lineitem.hpp"
#include "table/values/numbers.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

using tables::LineItem;
using ResultRows = std::vector<std::vector<Value>>;

enum class TpchQuery : bool { q1, q6 };

QueryText text_of(TpchQuery which) {
  if (which == TpchQuery::q6) {
    return {.select = "sum(l_extendedprice * l_discount)",
            .where =
                "l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01' and "
                "l_discount between 0.06 - 0.01 and 0.06 + 0.01 and l_quantity < 24"};
  }
  return {.select =
              "sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)), "
              "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), "
              "avg(l_extendedprice), avg(l_discount), count(*)",
          .where = "l_shipdate <= date '1998-12-01' - 90",
          .group_by = "l_returnflag, l_linestatus",
          .order_by = "l_returnflag, l_linestatus"};
}

struct LineItemTotals {
  enum : std::size_t { rows, quantity, price, discount, discounted, charge, revenue, count };
  std::array<tables::Wide, count> sums{};

  void add(const LineItem& item) {
    const std::int64_t net = item.price * (100 - item.discount);
    add({{1, item.quantity, item.price, item.discount, net, net * (100 + item.tax),
          item.price * item.discount}});
  }
  void add(const LineItemTotals& other) {
    for (std::size_t i = 0; i < count; ++i) sums[i] += other.sums[i];
  }
  [[nodiscard]] double average(std::size_t which) const {
    return to_double(Decimal{sums[which], 2}) / static_cast<double>(sums[rows]);
  }
};

/// From the generator itself, so that it shares nothing with the encoder or the scan.
ResultRows expected_rows(TpchQuery which, const LineitemOptions& options) {
  using Groups = std::map<std::pair<char, char>, LineItemTotals>;
  Groups groups;
  std::mutex mutex;
  parallel_for(options.rows, 1U << 20U, [&](std::uint64_t begin, std::uint64_t end) {
    Groups own;
    for (std::uint64_t row = begin; row < end; ++row) {
      const LineItem item = LineItem::draw(options.seed, options.rows, row);
      if (which == TpchQuery::q1) {
        if (item.shipped <= 10'471) own[{item.return_flag[0], item.status[0]}].add(item);
      } else if (item.shipped >= 8766 && item.shipped < 9131 && item.discount >= 5 &&
                 item.discount <= 7 && item.quantity < 2400) {
        own[{}].add(item);
      }
    }
    const std::scoped_lock guard(mutex);
    for (const auto& [key, totals] : own) groups[key].add(totals);
  });

  using T = LineItemTotals;
  if (which == TpchQuery::q6) return {{Decimal{groups[{}].sums[T::revenue], 4}}};
  ResultRows rows;
  for (const auto& [key, totals] : groups) {
    const auto& sums = totals.sums;
    rows.push_back({std::string{key.first}, std::string{key.second}, Decimal{sums[T::quantity], 2},
                    Decimal{sums[T::price], 2}, Decimal{sums[T::discounted], 4},
                    Decimal{sums[T::charge], 6}, totals.average(T::quantity),
                    totals.average(T::price), totals.average(T::discount),
                    static_cast<std::int64_t>(sums[T::rows])});
  }
  return rows;
}

Result run_query(TableRig& rig, const Target& target, TpchQuery which) {
  auto& [options, pmem, build_seconds] = rig;
  const std::function<void()> raw_pass =
      target.raw_pass(options.rows * 4 * (which == TpchQuery::q6 ? 4 : 7));
  const Table table(pmem.ns(), pmem.object());
  const Stopwatch setting_up;
  Query query(table, text_of(which), {.on = target.on, .access = {.path = Path::mapped}});
  const double setup_seconds = setting_up.seconds();
  QueryResult answer;
  const Medians seconds = time_alternating([&] { answer = query.run(); }, raw_pass, {.count = 5});

  Query twin(table, text_of(which), {.on = On::cpu});
  const Stopwatch on_cpu;
  const QueryResult of_twin = twin.run();
  const double twin_seconds = on_cpu.seconds();
  Result result = duration(seconds, 1e3, "ms", "raw pass of its columns");
  result.verified = answer.rows == expected_rows(which, options) && of_twin.rows == answer.rows;
  result.details = {{"rows", options.rows},
                    {"bytes_read", answer.bytes_read},
                    {"build_seconds", build_seconds},
                    {"setup_seconds", setup_seconds},
                    {"cpu_twin_ms", 1e3 * twin_seconds}};
  return result;
}

}  // namespace

TableRig::TableRig(const Settings& settings)
    : options{.rows = settings.sizes.table_rows}, pmem(settings.pmem) {
  const Stopwatch building;
  Transaction transaction = pmem.ns().begin();
  generate_lineitem(transaction, pmem.object(), options);
  transaction.commit();
  build_seconds = building.seconds();
}

Result run_q6(TableRig& rig, const Target& target) { return run_query(rig, target, TpchQuery::q6); }
Result run_q1(TableRig& rig, const Target& target) { return run_query(rig, target, TpchQuery::q1); }

}  // namespace pmgpu::bench
