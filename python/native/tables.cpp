#include "native/tables.hpp"

#include "native/bindings.hpp"
#include "store/handles.hpp"
#include "table/placed_query.hpp"
#include "table/results/shard_results.hpp"
#include "table/storage/column_cursor.hpp"

namespace pmgpu::python {
namespace {

/// Rows of a column: a word each, or for strings their offsets in the text, with one for the end.
/// Nulls have a byte each, or there are none. The word of a float32 is that of a double.
template <template <class> class Vector>
using ColumnArrays = std::tuple<Vector<std::int64_t>, Vector<std::uint8_t>, Vector<std::uint8_t>>;
template <class T>
using StdVector = std::vector<T>;

void add_rows(const Owned<TableWriter>& self, const std::vector<std::string>& types,
              const std::vector<ColumnArrays<VectorIn>>& given) {
  interruptibly([&] {
    std::vector<std::vector<std::string_view>> strings(given.size());
    std::vector<std::vector<float>> floats(given.size());
    std::vector<ColumnValues> columns(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto& [words, nulls, text] = given[i];
      const ColumnType type = column_type_named(types.at(i));
      columns[i] = {span_of(words), span_of(nulls)};
      if (type == ColumnType::uint64) {
        columns[i].values =
            std::span(reinterpret_cast<const std::uint64_t*>(words.data()), words.size());
      } else if (type == ColumnType::float64) {
        columns[i].values = std::span(reinterpret_cast<const double*>(words.data()), words.size());
      } else if (type == ColumnType::float32) {
        for (const std::int64_t word : span_of(words))
          floats[i].push_back(static_cast<float>(std::bit_cast<double>(word)));
        columns[i].values = floats[i];
      } else if (type == ColumnType::string) {
        const std::string_view all(reinterpret_cast<const char*>(text.data()), text.size());
        for (std::size_t row = 1; row < words.size(); ++row)
          strings[i].push_back(all.substr(words(row - 1), words(row) - words(row - 1)));
        columns[i].values = strings[i];
      }
    }
    self->add(columns);
  });
}

class ColumnReader {
 public:
  ColumnReader(Table table, std::string_view column)
      : table_(std::move(table)),
        place_(Handles::state(table_)->column_named(column)),
        cursor_(*Handles::state(table_), place_) {}

  ColumnArrays<StdVector> read(std::uint64_t first, std::uint64_t count) {
    if (first > table_.rows() || count > table_.rows() - first) {
      fail(Errc::invalid_argument, "table {} has only {} rows", quote(table_.name()),
           table_.rows());
    }
    const bool is_text = table_.columns()[place_].type == ColumnType::string;
    std::vector<std::int64_t> words(is_text ? 1 : 0);
    std::vector<std::uint8_t> nulls(count);
    std::vector<std::uint8_t> text;
    words.reserve(count + 1);
    for (std::uint64_t row = 0; row < count; ++row) {
      const Value cell = cursor_.at(first + row);
      nulls[row] = tables::is_null(cell) ? 1 : 0;
      if (const auto* string = std::get_if<std::string>(&cell))
        text.insert(text.end(), string->begin(), string->end());
      words.push_back(is_text ? std::ssize(text) : word_in(cell));
    }
    return {std::move(words), std::move(nulls), std::move(text)};
  }

 private:
  static std::int64_t word_in(const Value& cell) {
    if (tables::is_null(cell)) return 0;
    if (const auto* real = std::get_if<double>(&cell)) return std::bit_cast<std::int64_t>(*real);
    return static_cast<std::int64_t>(tables::exact_of(cell).units);
  }

