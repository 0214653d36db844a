#include <pmgpu/maintenance.hpp>

#include "store/upkeep/object_copy.hpp"
#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using Names = std::vector<std::string>;

void store_samples(Namespace ns) {
  put(ns, "a", random_bytes(5_MiB + 1, 1));
  put(ns, "empty", {});
  Transaction tx = ns.begin();
  NewGroup group = tx.create_group("g", "test", 7, {{"key", "value"}});
  group.create<float>("rows", {3, 2}, {{"unit", "m"}}).write<float>(0, std::vector{1.F, 2.F, 3.F});
  group.create<std::uint8_t>("z", {9000});
  tx.commit();
  put(ns, "z", random_bytes(1_MiB, 2));
}

class CopyBetweenTest : public MediumTest {};
ON_ALL_MEDIA(CopyBetweenTest);

TEST_P(CopyBetweenTest, ARoundTripKeepsEverything) {
  const TestMedium first(MediumKind::memory);
  const TestMedium last(MediumKind::file);
  store_samples(first.create());
  copy_between([&] { return store_of(first.open()); }, [&] { return store_of(medium_.create()); },
               {});
  const CopyReport report = copy_between([&] { return store_of(medium_.open()); },
                                         [&] { return store_of(last.create()); }, {});
  EXPECT_EQ(report.copied, (Names{"a", "empty", "g", "z"}));
  EXPECT_EQ(report.bytes, 6_MiB + 1 + 24 + 9000);

  const Namespace ns = last.open();
  EXPECT_TRUE(ns.check().ok());
  EXPECT_EQ(get(ns, "a"), random_bytes(5_MiB + 1, 1));
  const Group group = ns.group("g");
  EXPECT_EQ(group.kind(), "test");
  EXPECT_EQ(group.layout_version(), 7U);
  EXPECT_EQ(group.attributes(), (Attributes{{"key", "value"}}));
  EXPECT_EQ(group.array("rows").shape(), (Shape{3, 2}));
  EXPECT_EQ(group.array("rows").attributes().at("unit"), "m");
  EXPECT_EQ(group.array("rows").to_vector<float>(), (std::vector{1.F, 2.F, 3.F, 0.F, 0.F, 0.F}));
}

class CopyObjectsTest : public testing::Test {
 protected:
  CopyObjectsTest() { store_samples(source_.create()); }
  CopyReport copy(const CopyOptions& options = {}) const {
    return copy_objects(source_.path(), target_, options);
  }
  void put_in_target(const std::string& name) const {
    Namespace ns = Namespace::open_or_create(target_);
    put(ns, name, {42});
  }

  TestMedium source_{MediumKind::file};
  TempFolder folder_;
  std::string target_ = folder_ / "copy.pm";
};

TEST_F(CopyObjectsTest, AnArrayOfSeveralStepsGetsItsWholeTable) {
  Bytes bytes(260_MiB);
  for (std::size_t at = 0; at < bytes.size(); at += 4000)
    bytes[at] = static_cast<std::uint8_t>(at / 4000);
  {
    Namespace ns = source_.open(Mode::write);
    put(ns, "long", bytes);
  }
  EXPECT_EQ(copy({.names = {"long", "long"}}).copied, Names{"long"});
  EXPECT_TRUE(get(Namespace::open(target_), "long") == bytes);
  EXPECT_TRUE(Namespace::open(target_).check().ok());
}

