#include "table/results/shard_results.hpp"

#include <cstring>
#include <set>
#include <utility>

#include "access/processor/cpu_processor.hpp"
#include "base/error.hpp"
#include "base/threads/interruption.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr std::uint32_t kPackVersion = 2;

class PackWriter {
 public:
  template <class... Each>
  void put(const Each&... each) {
    (put_one(each), ...);
  }
  std::string bytes;

 private:
  template <class Plain>
  void put_one(const Plain& plain) {
    bytes.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  }
  void put_one(const std::string& text) {
    put_one(text.size());
    bytes += text;
  }
  void put_one(const Value& value) {
    put_one(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->put_one(held); }, value);
  }
};

class PackReader {
 public:
  explicit PackReader(std::string_view pack) : rest_(pack) {}

  template <class T>
  T get() {
    if constexpr (std::is_same_v<T, std::string>) {
      return std::string(take(get<std::size_t>()));
    } else {
      T plain{};
      std::memcpy(&plain, take(sizeof plain).data(), sizeof plain);
      return plain;
    }
  }

  Value get_value() {
    Value value;
    const std::size_t index = get<std::uint8_t>();
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((I == index ? void(value = get<std::variant_alternative_t<I, Value>>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<Value>>());
    return value;
  }

 private:
  std::string_view take(std::size_t bytes) {
    if (bytes > rest_.size()) fail(Errc::bad_input, "the result of a shard is cut short");
    return std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes);
  }

  std::string_view rest_;
};

/// Columns that may hold anything, so that a plan on them suits the rows of every shard.
class AnyRows final : public Source {
 public:
  explicit AnyRows(PackReader& pack) {
    if (pack.get<std::uint32_t>() != kPackVersion)
      fail(Errc::unsupported_format, "a shard runs another version of pmgpu; upgrade all alike");
    for (auto left = pack.get<std::size_t>(); left > 0; --left) {
      columns_.push_back({pack.get<std::string>(), pack.get<ColumnType>(), pack.get<unsigned>(),
                          pack.get<bool>()});
    }
  }

  [[nodiscard]] const std::vector<Column>& columns() const override { return columns_; }
  [[nodiscard]] std::uint64_t rows() const override { return 1; }
  [[nodiscard]] std::vector<Array> arrays() const override { return {}; }
  [[nodiscard]] std::uint64_t blocks() const override { return 0; }
  [[nodiscard]] unsigned rows_in(std::uint64_t) const override { return 0; }
  void prepare(const ColumnNeeds& needs, Processor&) override {
    strings_.assign(needs.literals.begin(), needs.literals.end());
  }
  [[nodiscard]] Extremes extremes(std::size_t column) const override {
    return {columns_[column].type == ColumnType::boolean ? Bounds{0, 1} : Bounds{}, {0, 1}};
  }
  [[nodiscard]] Extremes extremes(std::size_t column, std::uint64_t) const override {
    return extremes(column);
  }
  void describe(std::uint64_t, const std::vector<std::size_t>&, PartSet&) const override {}
  [[nodiscard]] ColumnBlock block_at(std::size_t, std::uint64_t, const std::byte*) const override {
    return {};
  }

 private:
  std::vector<Column> columns_;
};

std::vector<const Outcome*> scanned_outcomes(const Plan& plan) {
  std::vector<const Outcome*> scanned;
  for (const Outcome& outcome : plan.outcomes) {
    if (is_scanned(outcome)) scanned.push_back(&outcome);
  }
  return scanned;
}

using PartRow = std::vector<GroupPart>;

struct KeyOrder {
  std::size_t keys;

  bool operator()(const PartRow& a, const PartRow& b) const {
    for (std::size_t i = 0; i < keys; ++i) {
      if (const int order = compare_for({}, a[i].value, b[i].value); order != 0) return order < 0;
    }
    return false;
  }
};

}  // namespace

std::string pack_groups(const Plan& plan, const Source& source, const FoundGroups& groups) {
  PackWriter pack;
  pack.put(kPackVersion, source.columns().size());
  for (const Column& column : source.columns())
    pack.put(column.name, column.type, column.scale, column.is_inferred);
  const auto scanned = scanned_outcomes(plan);
  pack.put(scanned.size(), groups.count);
  for (std::uint64_t group = 0; group < groups.count; ++group) {
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      const GroupPart part = groups.part(group, i, *scanned[i]);
      pack.put(part.value, part.rest, part.count);
    }
  }
  return std::move(pack.bytes);
}

QueryResult merge_groups(const QueryText& text, std::span<const std::string_view> packs) {
  if (packs.empty()) fail(Errc::invalid_argument, "a query needs at least one shard");
  PackReader first(packs[0]);
  AnyRows source(first);
  CpuProcessor cpu(AccessOptions{});
  const Plan plan(source, text, cpu);
  const auto scanned = scanned_outcomes(plan);

  std::set<PartRow, KeyOrder> merged(KeyOrder{plan.group_by.items.size()});
  for (const std::string_view bytes : packs) {
    PackReader pack(bytes);
    if (AnyRows(pack).columns() != source.columns() || pack.get<std::size_t>() != scanned.size())
      fail(Errc::wrong_type, "the shards do not all have the same columns, or ran other queries");
    for (auto left = pack.get<std::uint64_t>(); left > 0; --left) {
      poll_interruption();
      PartRow row(scanned.size());
      for (GroupPart& part : row) part = {pack.get_value(), pack.get<double>(), pack.get<Word>()};
      if (auto known = merged.extract(row)) {
        for (std::size_t i = 0; i < row.size(); ++i) known.value()[i].add(*scanned[i], row[i]);
        merged.insert(std::move(known));
      } else {
        merged.insert(std::move(row));
      }
    }
  }

  std::vector<const PartRow*> rows;
  rows.reserve(merged.size());
  for (const PartRow& row : merged) rows.push_back(&row);
  const auto part = [&](std::uint64_t group, std::size_t number, const Outcome&) {
    return (*rows[group])[number];
  };
  return make_result(plan, {rows.size(), part, std::less<>()}, cpu.host_budget());
}

}  // namespace pmgpu::detail::tables
