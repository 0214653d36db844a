#include "formats/text/text_output.hpp"
#include "native/bindings.hpp"
#include "native/columnar.hpp"
#include "store/commit/changes.hpp"

namespace pmgpu::python {
namespace {

using FilePath = std::filesystem::path;
using Warnings = std::vector<std::string>;

std::string as_keyword(std::string_view flag) {
  const std::map<std::string_view, std::string_view> irregular{{"--as", "kind"},
                                                               {"--null", "nulls"},
                                                               {"--replace", "replace=True"},
                                                               {"--type", "types"},
                                                               {"--undirected", "directed"}};
  const std::string_view name = flag.substr(0, flag.find(' '));
  std::string keyword(irregular.contains(name) ? irregular.at(name) : name.substr(2));
  std::ranges::replace(keyword, '-', '_');
  return name == flag ? keyword : fmt::format("{}=\"{}\"", keyword, flag.substr(name.size() + 1));
}

FrontEnd front_end_of(Warnings& warnings, ColumnarFormats columnar) {
  return {[&warnings](const std::string& message) { warnings.push_back(message); },
          polling_progress(), std::move(columnar), as_keyword, Errc::wrong_type};
}

template <class T>
bool take(const nb::dict& keywords, const char* key, T& target) {
  const nb::object value = keywords.attr("get")(key);
  if (value.is_none() || nb::try_cast(value, target)) return !value.is_none();
  fail(Errc::wrong_type, "option {} cannot be {}", key, escape(nb::repr(value).c_str()));
}

template <class T>
void take(const nb::dict& keywords, const char* key, T& target,
          std::initializer_list<std::pair<std::string_view, T>> choices) {
  if (std::string name; take(keywords, key, name)) target = choice_named(name, key, choices);
}

void take_reader_options(const nb::dict& keywords, ImportOptions& options) {
  for (const auto& [key, value] : keywords) options.given.emplace_back(nb::str(key).c_str());
  take(keywords, "header", options.header);
  take(keywords, "separator", options.separator);
  take(keywords, "encoding", options.encoding);
  take(keywords, "columns", options.columns);

  GraphImportOptions& graph = options.graph;
  take(keywords, "directed", graph.writer.directed);
  take(keywords, "vertices", graph.vertices);
  take(keywords, "source_column", graph.source_column);
  take(keywords, "target_column", graph.target_column);
  take(keywords, "weight_column", graph.weight_column);
  take(keywords, "comments", graph.comments);
  take(keywords, "ids", graph.ids,
       {{"auto", IdKind::automatic}, {"integer", IdKind::integer}, {"text", IdKind::text}});

  CsvOptions& csv = options.csv;
  take(keywords, "skip_rows", csv.skip_rows);
  take(keywords, "nulls", csv.nulls);
  take(keywords, "pad_rows", csv.pad_rows);
  take(keywords, "keep_empty_rows", csv.keep_empty_rows);
  take(keywords, "keep_na", csv.keep_na);
  take(keywords, "quoted_text", csv.quoted_text);
  take(keywords, "decimal", csv.decimal, {{"auto", std::nullopt}, {"point", '.'}, {"comma", ','}});
  take(keywords, "date_order", csv.date_order,
       {{"auto", DateOrder::automatic},
        {"dmy", DateOrder::dmy},
        {"mdy", DateOrder::mdy},
        {"ymd", DateOrder::ymd}});
  std::map<std::string, std::string> types;
  take(keywords, "types", types);
  for (const auto& [column, type] : types) csv.types[column] = column_type_named(type);
}

/// A prepared import, with all that it refers to.
struct BoundImport {
  Owned<Namespace> ns;
  Destination destination;
  ImportOptions options;
  Warnings warnings;
  FrontEnd front_end;
  Prepared prepared{};
};

/// Returns it with its kind, the names that it creates, those that must go, and whether it appends.
auto prepare(const Owned<Namespace>& ns, const FilePath& path, const RunOptions& run,
             decltype(Destination::pending) pending, const FilePath& file, const nb::dict& common,
             const nb::dict& keywords, nb::handle read_columnar) {
  const auto job = own(BoundImport{ns, {path, &*ns, std::move(pending)}});
  Destination& to = job->destination;
  take(common, "name", to.name);
  take(common, "append", to.append);
  take(common, "replace", to.replace);
  take(common, "temp_dir", to.temp_dir);
  to.context = Context(run);
  take(common, "format", job->options.format);
  take(common, "kind", job->options.kind,
       {{"graph", ObjectKind::graph}, {"table", ObjectKind::table}, {"array", ObjectKind::array}});
  take_reader_options(keywords, job->options);
  job->front_end = front_end_of(job->warnings, {.read = columnar_reader(read_columnar)});
  return interruptibly([&] {
    job->prepared = prepare_import({file, job->options, to, job->front_end});
    const auto& [kind, names, write] = job->prepared;
    return std::tuple(job, to_string(kind), names, to.displaced(kind, names, as_keyword),
                      to.extends(kind));
  });
}

/// Returns the warnings, and the attributes of the arrays that it created.
auto write_prepared(const Owned<BoundImport>& job, const Owned<Transaction>& transaction) {
  interruptibly([&] { job->prepared.write(*transaction); });
  std::map<std::string, Attributes> attributes;
  if (job->prepared.kind == ObjectKind::array) {
    for (const std::string& name : job->prepared.names)
      attributes[name] = changes_of(*transaction).array(name).attributes;
  }
  return std::pair(job->warnings, attributes);
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_owned<BoundImport>(module, "Import")
      .def_static("prepare", &prepare)
      .def("write", &write_prepared);
  module.def("export_object", [](const Owned<Namespace>& ns, std::string_view name,
                                 const FilePath& file, const std::string& format,
                                 const FilePath& vertices, nb::handle write_columnar) {
    Warnings warnings;
    const FrontEnd front_end = front_end_of(warnings, {.write = columnar_writer(write_columnar)});
    interruptibly([&] { export_object(*ns, name, file, {format, vertices}, front_end); });
    return warnings;
  });

  using Self = Owned<TextOutput>;
  bind_owned<TextOutput>(module, "OutputFile")
      .def_static(
          "open", [](const FilePath& file) { return Self::make(file); }, WithoutGil())
      .def("write",
           [](const Self& self, const nb::bytes& data) {
             const std::string_view bytes(data.c_str(), data.size());
             interruptibly([&] { self->add_bytes(bytes); });
           })
      .def("finish", [](const Self& self) { self->finish(); }, WithoutGil());
}

}  // namespace pmgpu::python