TEST_F(CopyObjectsTest, AWrongRequestChangesNothing) {
  EXPECT_FAILS(not_found, "'b' not found", copy({.names = {"a", "b"}}));
  EXPECT_FALSE(fs::exists(target_));
  fs::create_symlink(source_.path(), folder_ / "link");
  EXPECT_FAILS(invalid_argument, "the same namespace",
               copy_objects(source_.path(), folder_ / "link"));
  EXPECT_FAILS(not_a_namespace, "", copy_objects(source_.path(), folder_.write("notes", "text")));

  put_in_target("z");
  const Contents before = contents_of(Namespace::open(target_));
  EXPECT_FAILS(already_exists, "'z' already exists", copy());
  const auto stop = [](std::string_view, std::uint64_t, std::uint64_t) {
    throw Error(Errc::io, "stopped");
  };
  EXPECT_FAILS(io, "stopped", copy({.replace = true, .progress = stop}));
  const FileSizeLimit limit(6_MiB);
  EXPECT_FAILS(no_space, "", copy({.replace = true}));
  EXPECT_TRUE(contents_of(Namespace::open(target_)) == before);
}

TEST_F(CopyObjectsTest, AFailingTargetIsNotTakenForADamagedSource) {
  CrashLab lab;
  const Namespace target = lab.open_writer();
  lab.durable.fail_writes = Errc::io;
  EXPECT_FAILS(
      io, "injected",
      copy_between([&] { return store_of(source_.open()); }, [&] { return store_of(target); }, {}));
  EXPECT_TRUE(target.list().empty());
}

TEST_F(CopyObjectsTest, TheSoundObjectsOfADamagedNamespaceAreRescued) {
  ruin(source_, record_of(source_.open().group("g").array("z")));
  source_.flip(record_of(source_.open().array("a")).table_offsets[0]);
  source_.flip(0);
  const std::string before = read_file(source_.path());
  put_in_target("g");
  const CopyReport report = copy({.replace = true});
  EXPECT_EQ(report.copied, (Names{"a", "empty", "z"}));
  ASSERT_EQ(report.skipped.size(), 1U);
  EXPECT_EQ(report.skipped[0].name, "g");
  EXPECT_EQ(report.skipped[0].code, Errc::damaged);
  EXPECT_EQ(get(Namespace::open(target_), "g"), Bytes{42});
  EXPECT_TRUE(Namespace::open(target_).check().ok());
  EXPECT_TRUE(read_file(source_.path()) == before);
}

TEST_F(CopyObjectsTest, SoAreThoseOfAFileThatIsCutShort) {
  fs::resize_file(source_.path(), record_of(source_.open().array("z")).data_offset + 100);
  const CopyReport report = copy();
  EXPECT_EQ(report.copied, (Names{"a", "empty", "g"}));
  EXPECT_NE(report.skipped.at(0).reason.find("cut short"), std::string::npos);
}

TEST_F(CopyObjectsTest, AnOpenEditIsSkippedAndAnInterruptedOneStaysSo) {
  Namespace writer = source_.open(Mode::write);
  {
    const Edit edit = writer.edit("z", {.count = 10});
    edit.write<std::uint8_t>(0, Bytes(10, 7));
    EXPECT_EQ(copy({.names = {"z"}}).skipped.at(0).code, Errc::busy);
  }
  EXPECT_EQ(copy().unsealed, Names{});
  Namespace target = Namespace::open(target_, Mode::write);
  EXPECT_EQ(get(target, "z"), get(writer, "z"));
  EXPECT_TRUE(target.edit("z").interrupted());
}

TEST_F(CopyObjectsTest, WhatACrashLeftInDoubtIsInDoubtInTheCopy) {
  crash_in_edit([&] { return source_.open(Mode::write); }, "z", {.count = 10}, Bytes(10, 7));
  // A writer that comes meanwhile gives the blocks new sums.
  const auto open_writer = [&](std::string_view, std::uint64_t, std::uint64_t) {
    static_cast<void>(source_.open(Mode::write));
  };
  EXPECT_EQ(copy({.progress = open_writer}).unsealed, Names{"z"});
  Namespace target = Namespace::open(target_, Mode::write);
  EXPECT_EQ(get(target, "z"), get(source_.open(), "z"));
  EXPECT_EQ(target.check().unverified, Names{"z"});
  EXPECT_TRUE(target.edit("z").interrupted());
}

}  // namespace
}  // namespace pmgpu::test
