#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/dispatcher.hpp"
#include "formats/files/decoders.hpp"
#include "formats/files/file_type.hpp"

namespace pmgpu::detail {
namespace {

TableWriterOptions table_options(const Destination& to) {
  return {.append = to.extends(ObjectKind::table), .context = to.context};
}

Prepared prepare_graph(const Import& import) {
  const auto& [file, options, to, front_end] = import;
  if (options.separator == '\0')
    fail(Errc::invalid_argument, "{} none is for tables", front_end.spell("--separator"));
  GraphImportOptions own = options.graph;
  own.format = options.format;
  own.header = options.header;
  own.separator = options.separator;
  own.encoding = options.encoding;
  own.writer.context = to.context;
  own.writer.temp_dir = to.spill_folder();
  own.writer.progress = front_end.progress;
  const auto graph = std::make_shared<ImportedGraph>(read_graph(file, own));
  std::ranges::for_each(graph->warnings, front_end.warn);
  return {ObjectKind::graph, {to.name}, [graph, name = to.name](Transaction& transaction) {
            graph->writer.write(transaction, name);
          }};
}

Prepared prepare_csv(const Import& import) {
  const auto& [file, options, to, front_end] = import;
  CsvOptions own = options.csv;
  own.header = options.header;
  own.separator = options.separator;
  own.encoding = options.encoding;
  if (to.extends(ObjectKind::table)) own.like = Table(*to.ns, to.name);
  own.temp_dir = to.spill_folder();
  own.progress = front_end.progress;
  const auto csv = std::make_shared<CsvFile>(file, own);
  std::ranges::for_each(csv->warnings(), front_end.warn);
  return {ObjectKind::table,
          {to.name},
          [csv, name = to.name, how = table_options(to)](Transaction& transaction) {
            csv->write(transaction, name, how);
          }};
}

Prepared prepare_columnar(const Import& import) {
  // Opening it would spoil a named pipe.
  if (access(import.file.c_str(), R_OK) != 0) fail_system(errno, "open", import.file.string());
  const auto write = [import, how = table_options(import.destination)](Transaction& transaction) {
    const auto& [file, options, to, front_end] = import;
    std::ranges::for_each(front_end.columnar.read(file, options.columns, transaction, to.name, how),
                          front_end.warn);
  };
  return {ObjectKind::table, {import.destination.name}, write};
}

Prepared prepare_arrays(const Import& import) {
  const auto& [file, options, to, front_end] = import;
  const auto arrays = std::make_shared<ArrayFile>(
      file, ArrayImportOptions{options.format, to.spill_folder(), front_end.progress});
  std::ranges::for_each(arrays->warnings(), front_end.warn);
  return {
      ObjectKind::array, arrays->names(to.name),
      [arrays, name = to.name, extends = to.extends(ObjectKind::array)](Transaction& transaction) {
        extends ? arrays->append(transaction, name) : arrays->write(transaction, name);
      }};
}

constexpr Importer kGraphImporter{
    ObjectKind::graph,
    "a graph",
    {"--undirected", "--vertices", "--source-column", "--target-column", "--weight-column",
     "--comments", "--encoding", "--header", "--separator", "--ids"},
    prepare_graph};
constexpr Importer kColumnarImporter{
    ObjectKind::table, "Parquet or Arrow", {"--append", "--columns"}, prepare_columnar};
constexpr Importer kArrayImporter{ObjectKind::array, "arrays", {"--append"}, prepare_arrays};

/// The one that was named, or else by content, or else by extension. A pipe is not looked into.
const FileFormat& format_of(const std::filesystem::path& file, std::string_view named) {
  std::error_code ignored;
  if (file != "-" && is_directory(file, ignored)) {
    fail(Errc::invalid_argument,
         "{} is a folder; Python stores one of Parquet files with "
         "`ns[name] = pyarrow.dataset.dataset(folder)`",
         quote(file.string()));
  }
  if (!named.empty()) return format_named(named);
  if (file != "-" && is_regular_file(file, ignored)) {
    const auto plain = std::make_shared<FileStream>(file);
    const auto content = decompressed(plain);
    if (content != plain) refuse_columnar_file(content->peek(8), content->name());
    const FileFormat& shown = format_by_start(content->peek(64));
    if (!shown.names[0].empty()) return shown;
  }
  return format_by_extension(file);
}

const Importer& importer_for(const Import& import) {
  const std::string& named = import.options.format;
  const FileFormat& format = format_of(import.file, named);
  const ObjectKind kind = import.options.kind.value_or(format.kind);
  if (kind != ObjectKind::table) return kind == ObjectKind::graph ? kGraphImporter : kArrayImporter;
  if (format.is_columnar && import.front_end.columnar.read) return kColumnarImporter;
  if (format.read_table != nullptr) return *format.read_table;
  if (named.empty()) return kCsvImporter;
  fail(Errc::unsupported_format, "tables are read from {}, or {}from {}, and not from {}",
       list_formats(&FileFormat::read_table, "and"), import.front_end.columnar.where(),
       list_formats(&FileFormat::is_columnar, "and"), quote(named));
}

void require_taken(const std::string& option, const Importer& importer, const Import& import,
                   Errc code) {
  const auto options_of = [&](const Importer& each) {
    std::vector<std::string> options;
    for (const std::string_view flag : each.flags) {
      if (!flag.empty()) options.push_back(import.front_end.spell(flag));
    }
    return options;
  };
  const auto is_for = [&](const Importer& each) {
    return std::ranges::count(options_of(each), option) > 0;
  };
  if (is_for(importer)) return;
  const std::string file = quote(import.file.string());
  if (is_for(kGraphImporter) && is_for(kCsvImporter))
    fail(code, "{} is for text, and {} is none", option, file);
  for (const Importer* other : {&kGraphImporter, &kCsvImporter, &kColumnarImporter}) {
    if (other->kind == importer.kind || !is_for(*other)) continue;
    fail(code, "{} is for {}s, and {} would be read as {}s are; pass {} if it holds one", option,
         to_string(other->kind), file, to_string(importer.kind),
         import.front_end.spell(fmt::format("--as {}", to_string(other->kind))));
  }
  if (is_for(kCsvImporter))
    fail(code, "{} is for CSV; Parquet and Arrow files have their own types", option);
  const std::vector<std::string> known = options_of(importer);
  fail(code, "{} is no option for {}{}{}", quote(option), importer.subject,
       known.empty() ? "" : "; there are ", fmt::join(known, ", "));
}

}  // namespace

constexpr Importer kCsvImporter{
    ObjectKind::table,
    "a CSV table",
    {"--append", "--separator", "--header", "--skip-rows", "--encoding", "--null", "--type",
     "--pad-rows", "--keep-empty-rows", "--keep-na", "--quoted-text", "--decimal", "--date-order"},
    prepare_csv};

Prepared prepare_import(const Import& import) {
  const auto& [file, options, to, front_end] = import;
  const Importer& importer = importer_for(import);
  if (to.append)
    require_taken(front_end.spell("--append"), importer, import, Errc::invalid_argument);
  for (const std::string& option : options.given)
    require_taken(option, importer, import, front_end.foreign_option);
  // A name that is taken shows before the long work.
  static_cast<void>(to.displaced(importer.kind, {}, front_end.spell));
  return importer.prepare(import);
}

}  // namespace pmgpu::detail
