#include <fmt/core.h>

#include <cmath>

#include <pmgpu/table_files.hpp>

#include "base/threads/parallel.hpp"
#include "support/base/system.hpp"
#include "support/table/tables.hpp"
#include "table/values/values.hpp"

namespace pmgpu::test {
namespace {

using namespace std::string_literals;

class CsvTest : public testing::Test {
 protected:
  Table import(const fs::path& path, const CsvOptions& options = {}) {
    const CsvFile file(path, options);
    warnings_.clear();
    for (const std::string& warning : file.warnings()) warnings_ += warning + '\n';
    Transaction transaction = ns_.begin();
    if (ns_.contains("t")) transaction.remove("t");
    file.write(transaction, "t", {.host_memory = 16_MiB});
    transaction.commit();
    return {ns_, "t"};
  }
  /// A line of names and types, and then the rows.
  Lines read(const std::string& text, const CsvOptions& options = {}) {
    const Table table = import(folder_.write("t.csv", text), options);
    Lines lines = lines_of(table);
    std::string header;
    for (const Column& column : table.columns())
      header += (header.empty() ? "" : "|") + column.name + ':' + tables::type_of(column).name();
    lines.insert(lines.begin(), header);
    return lines;
  }
  /// The type and the values that a column of these cells gets.
  std::string column(const Lines& cells, const CsvOptions& options = {}, char separator = ',') {
    std::string text = fmt::format("\"a\"{}\"id\"\n", separator);
    for (const std::string& cell : cells) text += fmt::format("\"{}\"{}\"x\"\n", cell, separator);
    const Table table = import(folder_.write("t.csv", text), options);
    return tables::type_of(table.columns()[0]).name() + ' ' +
           lines_of({table.read("a", 0, table.rows())})[0];
  }
  [[nodiscard]] bool warned(std::string_view words) const {
    return warnings_.find(words) != std::string::npos;
  }

