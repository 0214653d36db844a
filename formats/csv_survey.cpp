#include "formats/csv_survey.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/csv_tally.hpp"
#include "store/handles.hpp"
#include "table/layout.hpp"

namespace pmgpu::detail {
namespace {

class Surveyor {
 public:
  Surveyor(const InputFile& input, const CsvOptions& options)
      : input_(input),
        options_(options),
        reader_(input, options, "finding the types"),
        tallies_(reader_.dialect().columns) {
    for (std::string& name : column_names(reader_.dialect(), survey_.warnings))
      survey_.columns.push_back({std::move(name)});
    if (options.like && reader_.dialect().header.empty()) {
      for (std::size_t i = 0; i < std::min(tallies_.size(), options.like->columns().size()); ++i) {
        survey_.columns[i].name = options.like->columns()[i].name;
      }
    }
    for (const Column& column : survey_.columns) named_types_.push_back(named_type(column.name));
  }

  CsvSurvey run() {
    tally_all();
    for (const auto& entry : options_.types) {
      const auto is_named = [&](const Column& column) { return column.name == entry.first; };
      if (std::none_of(survey_.columns.begin(), survey_.columns.end(), is_named)) {
        fail(Errc::invalid_argument, "a type is given, but {} has {}", quote(input_.name),
             tables::no_such_column(entry.first, survey_.columns));
      }
    }
    const std::vector<std::string> of_reader = reader_.warnings();
    survey_.warnings.insert(survey_.warnings.begin(), of_reader.begin(), of_reader.end());
    // Spreadsheets add separators for columns that were only formatted.
    while (tallies_.size() > reader_.dialect().needed_columns && !tallies_.back().has_text)
      tallies_.pop_back();
    survey_.columns.resize(tallies_.size());
    for (const ColumnTally& tally : tallies_) weigh(tally);
    for (std::size_t column = 0; column < tallies_.size(); ++column) decide(column);
    return std::move(survey_);
  }

 private:
  [[nodiscard]] std::optional<ColumnType> named_type(const std::string& name) const {
    if (const auto named = options_.types.find(name); named != options_.types.end())
      return named->second;
    if (!options_.like) return std::nullopt;
    const tables::Layout& stored = *Handles::state(*options_.like);
    for (std::size_t i = 0; i < stored.columns.size(); ++i) {
      const bool has_text =
          stored.columns[i].type == ColumnType::string && stored.summaries[i].values > 0;
      if (has_text && stored.columns[i].name == name) return ColumnType::string;
    }
    return std::nullopt;
  }

  void tally_all() {
    while (reader_.next_batch()) {
      survey_.rows += reader_.rows();
      parallel_for(tallies_.size(), ceil_div(256, reader_.rows() + 1),
                   [&](std::uint64_t begin, std::uint64_t end) {
                     for (std::uint64_t column = begin; column < end; ++column) {
                       ColumnTally tally =
                           std::move(tallies_[column]);  // away from its neighbours' cache lines
                       for (std::size_t row = 0; row < reader_.rows(); ++row) {
                         tally.add(reader_.cell(row, column), reader_.line(row), options_,
                                   named_types_[column].has_value());
                       }
                       tallies_[column] = std::move(tally);
                     }
                   });
    }
  }

  /// A column that can be read in just one way speaks for the others.
  void weigh(const ColumnTally& tally) {
    survey_.quotes_everything = survey_.quotes_everything && !tally.has_unquoted;
    shows_point_ =
        shows_point_ || (tally.marked.line != 0 && tally.by_point.fits && !tally.by_comma.fits);
    shows_comma_ =
        shows_comma_ || (tally.marked.line != 0 && tally.by_comma.fits && !tally.by_point.fits);
    shows_day_first_ = shows_day_first_ || (tally.day_first && !tally.month_first);
    shows_month_first_ = shows_month_first_ || (tally.month_first && !tally.day_first);
  }

