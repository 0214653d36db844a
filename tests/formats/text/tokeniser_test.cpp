#include "formats/text/tokeniser.hpp"

#include <gtest/gtest.h>

#include <random>

#include "formats/text/cell_values.hpp"
#include "formats/text/sample.hpp"

namespace pmgpu::detail {
namespace {

/// A quoted field stands in brackets.
std::string show(const TextRecord& record) {
  std::string text;
  for (std::size_t at = 0; at < record.size; ++at) {
    const std::string field(record[at]);
    text += (record.is_quoted(at) ? '[' + field + ']' : field) + '/';
  }
  return text;
}

std::string fields_of(std::string_view line, char separator, Syntax syntax) {
  return show(Tokeniser(syntax).split(line, separator));
}

TEST(TokeniserTest, EverySyntaxReadsRfc4180Alike) {
  for (const Syntax syntax : {Syntax::table, Syntax::names, Syntax::numbers}) {
    EXPECT_EQ(fields_of(R"( a b , "c,""d""" ,,"Big" Joe,5",)", ',', syntax),
              R"(a b/[c,"d"]//"Big" Joe/5"//)");
    EXPECT_EQ(fields_of("\ta \t\"\"", '\t', syntax), "/a/[]/");
    EXPECT_EQ(fields_of(" a \t \"b c\"", kBlanks, syntax), "a/[b c]/");
  }
}

TEST(TokeniserTest, GraphFilesAllowMore) {
  const std::string_view line = R"('a,b',"'=1",c # d)";
  EXPECT_EQ(fields_of(line, ',', Syntax::table), "'a/b'/['=1]/c # d/");
  EXPECT_EQ(fields_of(line, ',', Syntax::names), "[a,b]/[=1]/c # d/");
  EXPECT_EQ(fields_of(line, ',', Syntax::numbers), "[a,b]/['=1]/c/");
  EXPECT_EQ(fields_of("a #b # c", kBlanks, Syntax::names), "a/#b/");
  EXPECT_EQ(fields_of("1 #N/A #b", kBlanks, Syntax::numbers), "1/#N/A/");
}

TEST(TokeniserTest, TextThatComesInTwoPiecesGivesTheSameRecords) {
  const auto records_of = [](std::string_view text, std::size_t cut) {
    Tokeniser tokeniser(Syntax::table);
    std::string all;
    for (const bool is_all : {false, true}) {
      text.remove_prefix(tokeniser.split_text(is_all ? text : text.substr(0, cut), ',', is_all));
      for (const TextRecord& record : tokeniser.records())
        all += std::to_string(record.line) + ':' + show(record);
    }
    return all + std::to_string(tokeniser.line());
  };
  EXPECT_EQ(records_of("a\r\n\"b\rc\",d\r\ne", 2), "1:a/2:[b\rc]/d/4:e/5");
  const std::vector<std::string> parts{"a", " ", ",", "\"", "\"\"", "\n", "\r", "sixteen letters."};
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    while (text.size() < 60) text += parts[random() % parts.size()];
    for (std::size_t cut = 1; cut <= text.size(); ++cut)
      ASSERT_EQ(records_of(text, cut), records_of(text, 0)) << text << " cut at " << cut;
  }
}

TEST(SampleTest, TheSeparatorIsTheFirstThatPartsTheRowsAsAsked) {
  const auto chosen = [](Parting parting) {
    const auto sample_with = [](char mark) { return Sample({"a,b\nc,d;e\nf,g;h\n", true}, mark); };
    return choose_separator("|;,", parting, sample_with);
  };
  EXPECT_EQ(chosen(Parting::most_rows), ';');
  EXPECT_EQ(chosen(Parting::nearly_all_lines), ',');
  EXPECT_EQ(chosen(Parting::evenly), ',');
}

TEST(SampleTest, AFirstRowIsJudgedByWhatStandsBelowIt) {
  for (const auto& [text, verdict] : {std::pair{"a,n\nx,1\ny,2", FirstRow::sure_header},
                                      {"a,n\nx,1\ny,2\nz,?", FirstRow::header},
                                      {"\"2024\"\n1", FirstRow::header},
                                      {"a,b\nx,y", FirstRow::all_text},
                                      {"x,1\ny,2", FirstRow::unclear},
                                      {"1,NA\n3,4", FirstRow::data}}) {
    EXPECT_EQ(judge_first_row(Sample({text, true}, ',').rows(), looks_like_a_value), verdict)
        << text;
  }
}

}  // namespace
}  // namespace pmgpu::detail
