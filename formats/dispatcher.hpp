#pragma once

// Import and export for every front end: which format and kind of object, which options fit them,
// and what a new object replaces. file_formats.cpp lists the formats.

#include <map>
#include <optional>

#include <pmgpu/error.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/table_files.hpp>

#include "base/os/temp_folder.hpp"
#include "formats/file_formats.hpp"

namespace pmgpu::detail {

/// The library names an option by its flag, perhaps with a value: "--as graph". Where the
/// dispatcher refuses one, this gives a front end's own words for it.
using Spelling = std::string (*)(std::string_view flag);

using ColumnChoice = std::optional<std::vector<std::string>>;

/// Parquet and Arrow, which the Python package adds.
struct ColumnarFormats {
  /// Returns its warnings.
  std::function<std::vector<std::string>(const std::string& file, const ColumnChoice& columns,
                                         Transaction& transaction, const std::string& name,
                                         const TableWriterOptions& options)>
      read;
  /// `format` is any of its names.
  std::function<void(const Table& table, const std::string& file, const std::string& format)> write;

  /// For messages, where a front end lacks them.
  [[nodiscard]] std::string_view where() const {
    return read || write ? "" : "by `python3 -m pmgpu` ";
  }
};

/// What work may say and ask for while it runs.
struct FrontEnd {
  std::function<void(const std::string&)> warn;
  Progress progress;
  ColumnarFormats columnar;
  Spelling spell = [](std::string_view flag) { return std::string(flag); };
  /// What it is to give an option of another format.
  Errc foreign_option = Errc::invalid_argument;
};

/// Where a new object goes.
struct Destination {
  std::filesystem::path path;
  /// Null while there is no namespace at `path`.
  const Namespace* ns = nullptr;
  /// What the open transaction has changed of the names that start with `name`: the attributes
  /// under each, or none where it is gone.
  std::map<std::string, std::optional<Attributes>> pending;
  std::string name;
  bool replace = false;
  bool append = false;
  std::filesystem::path temp_dir;
  /// Lends the budget for sorting and encoding.
  std::optional<Context> context;

  [[nodiscard]] bool is_taken(const std::string& other) const;
  /// Whether there is an object to append to, or the arrays of an earlier file.
  [[nodiscard]] bool extends(ObjectKind kind) const;
  /// What must go before the objects `created` are stored. Throws if it may not.
  [[nodiscard]] std::vector<std::string> displaced(ObjectKind kind,
                                                   const std::vector<std::string>& created,
                                                   Spelling spell) const;
  [[nodiscard]] std::filesystem::path spill_folder() const { return temp_folder(temp_dir, path); }
};

struct ImportOptions {
  /// By default, what its format usually holds.
  std::optional<ObjectKind> kind;
  std::string format;
  /// The options that the user gave and that not every importer takes, in the front end's spelling.
  std::vector<std::string> given;
  /// These three are for all text, and stand for those in `graph` and `csv`.
  std::optional<bool> header;
  std::optional<char> separator;
  std::string encoding;
  GraphImportOptions graph;
  CsvOptions csv;
  ColumnChoice columns;
};

/// An object that is ready to be stored, once what it displaces has been removed.
struct Prepared {
  ObjectKind kind;
  /// The destination's name, or for a file of several arrays, theirs.
  std::vector<std::string> names;
  std::function<void(Transaction&)> write;
};

/// What it refers to must outlive what is prepared from it.
struct Import {
  std::filesystem::path file;
  const ImportOptions& options;
  const Destination& destination;
  const FrontEnd& front_end;
};

/// Checks and reads as much as can be without a transaction.
Prepared prepare_import(const Import& import);

struct Importer {
  ObjectKind kind;
  /// For messages: "a graph".
  std::string_view subject;
  std::array<std::string_view, 16> flags;
  Prepared (*prepare)(const Import& import);
};

extern const Importer kCsvImporter;

struct ExportOptions {
  std::string format;
  std::filesystem::path vertices;
};

struct Exported {
  ObjectKind kind;
  std::string format;
  /// Lines of edges, rows, or the arrays' bytes.
  std::uint64_t count = 0;
  std::vector<std::string> arrays;
};

/// Writes the object `name`, or else all arrays `name/...`.
Exported export_object(const Namespace& ns, std::string_view name,
                       const std::filesystem::path& file, const ExportOptions& options,
                       const FrontEnd& front_end);

/// Empty if there is none.
std::string kind_of_object(const Namespace& ns, std::string_view name);

}  // namespace pmgpu::detail