  [[nodiscard]] char decimal_mark_of(const ColumnTally& tally, const std::string& name) const {
    if (options_.decimal_mark) return *options_.decimal_mark;
    if (!tally.by_point.fits || !tally.by_comma.fits || tally.marked.line == 0)
      return tally.by_comma.fits && !tally.by_point.fits ? ',' : '.';
    if (shows_point_ != shows_comma_) return shows_point_ ? '.' : ',';
    const char usual = reader_.dialect().separator == ';' ? ',' : '.';
    if (!shows_point_ && tally.marked.text.find(usual) != std::string::npos) return usual;
    refuse_csv_line(
        input_.name, tally.marked.line,
        fmt::format(
            "the mark in {}, in column {}, could stand before decimals or between thousands; "
            "pass --decimal point or --decimal comma",
            quote(tally.marked.text), quote(name)));
  }

  [[nodiscard]] DateOrder date_order_of(const ColumnTally& tally, const std::string& name) const {
    if (options_.date_order != DateOrder::automatic) return options_.date_order;
    if (!tally.day_first || !tally.month_first || tally.turnable.line == 0) {
      return tally.month_first ? DateOrder::month_first : DateOrder::day_first;
    }
    if (shows_day_first_ != shows_month_first_)
      return shows_day_first_ ? DateOrder::day_first : DateOrder::month_first;
    refuse_csv_line(input_.name, tally.turnable.line,
                    fmt::format("in {}, in column {}, the day or the month could come first; pass "
                                "--date-order dmy or --date-order mdy",
                                quote(tally.turnable.text), quote(name)));
  }

  [[nodiscard]] ColumnType guess(const ColumnTally& tally, const std::string& name) const {
    if (tally.values == 0) return ColumnType::string;
    if (tally.are_booleans) return ColumnType::boolean;
    if (tally.are_times()) return tally.has_time ? ColumnType::timestamp : ColumnType::date;
    // Beside decimal points and between commas, "1,2" is a list.
    const bool is_list = !tally.by_point.fits && shows_point_ && reader_.dialect().separator == ',';
    if (!tally.are_numbers() || is_list) return ColumnType::string;
    return (decimal_mark_of(tally, name) == '.' ? tally.by_point : tally.by_comma).type().kind;
  }

  void decide(std::size_t index) {
    const ColumnTally& tally = tallies_[index];
    Column& column = survey_.columns[index];
    const std::optional<ColumnType> named = named_types_[index];
    column.type = named ? *named : guess(tally, column.name);
    const tables::Type type = tables::type_of(column);
    CsvSpelling spelling;
    if (type.is_time()) spelling.date_order = date_order_of(tally, column.name);
    if (type.is_number()) spelling.decimal_mark = decimal_mark_of(tally, column.name);
    survey_.spellings.push_back(spelling);
    if (column.type == ColumnType::timestamp) column.scale = tally.fraction_digits;
    if (column.type == ColumnType::decimal) {
      column.scale =
          std::min((spelling.decimal_mark == '.' ? tally.by_point : tally.by_comma).scale,
                   tables::kMostDecimalScale);
    }

    if (type.is_time() && tally.has_zone) {
      survey_.warnings.push_back(
          fmt::format("the times of column {} were converted to UTC", quote(column.name)));
    }
    if (named || !type.is_string()) return;
    if (tally.has_strays()) {
      survey_.warnings.push_back(fmt::format(
          "column {} is text because of cells like {}, on line {}; --null makes such a cell a null",
          quote(column.name), quote(tally.stray.text), tally.stray.line));
    } else if (tally.strays == 0 &&
               (tally.marked.line != 0 || tally.has_time || tally.turnable.line != 0)) {
      survey_.warnings.push_back(
          fmt::format("column {} is text because its values are not all written alike; --type "
                      "shows the first that differs",
                      quote(column.name)));
    }
  }

  const InputFile& input_;
  const CsvOptions& options_;
  CsvReader reader_;
  std::vector<ColumnTally> tallies_;
  std::vector<std::optional<ColumnType>> named_types_;
  CsvSurvey survey_;
  bool shows_point_ = false;
  bool shows_comma_ = false;
  bool shows_day_first_ = false;
  bool shows_month_first_ = false;
};

}  // namespace

CsvSurvey survey_csv(const InputFile& input, const CsvOptions& options) {
  return Surveyor(input, options).run();
}

}  // namespace pmgpu::detail
