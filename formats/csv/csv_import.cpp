#include <cmath>

#include <pmgpu/table_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "formats/csv/csv_survey.hpp"
#include "formats/text/cell_values.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/quoting.hpp"
#include "table/values/calendar.hpp"
#include "table/values/values.hpp"

namespace pmgpu {

using namespace detail;

namespace {

std::optional<std::int64_t> time_units(std::string_view text, const Column& column,
                                       DateOrder order) {
  const auto moment = tables::parse_moment(text, order == DateOrder::ymd);
  if (!moment) return std::nullopt;
  const auto day = order == DateOrder::mdy ? moment->month_first : moment->day_first;
  if (day && column.type == ColumnType::timestamp) return moment->units(*day, column.scale);
  return moment->nanoseconds == 0 ? day : std::nullopt;
}

std::optional<tables::Wide> exact_units(const std::optional<CellNumber>& number, unsigned scale) {
  if (!number || !number->is_exact) return std::nullopt;
  if (number->scale == scale) return number->units;
  if (number->scale > scale) {
    const tables::Wide unit = tables::power_of_ten(number->scale - scale);
    return number->units % unit == 0 ? std::optional(number->units / unit) : std::nullopt;
  }
  if (!tables::fits_int64(number->units)) return std::nullopt;
  return number->units * tables::power_of_ten(scale - number->scale);
}

/// One column of a batch. Threads fill neighbouring ones, which so share no cache line.
class alignas(64) CsvColumn {
 public:
  CsvColumn(const CsvSurvey& survey, const CsvOptions& options, std::size_t index)
      : survey_(survey),
        options_(options),
        index_(index),
        column_(survey.columns[index]),
        spelling_(survey.spellings[index]) {}

  /// Returns the first row that it cannot read, or the number of rows.
  std::size_t read(const CsvReader& reader) {
    const std::size_t rows = reader.rows();
    nulls_.assign(rows, 0);
    integers_.clear();
    naturals_.clear();
    reals_.clear();
    floats_.clear();
    texts_.clear();
    for (std::size_t row = 0; row < rows; ++row) {
      const CsvCell cell = reader.cell(row, index_);
      if (column_.type == ColumnType::string) {
        nulls_[row] = is_null_text(cell) ? 1 : 0;
        texts_.push_back(cell.is_quoted ? without_formula_guard(cell.text) : cell.text);
        continue;
      }
      const std::string_view text = cell.is_quoted ? trim(cell.text) : cell.text;
      if (is_nan(cell)) {
        add_real(std::nan(""));
        continue;
      }
      nulls_[row] = is_null_anywhere(text, options_.nulls) || is_null_among_values(text) ? 1 : 0;
      if (!add_value(text, nulls_[row] != 0)) return row;
    }
    return rows;
  }

  [[nodiscard]] ColumnValues values() const {
    if (column_.type == ColumnType::string) return {texts_, nulls_};
    if (column_.type == ColumnType::uint64) return {naturals_, nulls_};
    if (column_.type == ColumnType::float32) return {floats_, nulls_};
    return column_.type == ColumnType::float64 ? ColumnValues{reals_, nulls_}
                                               : ColumnValues{integers_, nulls_};
  }

 private:
  [[nodiscard]] bool is_null_text(CsvCell cell) const {
    const bool is_shielded = cell.is_quoted && (!survey_.quotes_everything || options_.quoted_text);
    if (cell.text.empty()) return !is_shielded;
    return is_named_null(cell) || (cell.text == "NA" && !is_shielded && spelling_.is_na_null);
  }

  [[nodiscard]] bool is_named_null(CsvCell cell) const {
    return std::find(options_.nulls.begin(), options_.nulls.end(), cell.text) !=
           options_.nulls.end();
  }

  [[nodiscard]] bool is_nan(CsvCell cell) const {
    return cell.is_quoted && spelling_.has_quoted_nans && cell.text == kNan &&
           tables::type_of(column_).is_real() && !is_named_null(cell);
  }

  /// False if it is past the range of the column's type.
  bool add_real(double real) {
    if (column_.type == ColumnType::float64) {
      reals_.push_back(real);
      return true;
    }
    floats_.push_back(static_cast<float>(real));
    return std::isinf(floats_.back()) == std::isinf(real);
  }

