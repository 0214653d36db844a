#include "table/storage/layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail::tables {
namespace {

std::string column_attribute(std::size_t column) { return fmt::format("column.{}", column); }

/// How the values of one type become those of a wider one.
struct Widening {
  Wide factor = 1;
  Wide shift = 0;
  bool to_real = false;
  unsigned decimals = 0;
  std::int64_t most_exact = 0;  ///< of the units that become a float

  Widening(Type from, Type to) {
    if (from == to || from.is_real()) return;
    if (to.is_real()) {
      to_real = true;
      decimals = from.scale;
      // A double tells all decimals of 15 digits apart.
      most_exact = decimals == 0 ? std::int64_t{1} << 53U : 999'999'999'999'999;
    } else if (to.kind == ColumnType::uint64) {
      shift = kLeast;
    } else {
      factor =
          power_of_ten(to.scale - from.scale) * (from.kind == ColumnType::date ? kDaySeconds : 1);
    }
  }

  [[nodiscard]] std::optional<std::int64_t> bound(std::int64_t value) const {
    if (to_real) {
      if (value < -most_exact || value > most_exact) return std::nullopt;
      return order_key(word_of(to_double(Decimal{value, decimals})));
    }
    const Wide wider = (value * factor) + shift;
    return fits_int64(wider) ? std::optional(static_cast<std::int64_t>(wider)) : std::nullopt;
  }
};

bool fits_float32(const ColumnSummary& column) {
  constexpr std::int64_t kMostExact = 1 << 24U;
  return column.type.is_float32() ||
         (column.type.kind == ColumnType::int64 && column.bounds.least >= -kMostExact &&
          column.bounds.most <= kMostExact);
}

std::optional<Type> common_type(const ColumnSummary& first, const ColumnSummary& second) {
  using enum ColumnType;
  Type a = first.type;
  Type b = second.type;
  if (!fits_float32(first) || !fits_float32(second)) {
    for (Type* each : {&a, &b}) each->kind = each->is_real() ? float64 : each->kind;
  }
  if (b.kind < a.kind) std::swap(a, b);
  const unsigned scale = std::max(a.scale, b.scale);
  if (b.is_float32()) return b;
  if (a.kind == float64 && b.kind == decimal) return a;
  const bool widens = a.kind == b.kind || (a.kind == int64 && b.kind <= decimal) ||
                      (a.kind == date && b.kind == timestamp);
  return widens ? std::optional(Type{b.kind, scale}) : std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t best =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string data_member(std::size_t segment) { return fmt::format("{}.data", segment); }
std::string index_member(std::size_t segment) { return fmt::format("{}.index", segment); }

Attributes attributes_for(const std::vector<Column>& columns) {
  Attributes attributes;
  for (std::size_t i = 0; i < columns.size(); ++i)
    attributes[column_attribute(i)] = columns[i].name;
  return attributes;
}

ColumnBlock BlockEntry::at(const std::byte* data) const {
  return {.data = data,
          .base = base,
          .step = step,
          .divisor = decimals == 0 ? 1 : static_cast<double>(power_of_ten(decimals)),
          .width = width,
          .has_nulls = nulls > 0,
          .coding = coding};
}

bool is_valid(Type type) {
  if (type.kind == ColumnType::decimal) return type.scale <= kMostDecimalScale;
  if (type.kind == ColumnType::timestamp) return type.scale <= kMostTimestampScale;
  return type.kind >= ColumnType::boolean && type.kind <= ColumnType::float32 && type.scale == 0;
}

std::optional<ColumnSummary> ColumnSummary::joined(const ColumnSummary& other) const {
  // Nulls fit any type.
  if (other.values == 0) return *this;
  if (values == 0) return other;
  const auto wider = common_type(*this, other);
  if (!wider) return std::nullopt;
  ColumnSummary both{*wider, values + other.values, {kMost, kLeast}};
  for (const ColumnSummary* part : {this, &other}) {
    const Widening widening(part->type, *wider);
    const auto least = widening.bound(part->bounds.least);
    const auto most = widening.bound(part->bounds.most);
    if (!least || !most) return std::nullopt;
    both.bounds = {std::min(both.bounds.least, *least), std::max(both.bounds.most, *most)};
  }
  return both;
}

Layout::Layout(const Group& group) : name(group.name()) {
  if (group.kind() != Table::kKind) {
    fail(Errc::wrong_type, "{} is a {}, not a table", quote(name), escape(group.kind()));
  }
  if (group.layout_version() < kTableLayoutVersion ||
      group.layout_version() > kFloat32LayoutVersion) {
    fail(Errc::unsupported_format,
         "table {} has layout version {}, and this pmgpu reads up to {}; upgrade it", quote(name),
         group.layout_version(), kFloat32LayoutVersion);
  }
  const Attributes& attributes = group.attributes();
  for (auto found = attributes.find(column_attribute(0)); found != attributes.end();
       found = attributes.find(column_attribute(columns.size()))) {
    columns.push_back({found->second});
  }
  const std::size_t members = group.members().size();
  require(!columns.empty() && columns.size() <= kMostColumns && members > 0 && members % 2 == 0,
          "its list of parts");

  for (std::size_t number = 0; number < members / 2; ++number) {
    const std::string part = index_member(number);
    require(group.contains(part) && group.contains(data_member(number)), part);
    Segment segment{rows, 0, group.array(data_member(number)), group.array(part), {}};
    const std::uint64_t header_bytes = sizeof segment.rows + (columns.size() * sizeof(ColumnEntry));
    require(segment.index.bytes() >= header_bytes, part);
    segment.columns.resize(columns.size());
    segment.index.read(0, std::as_writable_bytes(std::span(&segment.rows, 1)));
    segment.index.read(sizeof segment.rows, std::as_writable_bytes(std::span(segment.columns)));
    require(segment.rows >> 32U == 0 &&
                segment.index.bytes() ==
                    header_bytes + (columns.size() * segment.blocks() * sizeof(BlockEntry)),
            part);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const ColumnEntry& entry = segment.columns[column];
      const ColumnSummary own = ColumnSummary::of(entry);
      require(is_valid(own.type) && entry.values <= segment.rows && entry.least <= entry.most,
              part);
      if (number == 0) {
        summaries.push_back(own);
      } else if (const auto both = summaries[column].joined(own)) {
        summaries[column] = *both;
      } else {
        require(false, part);
      }
      columns[column].type = summaries[column].type.kind;
      columns[column].scale = summaries[column].type.scale;
    }
    rows += segment.rows;
    segments.push_back(std::move(segment));
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto declares = [column](const Segment& segment) {
      const ColumnEntry& entry = segment.columns[column];
      return entry.type == ColumnType::decimal && entry.is_inferred == 0;
    };
    columns[column].is_inferred = columns[column].type == ColumnType::decimal &&
                                  std::none_of(segments.begin(), segments.end(), declares);
  }
}

std::vector<BlockEntry> Layout::read_blocks(const Segment& segment, std::size_t column) const {
  std::vector<BlockEntry> blocks(segment.blocks());
  segment.index.read(sizeof segment.rows + (columns.size() * sizeof(ColumnEntry)) +
                         (column * blocks.size() * sizeof(BlockEntry)),
                     std::as_writable_bytes(std::span(blocks)));
  const ColumnSummary own = ColumnSummary::of(segment.columns[column]);
  const Type type = summaries[column].type;
  const Widening widening(own.values > 0 ? own.type : type, type);
  for (std::uint64_t number = 0; number < blocks.size(); ++number) {
    BlockEntry& block = blocks[number];
    const unsigned block_rows = segment.rows_in(number);
    const bool is_fraction = block.coding == Coding::fractions && own.type.is_real();
    require(block.width <= 64 && block.nulls <= block_rows && block.least <= block.most &&
                (block.coding == Coding::words || is_fraction) &&
                block.decimals <= kMostDecimalScale && block.offset % kVectorWordBytes == 0 &&
                block.offset <= segment.data.bytes() &&
                block.extent(block_rows).end() <= segment.data.bytes(),
            segment.index.name());
    if (block.nulls == block_rows) {
      block.coding = Coding::words;
      continue;
    }
    const auto least = widening.bound(block.least);
    const auto most = widening.bound(block.most);
    require(own.values > 0 && least && most, segment.index.name());
    block.least = least.value_or(0);
    block.most = most.value_or(0);
    block.base =
        (block.base * static_cast<Word>(widening.factor)) + static_cast<Word>(widening.shift);
    block.step *= static_cast<Word>(widening.factor);
    if (widening.to_real) {
      block.coding = Coding::fractions;
      block.decimals = static_cast<std::uint8_t>(widening.decimals);
    }
  }
  return blocks;
}

std::size_t Layout::column_named(std::string_view wanted) const {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].name == wanted) return column;
  }
  fail(Errc::not_found, "table {} has {}", quote(name), no_such_column(wanted, columns));
}

void Layout::require(bool is_sound, std::string_view part) const {
  if (!is_sound) fail(Errc::damaged, "table {} is malformed in {}", quote(name), escape(part));
}

std::string no_such_column(std::string_view wanted, const std::vector<Column>& columns) {
  constexpr std::size_t kCompared = 100;
  const std::string lower = to_lower(wanted.substr(0, kCompared));
  const auto distance = [&](const Column& column) {
    const std::string other = to_lower(std::string_view(column.name).substr(0, kCompared));
    // A part of a name is nearer than a few slips.
    const bool is_part = lower.size() > 2 && other.find(lower) != other.npos;
    return std::pair(std::min(edit_distance(lower, other), is_part ? 2 : kCompared), other.size());
  };
  const Column& nearest =
      *std::min_element(columns.begin(), columns.end(),
                        [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
  return fmt::format("no column {}; did you mean \"{}\"?", quote(wanted), escape(nearest.name));
}

}  // namespace pmgpu::detail::tables
