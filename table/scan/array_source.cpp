#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/sharing/array_versions.hpp"
#include "table/scan/source.hpp"

namespace pmgpu::detail::tables {
namespace {

ColumnType column_type_of(Dtype dtype) {
  if (dtype == Dtype::boolean) return ColumnType::boolean;
  if (dtype == Dtype::uint64) return ColumnType::uint64;
  if (dtype == Dtype::float32) return ColumnType::float32;
  return dtype <= Dtype::int64 ? ColumnType::int64 : ColumnType::float64;
}

Bounds bounds_of(Dtype dtype) {
  if (dtype == Dtype::boolean) return {0, 1};
  if (dtype >= Dtype::int64) return {};
  const std::int64_t count = std::int64_t{1} << (8 * size_of(dtype));
  const bool is_signed = dtype == Dtype::int8 || dtype == Dtype::int16 || dtype == Dtype::int32;
  return is_signed ? Bounds{-count / 2, (count / 2) - 1} : Bounds{0, count - 1};
}

class ArraySource final : public Source {
 public:
  explicit ArraySource(const Array& array)
      : handle_(array), array_(held(array)), columns_{{"values", column_type_of(array.dtype())}} {}

  [[nodiscard]] const std::vector<Column>& columns() const override { return columns_; }
  [[nodiscard]] std::uint64_t rows() const override { return array_.size(); }
  [[nodiscard]] std::vector<Array> arrays() const override { return {array_}; }
  [[nodiscard]] std::uint64_t blocks() const override { return ceil_div(rows(), kBlockRows); }
  [[nodiscard]] unsigned rows_in(std::uint64_t block) const override {
    return static_cast<unsigned>(
        std::min<std::uint64_t>(kBlockRows, rows() - (block * kBlockRows)));
  }

  [[nodiscard]] std::optional<Dtype> dtype() const override { return array_.dtype(); }

  bool let_changes_pass() override {
    const std::optional<Array> handle = std::exchange(handle_, std::nullopt);
    if (handle) array_ = passing(*handle);
    return handle.has_value();
  }

  void prepare(const ColumnNeeds&, Processor&) override {}
  [[nodiscard]] Extremes extremes(std::size_t) const override {
    return {bounds_of(array_.dtype()), {0, 0}};
  }
  [[nodiscard]] Extremes extremes(std::size_t column, std::uint64_t) const override {
    return extremes(column);
  }

  void describe(std::uint64_t block, const std::vector<std::size_t>& wanted,
                PartSet& set) const override {
    const std::uint64_t each = size_of(array_.dtype());
    set.array = 0;
    set.parts.assign(wanted.size(), {block * kBlockRows * each, rows_in(block) * each});
  }
  [[nodiscard]] ColumnBlock block_at(std::size_t, std::uint64_t,
                                     const std::byte* data) const override {
    return {.data = data,
            .width = static_cast<std::uint8_t>(8 * size_of(array_.dtype())),
            .coding = Coding::plain,
            .dtype = array_.dtype()};
  }

 private:
  std::optional<Array> handle_;
  Array array_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<Source> source_of(const Array& array) {
  if (const auto other = array.attributes().find(kStandsFor); other != array.attributes().end()) {
    fail(Errc::wrong_type,
         "array {} holds the bytes of {} elements, which pmgpu cannot read as numbers",
         quote(array.name()), quote(other->second));
  }
  return std::make_unique<ArraySource>(array);
}

}  // namespace pmgpu::detail::tables