  [[nodiscard]] std::optional<tables::Wide> units_of(std::string_view text) const {
    if (column_.type == ColumnType::boolean) return read_boolean(text, true);
    if (tables::type_of(column_).is_time()) return time_units(text, column_, spelling_.date_order);
    return exact_units(read_number(text, spelling_.decimal_mark), column_.scale);
  }

  bool add_value(std::string_view text, bool is_null) {
    if (tables::type_of(column_).is_real()) {
      const auto number = is_null ? CellNumber{} : read_number(text, spelling_.decimal_mark);
      return number && add_real(number->real);
    }
    const std::optional<tables::Wide> units = is_null ? 0 : units_of(text);
    if (!units) return false;
    if (column_.type == ColumnType::uint64) {
      naturals_.push_back(static_cast<std::uint64_t>(*units));
      return naturals_.back() == *units;
    }
    integers_.push_back(static_cast<std::int64_t>(*units));
    return integers_.back() == *units;
  }

  const CsvSurvey& survey_;
  const CsvOptions& options_;
  std::size_t index_;
  const Column& column_;
  CsvSpelling spelling_;
  std::vector<std::uint8_t> nulls_;
  std::vector<std::int64_t> integers_;
  std::vector<std::uint64_t> naturals_;
  std::vector<double> reals_;
  std::vector<float> floats_;
  std::vector<std::string_view> texts_;
};

void require_valid(const CsvOptions& options) {
  if (options.decimal.value_or('.') != '.' && options.decimal != ',') {
    fail(Errc::invalid_argument, "the decimal mark must be a point or a comma");
  }
  const char separator = options.separator.value_or(',');
  if (separator == '"' || separator == '\n' || separator == '\r' || (separator & 0x80) != 0) {
    fail(Errc::invalid_argument, "{} cannot be the separator", quote({&separator, 1}));
  }
}

}  // namespace

struct CsvFile::State {
  InputFile input;
  CsvOptions options;
  CsvSurvey survey;
};

CsvFile::CsvFile(const std::filesystem::path& file, const CsvOptions& options) {
  require_valid(options);
  state_ = std::make_unique<State>(
      State{InputFile::open(file, options.temp_dir, InputFile::Packed::as_it_is), options});
  state_->survey = survey_csv(state_->input, options);
}

CsvFile::CsvFile(CsvFile&&) noexcept = default;
CsvFile& CsvFile::operator=(CsvFile&&) noexcept = default;
CsvFile::~CsvFile() = default;

const CsvFile::State& CsvFile::state() const {
  if (!state_) fail(Errc::invalid_argument, "this CSV file has been moved from");
  return *state_;
}

const std::vector<Column>& CsvFile::columns() const& { return state().survey.columns; }
std::uint64_t CsvFile::rows() const { return state().survey.rows; }
const std::vector<std::string>& CsvFile::warnings() const& { return state().survey.warnings; }

void CsvFile::write(Transaction& transaction, std::string_view name,
                    const TableWriterOptions& options) const {
  const InputFile& input = state().input;
  const CsvSurvey& survey = state_->survey;
  TableWriter writer(transaction, name, survey.columns, options);
  CsvReader reader(input, state_->options, "storing");
  std::vector<CsvColumn> parsed;
  parsed.reserve(survey.columns.size());
  for (std::size_t i = 0; i < survey.columns.size(); ++i)
    parsed.emplace_back(survey, state_->options, i);
  std::vector<ColumnValues> batch(parsed.size());
  std::vector<std::size_t> good_rows(parsed.size());
  std::uint64_t rows = 0;
  while (reader.next_batch()) {
    parallel_for(parsed.size(), ceil_div(256, reader.rows() + 1),
                 [&](std::uint64_t begin, std::uint64_t end) {
                   for (std::uint64_t i = begin; i < end; ++i) {
                     good_rows[i] = parsed[i].read(reader);
                     batch[i] = parsed[i].values();
                   }
                 });
    const std::size_t worst =
        std::min_element(good_rows.begin(), good_rows.end()) - good_rows.begin();
    if (const std::size_t row = good_rows[worst]; row < reader.rows()) {
      const Column& column = survey.columns[worst];
      reader.refuse(reader.line(row),
                    fmt::format("{} is no {}, as column {} needs; see --type and --null",
                                quote(reader.cell(row, worst).text), tables::type_of(column).name(),
                                quote(column.name)));
    }
    writer.add(batch);
    rows += reader.rows();
  }
  if (rows != survey.rows) input.refuse("it changed while it was being read");
  writer.finish();
}

}  // namespace pmgpu