  TempFolder folder_;
  Namespace ns_ = Namespace::create(folder_ / "ns");
  std::string warnings_;
};

TEST_F(CsvTest, FilesAsPeopleSaveThemReadLikeTheCleanOne) {
  const std::string clean = "name,price,n\nZo\u00eb,1.5,3\nAl,,4\n";
  const Lines expected{"name:string|price:decimal(1)|n:int64", "Zo\u00eb|1.5|3", "Al|null|4"};
  const std::string latin1 = "name,price,n\nZo\xeb,1.5,3\nAl,,4\n";
  std::string little;
  std::string big;
  for (const char c : latin1) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text :
       {clean, "\xff\xfe" + little, "\xfe\xff" + big, "\xef\xbb\xbf" + clean, clean + "\x1a",
        "Sales of 2024\n\n" + clean, "Sales,,\n,,\n" + clean, "# one, two, three\n# four\n" + clean,
        "name,price,n\r\nZo\u00eb,1.5,3\r\n\r\n,,\r\nAl,NA,4"s,
        "name,price,n\rZo\u00eb,1.5,3\rAl,NULL,4\r"s, "name;price;n\nZo\u00eb;1,5;3\nAl;;4\n"s,
        "sep=;\nname;price;n\nZo\u00eb;1.5;3\nAl;#N/A;4\n"s,
        "name\tprice\tn\nZo\u00eb\t1.5\t3\nAl\t\t4\n"s,
        "name | price | n\nZo\u00eb | 1.5 | 3\nAl | | 4\n"s,
        "name  price n\nZo\u00eb   1.5 3\nAl  NaN\t4\n"s,
        "name,price,n,,\nZo\u00eb,1.5,3,,\nAl,,4\n"s,
        "\"name\",\"price\",\"n\"\n\"Zo\u00eb\", \"1,5\",\"3\"\n\"Al\",\"\",\"4\"\n"s,
        "# name,price,n\nZo\u00eb,1.5,3\nAl,,4\n"s,
        "name,price,n\nZo\u00eb,1.5,3\nname,price,n\n# remark\nAl,,4\n"s}) {
    EXPECT_EQ(read(text), expected) << text;
  }
  EXPECT_EQ(read(latin1, {.encoding = "windows-1252"}), expected);
  EXPECT_EQ(read(big, {.encoding = "UTF-16BE"}), expected);
  EXPECT_EQ(read("\xff\xfe" + little, {.encoding = "windows-1252"}), expected);
  EXPECT_FAILS(unsupported_format, "line 1: it holds a NUL", read(little));
  read("Sales\n" + clean);
  EXPECT_TRUE(warned("above line 2 was skipped"));
}

TEST_F(CsvTest, AnEncodingIsNeverGuessed) {
  const std::string moscow = "id,town\r\n1,\xcc\xee\xf1\xea\xe2\xe0";
  EXPECT_FAILS(bad_input, "line 2: it is not UTF-8; mend it, or name the file's --encoding",
               read(moscow));
  EXPECT_EQ(read(moscow, {.encoding = "windows-1251"}).at(1), "1|Москва");
  EXPECT_FAILS(invalid_argument, "--encoding 'klingon'", read(moscow, {.encoding = "klingon"}));
  EXPECT_FAILS(bad_input, "line 3: it is not windows-1252",
               read("a\rb\r\x81\r", {.encoding = "windows-1252"}));
  // This converter holds a letter back, in case an accent follows.
  EXPECT_EQ(read("a\nxe", {.encoding = "windows-1258"}).at(1), "xe");
  std::string text = "a\r\n";
  for (int row = 0; row < 100'000; ++row) text += "\u20ac\u20ac\u20ac\r\n";
  EXPECT_EQ(read(text).back(), "\u20ac\u20ac\u20ac");
  EXPECT_FAILS(bad_input, "line 100002: it is not UTF-8", read(text + "\xe2\x82"));
}

TEST_F(CsvTest, QuotesHoldAnythingEvenAcrossBatches) {
  EXPECT_EQ(read("a,b\n\"x,\"\"y\"\"\r\nz\",5'3\"\n\"Big\" Joe,\" \"\n"),
            (Lines{"a:string|b:string", "x,\"y\"\r\nz|5'3\"", "\"Big\" Joe| "}));
  std::string text = "a,b\r\n";
  for (int row = 0; row < 200'000; ++row)
    text += fmt::format("\"\"\"\r\n{}\",{}\r\n", row % 10, row);
  const Lines lines = read(text + std::string(3_MiB, 'x') + ",0");
  ASSERT_EQ(lines.size(), 200'002U);
  for (int row = 0; row < 200'000; ++row)
    ASSERT_EQ(lines[row + 1], fmt::format("\"\r\n{}|{}", row % 10, row));
  EXPECT_FAILS(bad_input, "line 400002: it has 3 cells", read(text + "1,2,3"));
}

TEST_F(CsvTest, TypesComeFromEveryCell) {
  EXPECT_EQ(column({"1", "-2", "+3", "NA", "null"}), "int64 1|-2|3|null|null");
  EXPECT_EQ(column({"1", "0.25", ".5", "\u22123."}), "decimal(2) 1.00|0.25|0.50|-3.00");
  EXPECT_EQ(column({"0.1", "0.30000000000000004", "1E-3", "-inf"}),
            "float64 0.1|0.30000000000000004|0.001|-Infinity");
  EXPECT_EQ(column({"18446744073709551615", "0"}), "uint64 18446744073709551615|0");
  EXPECT_EQ(column({"18446744073709551616", "0"}), "string 18446744073709551616|0");
  EXPECT_EQ(column({"10115", "01067"}), "string 10115|01067");
  EXPECT_EQ(column({"+4930123456"}), "string +4930123456");
  EXPECT_EQ(column({"TRUE", "false", ""}), "boolean true|false|null");
  EXPECT_EQ(column({"None", "x", "NA"}), "string None|x|NA");
  EXPECT_EQ(column({"1,234,567.5", "1 000", "12"}), "decimal(1) 1234567.5|1000.0|12.0");
  EXPECT_EQ(column({"1.234,5", "7"}, {}, ';'), "decimal(1) 1234.5|7.0");
  EXPECT_EQ(column({"1.2.10", "10.0.1"}), "string 1.2.10|10.0.1");
  Lines late(300'000, "7");
  late.emplace_back("7.5");
  EXPECT_TRUE(column(late).starts_with("decimal(1) 7.0|"));
  late.emplace_back("?");
  EXPECT_TRUE(column(late).starts_with("string 7|"));
  EXPECT_TRUE(warned("'?', on line 300003"));
  EXPECT_TRUE(column(late, {.nulls = {"?"}}).ends_with("7.5|null"));
}

TEST_F(CsvTest, DatesHaveManySpellings) {
  for (const char* date : {"2024-01-31", "2024/1/31", "31.01.2024", "31.01.24", "31/01/2024",
                           "1/31/24", "31-Jan-2024", "31 January 2024", "Jan 31, 2024"}) {
    EXPECT_EQ(column({date}), "date 2024-01-31") << date;
  }
  EXPECT_EQ(column({"01.02.2024"}), "date 2024-02-01");
  EXPECT_EQ(column({"01/02/2024", "01/13/2024"}), "date 2024-01-02|2024-01-13");
  EXPECT_EQ(column({"2024-01-31T08:00:01.25", "2024-02-01", "1/31/2024 12:05 AM"}),
            "timestamp(2) 2024-01-31 08:00:01.25|2024-02-01 00:00:00.00|2024-01-31 00:05:00.00");
  EXPECT_EQ(column({"2024-01-01T00:30:00+01:00", "2024-01-01 00:00:00Z"}),
            "timestamp 2023-12-31 23:30:00|2024-01-01 00:00:00");
  EXPECT_TRUE(warned("UTC"));
  EXPECT_EQ(column({"2023-02-29"}), "string 2023-02-29");
}

TEST_F(CsvTest, WhatIsAmbiguousNamesTheFlagThatSettlesIt) {
  EXPECT_FAILS(bad_input,
               "line 2: in '01/02/03', in column 'a', the day or the month could come first; pass "
               "--date-order",
               column({"01/02/03"}));
  EXPECT_EQ(column({"01/02/03"}, {.date_order = DateOrder::dmy}), "date 2003-02-01");
  EXPECT_EQ(column({"01/02/03"}, {.date_order = DateOrder::mdy}), "date 2003-01-02");
  EXPECT_EQ(column({"01/02/03"}, {.date_order = DateOrder::ymd}), "date 2001-02-03");
  EXPECT_FAILS(bad_input, "--decimal", column({"1,234"}));
  EXPECT_FAILS(bad_input, "--decimal", column({"1.234"}, {}, ';'));
  EXPECT_EQ(column({"1,234"}, {.decimal = '.'}), "int64 1234");
  EXPECT_EQ(column({"1,234"}, {.decimal = ','}), "decimal(3) 1.234");
  EXPECT_EQ(read("a;b\n1.234;0,5\n").at(1), "1234|0.5");
  EXPECT_FAILS(bad_input, "--header yes or --header no", read("x,1\ny,2\n"));
  EXPECT_EQ(read("x,1\n", {.header = false}), (Lines{"column1:string|column2:int64", "x|1"}));
  EXPECT_FAILS(bad_input, "--separator none", read("price\n1,5\n2,5\n"));
  EXPECT_EQ(read("price\n1,5\n", {.separator = '\0'}), (Lines{"price:decimal(1)", "1.5"}));
}

TEST_F(CsvTest, AGuessThatMayLoseSomethingIsReportedOrRefused) {
  EXPECT_EQ(read("a\n1\n\n3\n\n").size(), 3U);
  EXPECT_TRUE(warned("empty rows were skipped: 1;"));
  EXPECT_EQ(read("a,b\n1,x\n,\n\n", {.keep_empty_rows = true}),
            (Lines{"a:int64|b:string", "1|x", "null|null"}));
  EXPECT_EQ(read("w,ids\n2.125,\"1,2\"\n").at(1), "2.125|1,2");
  EXPECT_FAILS(bad_input, "--decimal", read("w\tids\n2.125\t1,2\n"));
  EXPECT_EQ(column({"192.168.100.200"}), "string 192.168.100.200");
  EXPECT_EQ(column({"612 345 678"}), "int64 612345678");
  EXPECT_TRUE(warned("as thousands"));
  EXPECT_EQ(column({"20000000000.000001"}), "decimal(6) 20000000000.000001");
  EXPECT_EQ(column({"20000000000.00000000001"}), "float64 20000000000.0");
  EXPECT_TRUE(warned("drops digits"));
  EXPECT_EQ(column({"0.10000000000000001"}), "float64 0.1");
  EXPECT_EQ(warnings_, "");
  EXPECT_FAILS(bad_input, "the year could come first or last", column({"24-01-15"}));
  EXPECT_EQ(column({"24/01/15"}), "date 2015-01-24");
  EXPECT_TRUE(warned("--date-order ymd"));
  EXPECT_EQ(read("a,n\nx,1\ny,2\nTotal,3\n").size(), 4U);
  EXPECT_TRUE(warned("line 4 looks like a row of totals"));
  EXPECT_EQ(column({"10.15.10"}), "string 10.15.10");
  EXPECT_EQ(read("country,n\nNA,NA\nUS,2\n", {.keep_na = true}).at(1), "NA|null");
  EXPECT_EQ(read("v,n\n\"1.10\",1\n").at(0), "v:string|n:int64");
  EXPECT_EQ(read("d\n\"01/02/03\"\n", {.quoted_text = true}).at(1), "01/02/03");
  for (const char* text : {"name,city\nr1,Al,Rome\nr2,Bo,Oslo\n", "name,\nAl,\nBo,x\nCy,y\n",
                           "name\nSmith, John\nDoe, Jane\n"}) {
    EXPECT_FAILS(bad_input, "a title or the header", read(text, {.header = true})) << text;
  }
  EXPECT_EQ(read("Friends\nname,city,pet\nAl,Rome,cat\n").at(1), "Al|Rome|cat");
}

TEST_F(CsvTest, ARowMayStartWithAHash) {
  const CsvOptions bare{.header = false};
  const std::string colours = "#AA0000,brick,1\n#00AA00,leaf,2\n#0000AA,navy,3\n";
  const Lines rows = read(colours, bare);
  EXPECT_EQ(Lines(rows.begin() + 1, rows.end()),
            (Lines{"#AA0000|brick|1", "#00AA00|leaf|2", "#0000AA|navy|3"}));
  EXPECT_EQ(read("# Colours\n# hex, name, number\n" + colours, bare), rows);
  EXPECT_FAILS(bad_input, "line 1: it could be a header or a row", read(colours));
  EXPECT_EQ(read("#hex,name,n\n" + colours).size(), 4U);
  EXPECT_EQ(read("#a\n#b\nc\n", bare), (Lines{"column1:string", "#a", "#b", "c"}));
  EXPECT_EQ(read("# 1,5\n# 2,6\n", bare).size(), 3U);
  EXPECT_EQ(read("1,,\n2,3,4\n", bare).at(1), "1|null|null");
  EXPECT_FAILS(bad_input, "--skip-rows", read("x,,\ny,3,4\n", bare));
  EXPECT_FAILS(bad_input, "--skip-rows", read("# a,b\nc,d\n", bare));
  EXPECT_FAILS(bad_input, "line 4: it has 2 cells", read(colours + "#FFFFFF,snow\n", bare));
  EXPECT_EQ(read("#made today, by me\nname,n\nAl,1\n"), (Lines{"name:string|n:int64", "Al|1"}));
}

TEST_F(CsvTest, InTextNaIsNullOnlyOnEvidence) {
  EXPECT_EQ(read("country,code\nNamibia,NA\nNorway,NO\n").at(1), "Namibia|NA");
  EXPECT_EQ(read("code,n\nNA,\nNA,2\n").at(1), "NA|null");
  EXPECT_EQ(read("country,code\n\"Korea, South\",KR\nNamibia,NA\n").at(2), "Namibia|NA");
  EXPECT_EQ(read("\"code\"\n\"NA\"\n\"NO\"\n").at(1), "NA");
  EXPECT_EQ(read("code,n\nNA,1\nNO,NA\n").at(1), "null|1");
  EXPECT_TRUE(warned("--keep-na"));
  EXPECT_EQ(read("\"code\"\nNA\n\"NA\"\n\"NO\"\n"), (Lines{"code:string", "null", "NA", "NO"}));
  EXPECT_EQ(read("code\nNA\nNO\n", {.nulls = {"NA"}}).at(1), "null");
}

TEST_F(CsvTest, ACommaIsADecimalMarkOnlyIfNothingSpeaksAgainstIt) {
  const std::string lists = "p,answers\np1,4\np2,\"1,10\"\np3,\"1,1\"\np4,\"2,3\"\n";
  EXPECT_EQ(read(lists), (Lines{"p:string|answers:string", "p1|4", "p2|1,10", "p3|1,1", "p4|2,3"}));
  EXPECT_TRUE(warned("--decimal comma"));
  EXPECT_EQ(read(lists, {.decimal = ','}).at(3), "p3|1.10");
  EXPECT_EQ(read("p;a\nx;1,10\ny;1,1\n").at(1), "x|1,10");
  EXPECT_EQ(read("a\tb\n1,2\t1,2,3\n").at(1), "1,2|1,2,3");
  EXPECT_EQ(read("a;b\n1,2;0.5\n").at(1), "1,2|0.5");
  EXPECT_EQ(read("p;a\nx;1,10\ny;2,5\n").at(2), "y|2.50");
  EXPECT_EQ(read("p,a\nx,\"1,0\"\ny,\"2,25\"\nz,3\n").at(1), "x|1.00");
}

TEST_F(CsvTest, NumbersThatJoinFloat32AreReadAsThat) {
  const Table table =
      import(folder_.write("a.csv", "s\n0.7\n"), {.types = {{"s", ColumnType::float32}}});
  EXPECT_EQ(table.read("s", 0, 1), Values{double{0.7F}});
  export_csv(table, folder_ / "out.csv");
  EXPECT_EQ(read_file(folder_ / "out.csv"), "s\n0.7\n");
  EXPECT_EQ(CsvFile(folder_ / "out.csv", {.like = table}).columns(), table.columns());
  const CsvFile finer(folder_.write("b.csv", "s\n0.123456789012\n"), {.like = table});
  EXPECT_EQ(finer.columns()[0].type, ColumnType::float64);
  EXPECT_FAILS(bad_input, "'1e39' is no float32",
               column({"1e39"}, {.types = {{"a", ColumnType::float32}}}));
}

TEST_F(CsvTest, AnExportReadsBackWithItsValuesAndTypes) {
  const std::vector<std::pair<Column, Values>> kinds{
      {{"", ColumnType::string}, {"1.10", "1.1"}},
      {{"", ColumnType::string}, {"1,5", "1,234.50"}},
      {{"", ColumnType::string}, {"2,5", "1 000"}},
      {{"", ColumnType::string}, {"2024-01-31", "2024-01-31 08:00"}},
      {{"", ColumnType::string}, {"true", "FALSE"}},
      {{"", ColumnType::string}, {"inf", "7"}},
      {{"", ColumnType::string}, {"NA", "", "null"}},
      {{"", ColumnType::string},
       {"id", "n", "NA", "my name", "#x", "# y", "a;b;c", "a\nb|c", " 1", "=1"}},
      {{"", ColumnType::int64}, {integer(2024), integer(-1)}},
      {{"", ColumnType::boolean}, {true, false}},
      {{"", ColumnType::float64}, {1.5, -0.0, 1e15}},
      {{"", ColumnType::float64}, {0.1 + 0.2, -HUGE_VAL, 2.0}},
      {{"", ColumnType::decimal, 2}, {Decimal{110, 2}, Decimal{-100, 2}}},
      {{"", ColumnType::date}, {Date{0}, Date{19'000}}},
      {{"", ColumnType::timestamp, 3}, {Timestamp{0, 3}, Timestamp{1500, 3}}}};
  Lines names{"id", "n", "my name", "your name", "x"};
  std::mt19937_64 random(3);
  for (int round = 0; round < 400; ++round) {
    std::shuffle(names.begin(), names.end(), random);
    const std::size_t rows = 1 + (random() % 4);
    PlainTable plain;
    for (std::size_t left = 1 + (random() % 3); left > 0; --left) {
      const auto& kind = kinds[random() % kinds.size()];
      const auto filled = static_cast<std::int64_t>(random() % rows);
      plain.add({names[left], kind.first.type, kind.first.scale}, rows, [&](auto row) {
        return row != filled && random() % 3 == 0 ? Value()
                                                  : kind.second[random() % kind.second.size()];
      });
    }
    const Table table = plain.store(ns_, {}, "source");
    export_csv(table, folder_ / "out.csv");
    SCOPED_TRACE(read_file(folder_ / "out.csv"));
    const Table back = import(folder_ / "out.csv");
    ASSERT_EQ(back.columns(), table.columns());
    for (const Column& each : table.columns())
      ASSERT_EQ(back.read(each.name, 0, back.rows()), table.read(each.name, 0, rows));
  }
  const Table odd = PlainTable()
                        .add({"2024", ColumnType::float64}, {std::nan(""), 1.0, {}})
                        .store(ns_, {}, "source");
  export_csv(odd, folder_ / "out.csv");
  EXPECT_EQ(read(read_file(folder_ / "out.csv")), (Lines{"2024:float64", "NaN", "1.0", "null"}));
}

TEST_F(CsvTest, HeadersMayBeOddOrMissing) {
  EXPECT_EQ(read("1,2\n3,4\n"), (Lines{"column1:int64|column2:int64", "1|2", "3|4"}));
  EXPECT_TRUE(warned("without a header"));
  EXPECT_EQ(read(",a,a\n0,1,2\n").at(0), "column1:int64|a:int64|a_3:int64");
  EXPECT_EQ(read("a,b\n"), Lines{"a:string|b:string"});
  EXPECT_EQ(read("x,y\nid,2024\n5,6\n", {.skip_rows = 1}), (Lines{"id:int64|2024:int64", "5|6"}));
}

TEST_F(CsvTest, ATypeCanBeNamed) {
  const auto as = [](ColumnType type) { return CsvOptions{.types = {{"a", type}}}; };
  EXPECT_EQ(column({"007"}, as(ColumnType::int64)), "int64 7");
  EXPECT_EQ(column({"1.50"}, as(ColumnType::string)), "string 1.50");
  EXPECT_EQ(column({"0.1234567"}, as(ColumnType::decimal)), "decimal(7) 0.1234567");
  EXPECT_EQ(column({"yes", "0"}, as(ColumnType::boolean)), "boolean true|false");
  EXPECT_FAILS(bad_input, "line 3: '1.5' is no int64",
               column({"2.0", "1.5"}, as(ColumnType::int64)));
  EXPECT_FAILS(bad_input, "'-1' is no uint64", column({"-1"}, as(ColumnType::uint64)));
  EXPECT_FAILS(invalid_argument, "did you mean \"aa\"", read("aa\n1\n", as(ColumnType::date)));
}

TEST_F(CsvTest, BadFilesAreRefusedWithTheLine) {
  EXPECT_FAILS(bad_input, "is empty", read(""));
  EXPECT_FAILS(bad_input, "no header and no row", read("\n \n"));
  EXPECT_FAILS(bad_input, "line 4: it has 1 cell, and the table has 2 columns; --pad-rows",
               read("a,b\n1,2\n3,4\n5\n"));
  EXPECT_EQ(read("a,b\n1,2\n5\n", {.pad_rows = true}).at(2), "5|null");
  EXPECT_FAILS(bad_input, "line 3: a quote opens", read("a,b\n1,2\n\"3,4\n5,6\n"));
  EXPECT_FAILS(bad_input, "line 2: a quote opens", read("a,b\n\"3,4\n\"5\",6\n"));
  EXPECT_FAILS(bad_input, "limit of 16 MiB", read("a,b\n1,2\n" + std::string(17_MiB, 'x')));
  EXPECT_FAILS(bad_input, "limit of 4096 columns", read(std::string(5000, ',') + "x\n"));
  EXPECT_FAILS(bad_input, "line 3: it is not UTF-8", read("a\n\u00e9\n\xe9\n"));
  EXPECT_FAILS(unsupported_format, "a spreadsheet", read("PK\x03\x04\x14\0\0\0"s));
  EXPECT_FAILS(unsupported_format, "a Parquet file", read("PAR1\x15\x04"));
  EXPECT_FAILS(unsupported_format, "python3 -m pmgpu import", read("ARROW1\0\0"s));
  EXPECT_EQ(read("PAR1,PAR2\n1,2\n").at(1), "1|2");
}

TEST_F(CsvTest, AnExportRunsNoFormulaAndReadsBack) {
  const Values texts{"=1+1",      "+A1", "-x", "@SUM(1)", "\tx", "\r=1", "'=1",
                     "a,\"b\"\n", " x ", "",   "NA",      {},    "-5"};
  const Table table =
      PlainTable()
          .add({"=name", ColumnType::string}, texts)
          .add({"f", ColumnType::float64}, texts.size(),
               [](auto row) { return row > 8 ? Value() : -1e-7 * static_cast<double>(row + 1); })
          .add({"digits", ColumnType::string}, texts.size(),
               [](auto row) { return row > 8 ? Value() : "1.10"; })
          .store(ns_, {}, "source");
  export_csv(table, folder_ / "out.csv");
  const std::string written = read_file(folder_ / "out.csv");
  EXPECT_TRUE(written.starts_with("\"'=name\",f,digits\n\"'=1+1\",-1e-07,\"1.10\"\n\"'+A1\","))
      << written;
  for (const char* guarded : {"\"'-x\"", "\"'@SUM(1)\"", "\"'\tx\"", "\"'\r=1\""})
    EXPECT_NE(written.find(guarded), written.npos) << guarded;
  const Table back = import(folder_ / "out.csv");
  EXPECT_EQ(back.columns(), table.columns());
  EXPECT_EQ(lines_of(back), lines_of(table));
  EXPECT_FAILS(already_exists, "would destroy", export_csv(table, folder_ / "ns"));
}

TEST_F(CsvTest, ALargeFileTakesLittleMemory) {
  std::string text = "id,note\n";
  for (int row = 0; row < 800'000; ++row)
    text += fmt::format("{0},a note that differs in every row of the file: {0:050}\n", row);
  const std::string path = folder_.write("large.csv", std::exchange(text, {}));
  for (const unsigned threads : {16U, thread_count()}) {
    set_thread_count(threads);
    EXPECT_LT(peak_memory_of([&] { EXPECT_EQ(import(path).rows(), 800'000U); }),
              32_MiB + kSanitizerMemory)
        << threads;
  }
}

}  // namespace
}  // namespace pmgpu::test
