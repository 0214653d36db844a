#include <limits>

#include "tools/command_line/command_line.hpp"
#include "tools/command_line/options.hpp"

namespace pmgpu::detail {
namespace {

constexpr const char* kForText = "For text";
constexpr const char* kForGraphs = "For graphs";
constexpr const char* kForTables = "For tables";

void add_storing_flags(CLI::App& command, Arguments& args) {
  command.add_option("NAME", args.name, "The name to store it under")->required();
  command.add_flag("--replace", args.replace, "Replace an object of that name");
  command
      .add_option(
          "--temp-dir", args.temp_dir,
          "Where temporary data goes (default: beside NS if that is on a disk, or else TMPDIR)")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR");
}

void add_format(CLI::App& command, std::string& format, bool (*is_offered)(const FileFormat&)) {
  command.add_option(
      "--format", format,
      fmt::format("{}; in the Python package also {} (default: told from FILE)",
                  list_formats(is_offered, "or"), list_formats(&FileFormat::is_columnar, "and")));
}

void add_graph_file_flags(CLI::App& command, GraphImportOptions& import) {
  command.option_defaults()->group(kForGraphs);
  command.add_flag_callback(
      "--undirected", [&import] { import.writer.directed = false; }, "Edges go both ways");
  add_file(command, "--vertices", import.vertices, "More vertices, one a line");
  add_choice(command, "--ids", import.ids,
             {{"auto", IdKind::automatic}, {"integer", IdKind::integer}, {"text", IdKind::text}},
             "Whether an edge list has numbers or names");
  command
      .add_option("--source-column", import.source_column,
                  "Counted from 1 (default: told from the header, or 1)")
      ->type_name("N|NAME");
  command
      .add_option("--target-column", import.target_column,
                  "The same (default: told from the header, or 2)")
      ->type_name("N|NAME");
  command
      .add_option("--weight-column", import.weight_column,
                  "Counted from 1 (default: the third, if numeric)")
      ->type_name("N|NAME|none");
  command
      .add_option("--comments", import.comments,
                  "What starts a comment: some of #, % and // (default: told from the names)")
      ->type_name("MARKS|none");
}

void take_column_type(const std::string& text, CsvOptions& csv) {
  const std::size_t sign = text.rfind('=');
  for (auto code = static_cast<std::uint8_t>(ColumnType::boolean);
       code <= static_cast<std::uint8_t>(ColumnType::float32); ++code) {
    const ColumnType type{code};
    if (sign == text.npos || text.substr(sign + 1) != to_string(type)) continue;
    csv.types[text.substr(0, sign)] = type;
    return;
  }
  fail(Errc::invalid_argument,
       "'{}' is not COLUMN=boolean, int64, uint64, float32, float64, decimal, date, timestamp or "
       "string",
       text);
}

void add_table_file_flags(CLI::App& command, Arguments& args) {
  CsvOptions& csv = args.import.csv;
  command.option_defaults()->group(kForTables);
  add_parsed(command, "--type", "A column's type, such as zip=string; may be repeated",
             [&csv](const std::string& text) { take_column_type(text, csv); })
      ->trigger_on_parse()
      ->type_name("COLUMN=TYPE");
  add_parsed(command, "--null", "Another spelling of null; may be repeated",
             [&csv](const std::string& text) { csv.nulls.push_back(text); })
      ->trigger_on_parse()
      ->type_name("TEXT");
  add_choice(command, "--decimal", csv.decimal,
             {{"auto", std::nullopt}, {"point", '.'}, {"comma", ','}},
             "What stands before decimals");
  add_choice(command, "--date-order", csv.date_order,
             {{"auto", DateOrder::automatic},
              {"dmy", DateOrder::dmy},
              {"mdy", DateOrder::mdy},
              {"ymd", DateOrder::ymd}},
             "How to read 01/02/03");
  add_number(command, "--skip-rows", csv.skip_rows, {0, std::numeric_limits<std::uint32_t>::max()},
             "Lines above the header (default: those that look like a title)");
  command.add_flag("--keep-empty-rows", csv.keep_empty_rows,
                   "Store an empty row as nulls, and do not skip it");
  command.add_flag("--keep-na", csv.keep_na, "In text, NA is no null");
  command.add_flag("--quoted-text", csv.quoted_text, "A column with a quoted cell is text");
  command.add_flag("--pad-rows", csv.pad_rows, "Fill rows that end early with nulls");
}

void add_import(CLI::App& app, Arguments& args) {
  CLI::App& command =
      add_command(app, args, "import", run_import, "Store a graph, a table or arrays from a file",
                  "data.pm votes wiki-Vote.txt.gz");
  add_storing_flags(command, args);
  command.add_option("FILE", args.file, "Plain, gzip or zstd; - is standard input")->required();
  command
      .add_flag("--append", args.append,
                "Add the rows to the table or array of that name, if there is one")
      ->excludes("--replace");
  add_choice(
      command, "--as", args.import.kind,
      {{"graph", ObjectKind::graph}, {"table", ObjectKind::table}, {"array", ObjectKind::array}},
      "What to make of it (default: .csv is a table, and other text a graph)");
  add_format(command, args.import.format, [](const FileFormat& each) {
    return each.read_graph != nullptr || each.read_table != nullptr || each.read_arrays != nullptr;
  });
  add_size(command, "--host-memory", args.run.access.host_memory,
           "Memory for sorting and encoding (default: half of what is available)");
  command.option_defaults()->group(kForText);
  add_choice(command, "--header", args.import.header,
             {{"auto", std::nullopt}, {"yes", true}, {"no", false}},
             "Whether the first line names the columns");
  add_choice(command, "--separator", args.import.separator,
             {{"auto", std::nullopt},
              {"blanks", ' '},
              {"tab", '\t'},
              {"comma", ','},
              {"semicolon", ';'},
              {"bar", '|'},
              {"none", '\0'}},
             "What stands between cells; none is for a table of one column");
  command
      .add_option("--encoding", args.import.encoding,
                  "Of text, as iconv names it (default: UTF-8, or what a byte-order mark says)")
      ->type_name("ENCODING");
  add_graph_file_flags(command, args.import.graph);
  add_table_file_flags(command, args);
}

void add_generate(CLI::App& app, Arguments& args) {
  CLI::App& command =
      add_command(app, args, "generate", run_generate,
                  "Store a random undirected graph, a grid, or a table like TPC-H's lineitem",
                  "data.pm web kron --scale 20");
  GenerateOptions& options = args.generate;
  add_storing_flags(command, args);
  add_choice(command, "MODEL", args.graph_model,
             {{"kron", GraphModel::kron},
              {"urand", GraphModel::urand},
              {"grid", GraphModel::grid},
              {"lineitem", std::nullopt}},
             "Kronecker, uniform, a square grid, or the table")
      ->required();
  add_number(command, "--seed", options.seed, {0, std::numeric_limits<std::uint64_t>::max()},
             "The same seed gives the same data (default: 1)");
  add_processor_flags(command, args.run);
  command.option_defaults()->group(kForGraphs);
  add_number(command, "--scale", options.scale, {1, 31}, "2^N vertices");
  add_number(command, "--edge-factor", options.edge_factor, {1, 1024},
             "Edges drawn per vertex (default: 16)");
  command.add_flag("--weighted", options.weighted, "Weights from 1 to 255");
  command.option_defaults()->group(kForTables);
  add_number(command, "--rows", args.rows, {0, std::uint64_t{1} << 40U}, "How many");
}

void add_export(CLI::App& app, Arguments& args) {
  CLI::App& command =
      add_command(app, args, "export", run_export, "Write a graph, a table or arrays to a file",
                  "data.pm votes votes.mtx");
  command
      .add_option("NAME", args.name, "What to write; all arrays NAME/... if nothing has that name")
      ->required();
  const auto is_written = [](const FileFormat& each) {
    return each.write_graph != nullptr || each.write_table != nullptr ||
           each.write_arrays != nullptr;
  };
  command
      .add_option("FILE", args.output,
                  fmt::format("A {} file; - is standard output",
                              list_formats(is_written, "or", &FileFormat::extensions)))
      ->required();
  add_format(command, args.exporting.format, is_written);
  add_file(command, "--vertices", args.exporting.vertices,
           "List all of a graph's vertices there too");
}

}  // namespace

void add_data_commands(CLI::App& app, Arguments& args) {
  for (const auto add : {add_import, add_export, add_generate}) add(app, args);
}

void check_data_flags(const CLI::App& command, Arguments& args) {
  const bool is_generate = args.action == run_generate;
  const bool is_table = !args.graph_model;
  for (const CLI::Option* option : command.get_options()) {
    const std::string& group = option->get_group();
    if (option->count() == 0 || !group.starts_with("For ")) continue;
    if (is_generate && group != (is_table ? kForTables : kForGraphs)) {
      fail(Errc::invalid_argument, "{} is {}for lineitem", option->get_name(),
           is_table ? "not " : "only ");
    }
    args.import.given.push_back(option->get_name());
  }
  if (!is_generate) return;
  if (args.graph_model == GraphModel::grid && command.count("--edge-factor") > 0) {
    fail(Errc::invalid_argument, "--edge-factor is not for a grid, which has two edges a vertex");
  }
  if (is_table && (args.run.on == On::gpu || args.run.gpu)) {
    fail(Errc::invalid_argument, "lineitem is generated on the CPU alone");
  }
  if (is_table ? !args.rows : args.generate.scale == 0) {
    fail(Errc::invalid_argument, "{} is required; see `pmgpu generate --help`",
         is_table ? "--rows" : "--scale");
  }
}

}  // namespace pmgpu::detail