  Table table_;
  std::size_t place_;
  tables::ColumnCursor cursor_;
};

nb::object cell_of(const Value& value, const nb::module_& makers) {
  if (tables::is_null(value)) return nb::none();
  if (const auto* truth = std::get_if<bool>(&value)) return nb::bool_(*truth);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return nb::int_(*integer);
  if (const auto* real = std::get_if<double>(&value)) return nb::float_(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return nb::cast(*text);
  if (const auto* date = std::get_if<Date>(&value)) return makers.attr("date")(date->days);
  if (const auto* time = std::get_if<Timestamp>(&value))
    return makers.attr("timestamp")(time->units, time->scale);
  return makers.attr("exact")(format_value(value));
}

/// `makers` is the module that makes Python's dates, timestamps and exact numbers.
auto tuple_of(const QueryResult& result, const nb::module_& makers) {
  nb::typed<nb::list, nb::any> rows;
  for (const std::vector<Value>& row : result.rows) {
    nb::list cells;
    for (const Value& value : row) cells.append(cell_of(value, makers));
    rows.append(nb::tuple(cells));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  std::vector<std::tuple<bool, bool>> traits;
  traits.reserve(result.traits.size());
  for (const ResultTraits each : result.traits)
    traits.emplace_back(each.is_float32, each.reads_declared_decimal);
  return std::tuple(result.columns, rows, result.groups, traits);
}

void bind_stored_table(nb::module_& module) {
  using Self = Owned<Table>;
  bind_owned<Table>(module, "Table")
      .def_static(
          "open",
          [](const Owned<Namespace>& ns, std::string_view name) { return Self::make(*ns, name); },
          WithoutGil())
      .def_prop_ro("rows", [](const Self& self) { return self->rows(); })
      .def_prop_ro("columns", [](const Self& self) {
        std::vector<ColumnTuple> tuples;
        tuples.reserve(self->columns().size());
        for (const Column& column : self->columns()) {
          tuples.emplace_back(column.name, to_string(column.type), column.scale,
                              column.is_inferred);
        }
        return tuples;
      });

  using Reader = Owned<ColumnReader>;
  bind_owned<ColumnReader>(module, "ColumnReader")
      .def_static("open", [](const Self& table,
                             std::string_view column) { return Reader::make(*table, column); })
      .def("read", [](const Reader& self, std::uint64_t first, std::uint64_t count) {
        auto [words, nulls, text] = interruptibly([&] { return self->read(first, count); });
        return ColumnArrays<VectorOut>(to_numpy(std::move(words)), to_numpy(std::move(nulls)),
                                       to_numpy(std::move(text)));
      });

  using Writer = Owned<TableWriter>;
  bind_owned<TableWriter>(module, "TableWriter")
      .def_static(
          "open",
          [](const Owned<Transaction>& transaction, std::string_view name, bool append,
             const RunOptions& options, const std::vector<ColumnTuple>& columns) {
            return Writer::make(*transaction, name, columns_of(columns),
                                TableWriterOptions{.append = append, .context = Context(options)});
          },
          WithoutGil())
      .def("add", &add_rows)
      .def("finish", [](const Writer& self) { interruptibly([&] { self->finish(); }); });
}

template <class Stored>
Owned<tables::PlacedQuery> open_query(const Owned<Stored>& stored, const QueryText& text,
                                      const RunOptions& options) {
  return interruptibly(
      [&] { return Owned<tables::PlacedQuery>::make(tables::source_of(*stored), text, options); });
}

auto merge_shards(const QueryText& text, const std::vector<nb::bytes>& packs,
                  const nb::module_& makers) {
  const std::vector<std::string_view> views = views_of(packs);
  return tuple_of(interruptibly([&] { return tables::merge_groups(text, views); }), makers);
}

void bind_query(nb::module_& module) {
  using Self = Owned<tables::PlacedQuery>;
  nb::class_<QueryText>(module, "QueryText")
      .def(nb::init<std::string, std::string, std::string, std::string,
                    std::optional<std::uint64_t>>());
  bind_owned<tables::PlacedQuery>(module, "Query")
      .def_static("open", &open_query<Table>)
      .def_static("open", &open_query<Array>)
      .def("run",
           [](const Self& self, const nb::module_& makers) {
             return tuple_of(interruptibly([&] { return self->engine.run(); }), makers);
           })
      .def("run_as_shard",
           [](const Self& self) {
             const std::string pack = interruptibly([&] { return self->engine.run_as_shard(); });
             return nb::bytes(pack.data(), pack.size());
           })
      .def_prop_ro("bytes_read", [](const Self& self) { return self->engine.bytes_read(); })
      .def("where",
           [](const Self& self) { return where_of(self->chosen.placement, self->engine.path()); });
  module.def("merge_shards", &merge_shards);
}

}  // namespace

ColumnType column_type_named(std::string_view name) {
  return enum_named(name, ColumnType::boolean, ColumnType::float32, "column type");
}

std::vector<Column> columns_of(const std::vector<ColumnTuple>& tuples) {
  std::vector<Column> columns;
  columns.reserve(tuples.size());
  for (const auto& [name, type, scale, is_inferred] : tuples)
    columns.push_back({name, column_type_named(type), scale, is_inferred});
  return columns;
}

void bind_tables(nb::module_& module) {
  bind_stored_table(module);
  bind_query(module);
}

}  // namespace pmgpu::python
