#include <pmgpu/array_files.hpp>
#include <pmgpu/graph_export.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/table_files.hpp>

#include "base/os/temp_folder.hpp"
#include "formats/files/file_type.hpp"
#include "formats/text/text_output.hpp"
#include "native/bindings.hpp"
#include "native/tables.hpp"

namespace pmgpu::python {
namespace {

using FilePath = std::filesystem::path;
using Warnings = std::vector<std::string>;

/// Keyword arguments, each of which must be taken.
class Keywords {
 public:
  Keywords(const nb::dict& given, std::string_view kind) : kind_(kind) { left_.update(given); }

  template <class T>
  void take(const char* key, T& target) {
    known_ += fmt::format("{}{}", known_.empty() ? "" : ", ", key);
    const nb::object value = left_.attr("pop")(key, nb::none());
    if (value.is_none() || nb::try_cast(value, target)) return;
    fail(Errc::wrong_type, "option {} cannot be {}", key, escape(nb::repr(value).c_str()));
  }

  template <class T>
  void take_choice(const char* key, T& target,
                   std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::optional<std::string> name;
    take(key, name);
    if (name) target = choice_named(*name, key, choices);
  }

  void require_all_taken() const {
    if (left_.empty()) return;
    fail(Errc::wrong_type, "{} is no option for {}; there are {}",
         quote(nb::str((*left_.begin()).first).c_str()), kind_, known_);
  }

 private:
  std::string_view kind_;
  nb::dict left_;
  std::string known_;
};

struct ImportTarget {
  Owned<Transaction> transaction;
  std::string name;
  std::uint64_t host_memory;
  FilePath temp_dir;
};

Warnings import_graph_file(const Owned<ImportTarget>& target, const FilePath& file,
                           const std::string& format, const nb::dict& given) {
  GraphImportOptions options{
      .format = format,
      .writer = {true, target->host_memory, target->temp_dir, polling_progress()}};
  Keywords keywords(given, "a graph");
  keywords.take("directed", options.writer.directed);
  keywords.take("vertices", options.vertices);
  keywords.take("source_column", options.source_column);
  keywords.take("target_column", options.target_column);
  keywords.take("weight_column", options.weight_column);
  keywords.take("comments", options.comments);
  keywords.take("encoding", options.encoding);
  keywords.take("header", options.header);
  keywords.take("separator", options.separator);
  keywords.take_choice(
      "ids", options.ids,
      {{"auto", IdKind::automatic}, {"integer", IdKind::integer}, {"text", IdKind::text}});
  keywords.require_all_taken();
  return interruptibly([&] {
    ImportedGraph graph = read_graph(file, options);
    graph.writer.write(*target->transaction, target->name);
    return graph.warnings;
  });
}

Warnings import_csv_file(const Owned<ImportTarget>& target, const FilePath& file,
                         const std::optional<Owned<Table>>& extended, const nb::dict& given) {
  CsvOptions options{.temp_dir = target->temp_dir, .progress = polling_progress()};
  if (extended) options.like = **extended;
  std::map<std::string, std::string> types;
  Keywords keywords(given, "a CSV table");
  keywords.take("separator", options.separator);
  keywords.take("header", options.header);
  keywords.take("skip_rows", options.skip_rows);
  keywords.take("encoding", options.encoding);
  keywords.take("nulls", options.nulls);
  keywords.take("types", types);
  keywords.take("pad_rows", options.pad_rows);
  keywords.take("keep_empty_rows", options.keep_empty_rows);
  keywords.take("keep_na", options.keep_na);
  keywords.take("quoted_text", options.quoted_text);
  keywords.take_choice("decimal", options.decimal, {{"point", '.'}, {"comma", ','}});
  keywords.take_choice("date_order", options.date_order,
                       {{"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}, {"ymd", DateOrder::ymd}});
  keywords.require_all_taken();
  for (const auto& [column, type] : types) options.types[column] = column_type_named(type);
  return interruptibly([&] {
    const CsvFile csv(file, options);
    csv.write(*target->transaction, target->name, {extended.has_value(), target->host_memory});
    return csv.warnings();
  });
}

std::string_view kind_of_import(const FilePath& file, std::string_view format) {
  if (is_columnar_file(file, format)) return "columnar";
  const ObjectKind kind = kind_of_file(file, format);
  if (kind == ObjectKind::array) return "array";
  return kind == ObjectKind::table ? "table" : "graph";
}

void bind_imports(nb::module_& module) {
  module.def("kind_of_file", &kind_of_import, WithoutGil());
  module.def("temp_folder", &detail::temp_folder, WithoutGil());
  bind_owned<ImportTarget>(module, "ImportTarget")
      .def_static("of",
                  [](const Owned<Transaction>& transaction, std::string name,
                     std::uint64_t host_memory, FilePath temp_dir) {
                    return own(ImportTarget{transaction, std::move(name), host_memory,
                                            std::move(temp_dir)});
                  })
      .def("import_graph", &import_graph_file)
      .def("import_csv", &import_csv_file, nb::arg("file"), nb::arg("extended").none(),
           nb::arg("options"));

  using Self = Owned<ArrayFile>;
  bind_owned<ArrayFile>(module, "ArrayFile")
      .def_static("open",
                  [](const FilePath& file, const std::string& format, const FilePath& temp_dir) {
                    return interruptibly([&] {
                      return Self::make(file,
                                        ArrayImportOptions{format, temp_dir, polling_progress()});
                    });
                  })
      .def("names", [](const Self& self, std::string_view name) { return self->names(name); })
      .def("warnings", [](const Self& self) { return self->warnings(); })
      .def("write",
           [](const Self& self, const Owned<Transaction>& transaction, std::string_view name) {
             interruptibly([&] { self->write(*transaction, name); });
           });
}

void bind_exports(nb::module_& module) {
  module.def("is_columnar_format", &is_columnar_format);
  module.def("export_arrays", [](const Owned<Namespace>& ns, std::string_view name,
                                 const FilePath& file, const std::string& format) {
    interruptibly([&] { export_arrays(*ns, name, file, {format, polling_progress()}); });
  });
  module.def("export_graph",
             [](const Owned<Graph>& graph, const FilePath& file, const std::string& format) {
               return interruptibly([&] {
                 return export_graph(*graph, file, {format, {}, polling_progress()}).warnings;
               });
             });
  module.def("export_csv", [](const Owned<Table>& table, const FilePath& file) {
    interruptibly([&] { export_csv(*table, file, polling_progress()); });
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

}  // namespace

void bind_files(nb::module_& module) {
  bind_imports(module);
  bind_exports(module);
}

}  // namespace pmgpu::python
