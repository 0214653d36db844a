#include "formats/csv/csv_survey.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "formats/csv/csv_tally.hpp"
#include "store/handles.hpp"
#include "table/storage/layout.hpp"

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
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      named_types_.push_back(named_type(survey_.columns[i].name));
      tallies_[i].has_named_type = named_types_[i].has_value();
      tallies_[i].are_float32 = stored_type(survey_.columns[i].name) == ColumnType::float32;
      tallies_[i].separator = reader_.dialect().separator;
    }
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
    weigh_quotes();
    for (std::size_t column = 0; column < tallies_.size(); ++column) {
      if (named_types_[column] != ColumnType::string && !is_quoted_text(tallies_[column]))
        weigh(tallies_[column]);
    }
    for (std::size_t column = 0; column < tallies_.size(); ++column) decide(column);
    decide_nulls();
    warn_of_totals();
    return std::move(survey_);
  }

 private:
  /// That of the table to be joined, where it has a value or was asked for.
  [[nodiscard]] std::optional<ColumnType> stored_type(const std::string& name) const {
    if (!options_.like) return std::nullopt;
    const tables::Layout& stored = *Handles::state(*options_.like);
    for (std::size_t i = 0; i < stored.columns.size(); ++i) {
      const bool counts = stored.summaries[i].values > 0 || stored.summaries[i].type.is_float32();
      if (stored.columns[i].name == name && counts) return stored.columns[i].type;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<ColumnType> named_type(const std::string& name) const {
    if (const auto named = options_.types.find(name); named != options_.types.end())
      return named->second;
    return stored_type(name) == ColumnType::string ? std::optional(ColumnType::string)
                                                   : std::nullopt;
  }

  void tally_all() {
    while (reader_.next_batch()) {
      survey_.rows += reader_.rows();
      if (const std::size_t rows = reader_.rows(); rows > 0) {
        last_label_ = {reader_.line(rows - 1),
                       to_lower(reader_.cell(rows - 1, 0).text.substr(0, 20))};
      }
      parallel_for(tallies_.size(), ceil_div(256, reader_.rows() + 1),
                   [&](std::uint64_t begin, std::uint64_t end) {
                     for (std::uint64_t column = begin; column < end; ++column) {
                       ColumnTally tally =
                           std::move(tallies_[column]);  // away from its neighbours' cache lines
                       for (std::size_t row = 0; row < reader_.rows(); ++row) {
                         tally.add(reader_.cell(row, column), reader_.line(row), options_);
                       }
                       tallies_[column] = std::move(tally);
                     }
                   });
    }
  }

  [[nodiscard]] bool any_column(bool ColumnTally::* flag) const {
    return std::any_of(tallies_.begin(), tallies_.end(), std::mem_fn(flag));
  }

  void weigh_quotes() {
    const HeaderQuoting header = reader_.dialect().quoting;
    has_bare_cells_ = any_column(&ColumnTally::has_bare_cell);
    quotes_words_ = any_column(&ColumnTally::has_quoted_word);
    all_quotes_mean_text_ =
        header == HeaderQuoting::marks_text ||
        (header == HeaderQuoting::as_needed && !has_bare_cells_ && !quotes_words_);
    survey_.quotes_everything = !all_quotes_mean_text_ && !any_column(&ColumnTally::has_unquoted);
  }

  /// R, pyarrow and export_csv quote text and leave numbers bare.
  [[nodiscard]] bool is_quoted_text(const ColumnTally& tally) const {
    if (options_.quoted_text) return tally.has_quoted;
    if (tally.values == 0 || tally.has_bare_cell) return false;
    return all_quotes_mean_text_ || (has_bare_cells_ && !tally.needs_quotes && !tally.are_times());
  }

  /// NA is also Namibia, North America and sodium.
  void decide_nulls() {
    const HeaderQuoting header = reader_.dialect().quoting;
    bool is_among_values = false;
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      is_among_values =
          is_among_values || (tallies_[i].has_na && survey_.columns[i].type != ColumnType::string);
    }
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const ColumnTally& tally = tallies_[i];
      const bool is_rest_quoted =
          !tally.has_bare_cell && !survey_.quotes_everything &&
          (tally.has_quoted || quotes_words_ || header == HeaderQuoting::all);
      CsvSpelling& spelling = survey_.spellings[i];
      spelling.is_na_null = !options_.keep_na && (is_among_values || is_rest_quoted);
      spelling.has_quoted_nans = tally.has_bare_cell && header != HeaderQuoting::all;
      if (spelling.is_na_null && tally.has_na && tally.has_bare_cell &&
          survey_.columns[i].type == ColumnType::string) {
        warn(survey_.columns[i],
             "has nulls for a bare NA, as other columns do; --keep-na keeps it as text");
      }
    }
  }

  /// Where semicolons part the cells, the comma is the usual mark, and it takes more to doubt it.
  [[nodiscard]] static bool looks_like_lists(const ColumnTally& tally) {
    if (tally.separator == ';') return has_decimal_commas(tally) && tally.list_signs.has_twins();
    return tally.has_long_list ||
           (has_decimal_commas(tally) && tally.list_signs.is_padded_unevenly());
  }

  [[nodiscard]] static bool has_decimal_commas(const ColumnTally& tally) {
    return tally.marked.line != 0 && tally.by_comma.fits && !tally.by_point.fits;
  }

  /// Beside decimal points or other lists, "1,2" is a list too.
  [[nodiscard]] bool are_lists(const ColumnTally& tally) const {
    if (options_.decimal || !has_decimal_commas(tally) || tally.by_comma.are_whole) return false;
    return looks_like_lists(tally) || shows_point_ || (shows_lists_ && tally.separator != ';');
  }

  /// Where commas part the cells, nobody writes a bare 1.234 for a thousand.
  [[nodiscard]] static bool has_decimal_points(const ColumnTally& tally) {
    const bool is_usual = tally.separator == ',' && !tally.has_quoted;
    return tally.marked.line != 0 && tally.by_point.fits && (!tally.by_comma.fits || is_usual);
  }

  /// A column that can be read in just one way speaks for the others.
  void weigh(const ColumnTally& tally) {
    shows_point_ = shows_point_ || has_decimal_points(tally);
    shows_lists_ = shows_lists_ || looks_like_lists(tally);
    shows_comma_ = shows_comma_ || (has_decimal_commas(tally) && !looks_like_lists(tally));
    shows_day_first_ = shows_day_first_ || (tally.day_first && !tally.month_first);
    shows_month_first_ = shows_month_first_ || (tally.month_first && !tally.day_first);
  }

  [[nodiscard]] char decimal_mark_of(const ColumnTally& tally, const std::string& name) const {
    if (options_.decimal) return *options_.decimal;
    if (!tally.by_point.fits || !tally.by_comma.fits || tally.marked.line == 0)
      return tally.by_comma.fits && !tally.by_point.fits ? ',' : '.';
    if (has_decimal_points(tally)) return '.';
    // A stray list such as "1,2" must not make thousands of 2.125.
    const bool needs_more = shows_comma_ && tally.separator != ';' && tally.by_comma.are_whole;
    if (shows_point_ != shows_comma_ && !needs_more) return shows_point_ ? '.' : ',';
    const char usual = reader_.dialect().separator == ';' ? ',' : '.';
    if (!shows_point_ && !shows_comma_ && tally.marked.text.find(usual) != std::string::npos)
      return usual;
    reader_.refuse(
        tally.marked.line,
        fmt::format(
            "the mark in {}, in column {}, could stand before decimals or between thousands; "
            "pass --decimal point or --decimal comma",
            quote(tally.marked.text), quote(name)));
  }

  [[nodiscard]] DateOrder date_order_of(const ColumnTally& tally, const std::string& name) const {
    if (options_.date_order != DateOrder::automatic) return options_.date_order;
    if (tally.may_be_short_iso && tally.short_year.line != 0) {
      reader_.refuse(tally.short_year.line,
                     fmt::format("in {}, in column {}, the year could come first or last; pass "
                                 "--date-order ymd, dmy or mdy",
                                 quote(tally.short_year.text), quote(name)));
    }
    if (!tally.day_first || !tally.month_first || tally.turnable.line == 0) {
      return tally.month_first ? DateOrder::mdy : DateOrder::dmy;
    }
    if (shows_day_first_ != shows_month_first_)
      return shows_day_first_ ? DateOrder::dmy : DateOrder::mdy;
    reader_.refuse(tally.turnable.line,
                   fmt::format("in {}, in column {}, the day or the month could come first; pass "
                               "--date-order dmy or --date-order mdy",
                               quote(tally.turnable.text), quote(name)));
  }

  [[nodiscard]] ColumnType guess(const ColumnTally& tally, const std::string& name) const {
    if (tally.values == 0) return stored_type(name).value_or(ColumnType::string);
    // Quotes do not make text of a column that is stored as something else.
    if (is_quoted_text(tally) && !stored_type(name)) return ColumnType::string;
    if (tally.are_booleans) return ColumnType::boolean;
    if (tally.are_times()) return tally.has_time ? ColumnType::timestamp : ColumnType::date;
    if (!tally.are_numbers() || (are_lists(tally) && !stored_type(name))) return ColumnType::string;
    if (tally.are_float32) return ColumnType::float32;
    return (decimal_mark_of(tally, name) == '.' ? tally.by_point : tally.by_comma).type().kind;
  }

  void decide(std::size_t index) {
    const ColumnTally& tally = tallies_[index];
    Column& column = survey_.columns[index];
    const std::optional<ColumnType> named = named_types_[index];
    column.type = named ? *named : guess(tally, column.name);
    column.is_inferred = !named && column.type == ColumnType::decimal;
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
    if (!named)
      warn_of(tally, column, spelling.decimal_mark == '.' ? tally.by_point : tally.by_comma);
    if (type.is_time() && tally.has_zone) warn(column, "was converted to UTC");
  }

  void warn(const Column& column, std::string_view what) {
    survey_.warnings.push_back(fmt::format("column {} {}", quote(column.name), what));
  }
  void warn(const Column& column, std::string_view what, const CsvExample& example,
            std::string_view remedy) {
    if (example.line != 0) {
      warn(column,
           fmt::format("{} {}, on line {}; {}", what, quote(example.text), example.line, remedy));
    }
  }

  /// Such a row is kept, since it may be data: Total is also a company.
  void warn_of_totals() {
    constexpr std::array<std::string_view, 5> kLabels{"total", "total:", "totals", "grand total",
                                                      "sum"};
    if (std::find(kLabels.begin(), kLabels.end(), last_label_.text) == kLabels.end()) return;
    survey_.warnings.push_back(fmt::format(
        "line {} looks like a row of totals; it is stored as a row, so sums count it too",
        last_label_.line));
  }

  /// Of a guess that may surprise.
  void warn_of(const ColumnTally& tally, const Column& column, const NumberTally& numbers) {
    const tables::Type type = tables::type_of(column);
    if (column.type == ColumnType::float64) {
      warn(column, "is float64, which drops digits of", numbers.too_fine,
           "--type can make it decimal or string");
    }
    if (type.is_number() && numbers.are_whole)
      warn(column, "was read as thousands in", numbers.grouped, "--type can make it string");
    if (type.is_time() && options_.date_order == DateOrder::automatic) {
      warn(column, "was read with the year last in", tally.short_year,
           "--date-order ymd puts it first");
    }
    if (type.is_number() && !type.is_float32() && stored_type(column.name) == ColumnType::float32)
      warn(column, "becomes float64 to keep the new digits; --type can round them to float32");
    if (!type.is_string()) return;
    if (tally.has_strays()) {
      warn(column, "is text because of cells like", tally.stray, "--null makes such a cell a null");
    } else if (tally.strays == 0 && is_quoted_text(tally)) {
      if (!options_.quoted_text) {
        warn(column, "is text because its values are quoted; --type changes that");
      }
    } else if (are_lists(tally)) {
      warn(column, "is text because the comma may part a list in", tally.marked,
           "--decimal comma reads numbers");
    } else if (tally.strays == 0 &&
               (tally.marked.line != 0 || tally.has_time || tally.turnable.line != 0)) {
      warn(column,
           "is text because its values are not all written alike; --type shows the first that "
           "differs");
    }
  }

  const InputFile& input_;
  const CsvOptions& options_;
  CsvReader reader_;
  std::vector<ColumnTally> tallies_;
  std::vector<std::optional<ColumnType>> named_types_;
  CsvSurvey survey_;
  CsvExample last_label_;
  bool has_bare_cells_ = false;
  bool quotes_words_ = false;
  bool all_quotes_mean_text_ = false;
  bool shows_lists_ = false;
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
