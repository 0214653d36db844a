#pragma once

#include <sstream>

#include "support/store/media.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::test {

using Words = std::vector<std::string>;

class Cli : public testing::Test {
 protected:
  Cli() { EXPECT_EQ(run({"import", ns_, "g", edges_}), 0) << err_; }

  int run(const Words& words) {
    std::ostringstream out;
    std::ostringstream err;
    const int status = run_cli(words, out, err);
    out_ = out.str();
    err_ = err.str();
    return status;
  }

  Json json(Words words, int status = 0) {
    words.emplace_back("--json");
    EXPECT_EQ(run(words), status) << err_;
    return Json::parse(out_);
  }

  /// Also expects the namespace to be just as it was.
  void expect_error(const Words& words, int status, const std::string& cause) {
    const std::string before = read_file(ns_);
    EXPECT_EQ(run(words), status) << cause;
    EXPECT_NE(err_.find(cause), std::string::npos) << err_;
    EXPECT_EQ(out_, "");
    EXPECT_TRUE(read_file(ns_) == before) << cause;
  }

  TestMedium medium_{MediumKind::file};
  TempFolder folder_;
  std::string ns_ = medium_.path();
  std::string edges_ = folder_.write("edges.txt", "10 20\n20 30\n40 10\n");
  std::string out_;
  std::string err_;
};

}  // namespace pmgpu::test
