#include <csignal>

#include "access/maps/array_map.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class EditTest : public MediumTest {
 protected:
  /// Three pages of checksums, and a last block that is not whole.
  static constexpr std::uint64_t kBytes = 9_MiB + 77;

  EditTest() { put(*ns_, "x", x_); }

  /// Writes new bytes over the first `count` of the edit, which starts at `first`.
  void overwrite(const Edit& edit, std::uint64_t first, std::uint64_t count) {
    const Bytes bytes = random_bytes(count, first + count);
    edit.write<std::uint8_t>(0, bytes);
    std::copy(bytes.begin(), bytes.end(), x_.data() + first);
  }
  void damage(std::uint64_t offset) { ruin(medium_, record_of(ns_->array("x")), offset); }
  static ReadMap map_start(const Array& array) {
    return {*pretend_gpu(), current_version(array), {0, 100}, Path::staged};
  }

  std::unique_ptr<Namespace> ns_ = std::make_unique<Namespace>(medium_.create());
  Bytes x_ = random_bytes(kBytes, 1);
};
ON_ALL_MEDIA(EditTest);

TEST_P(EditTest, AnyRangeIsChangedAndSealedAgain) {
  const Array from_before = ns_->array("x");
  const std::vector<Range> ranges{{0, kBytes}, {1, 1},       {kBytes - 1, 1},
                                  {kBytes, 0}, {4096, 8192}, {3_MiB + 5, 5_MiB}};
  for (const auto [first, count] : ranges) {
    Edit edit = ns_->edit("x", {.first = first, .count = count});
    EXPECT_FALSE(edit.interrupted());
    EXPECT_EQ(from_before.sealed(), count == 0);
    overwrite(edit, first, count);
    EXPECT_TRUE(from_before.to_vector<std::uint8_t>() == x_);
    edit.close();
    EXPECT_TRUE(from_before.sealed());
    EXPECT_TRUE(get(medium_.open(), "x") == x_);
  }
  const CheckReport report = ns_->check();
  EXPECT_TRUE(report.ok() && report.unsealed.empty());
  damage(4_MiB);
  EXPECT_FAILS(damaged, "byte 4194304", get(*ns_, "x"));
}

TEST_P(EditTest, AKilledWriterLeavesWhatItPersistedAndTheMark) {
  ns_.reset();
  EXPECT_EQ(wait_for(start_child([&] {
              const Edit edit = medium_.open(Mode::write).edit("x", {.first = 8192, .count = 50});
              edit.write<std::uint8_t>(0, Bytes(50, 7));
              edit.persist();
              return std::raise(SIGKILL) == 0;
            })),
            -SIGKILL);
  std::fill_n(&x_[8192], 50, 7);
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
  EXPECT_FALSE(medium_.open().array("x").sealed());
  const CheckReport report = medium_.open().check();
  EXPECT_TRUE(report.problems.empty() && !report.ok());
  EXPECT_EQ(report.unsealed, std::vector<std::string>{"x"});
  EXPECT_EQ(report.unverified, std::vector<std::string>{"x"});

  Edit again = medium_.open(Mode::write).edit("x", {.first = 6_MiB, .count = 1});
  EXPECT_TRUE(again.interrupted());
  again.close();
  EXPECT_TRUE(medium_.open().array("x").sealed());
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
}

TEST_P(EditTest, OneThatIsDroppedSealsWhatItLeaves) {
  overwrite(ns_->edit("x"), 0, 5000);
  EXPECT_TRUE(ns_->array("x").sealed() && medium_.open().check().ok());
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
  damage(10);
  EXPECT_FAILS(damaged, "byte 0", get(*ns_, "x"));
  damage(10);

  write_to(*ns_, "x", 0, {x_[0]});
  EXPECT_TRUE(ns_->check({.repair = true}).ok());
  Edit next = ns_->edit("x", {.count = 1});
  EXPECT_TRUE(next.interrupted());
  next.close();
  EXPECT_FALSE(ns_->edit("x").interrupted());

  static_cast<void>(ns_->edit("x", {.verify = Verify::no}));
  EXPECT_EQ(ns_->check().unverified, std::vector<std::string>{"x"});
}

TEST_P(EditTest, AfterACrashOnlyAnEditOrARepairAcceptsWhatChanged) {
  const auto crash = [&](const Bytes& bytes) {
    ns_.reset();
    crash_in_edit([&] { return medium_.open(Mode::write); }, "x", {}, bytes);
    std::copy(bytes.begin(), bytes.end(), x_.begin());
    ns_ = std::make_unique<Namespace>(medium_.open(Mode::write));
    EXPECT_TRUE(get(*ns_, "x") == x_);
  };
  crash({});
  EXPECT_TRUE(ns_->array("x").sealed() && ns_->check().ok());

  crash(random_bytes(5000, 2));
  for (const std::uint64_t offset : {0_KiB, 5_MiB}) {
    damage(offset);
    EXPECT_FAILS(damaged, "fails its checksum", get(medium_.open(), "x"));
    EXPECT_FAILS(damaged, "fails its checksum", write_to(*ns_, "x", offset + 1, {1}));
    damage(offset);
  }
  write_to(*ns_, "x", 0, {x_[0]});
  EXPECT_FALSE(ns_->array("x").sealed() || ns_->check().ok());
  const CheckReport report = ns_->check({.repair = true});
  EXPECT_TRUE(report.ok() && report.repaired.size() == 1 && ns_->array("x").sealed());
  EXPECT_TRUE(ns_->edit("x").interrupted());

  crash(random_bytes(5000, 3));
  ns_->edit("x", {.count = 0}).close();
  EXPECT_TRUE(ns_->array("x").sealed() && ns_->check().ok());
}

TEST_P(EditTest, DamageNeverGetsAGoodChecksumUnasked) {
  static_cast<void>(ns_->edit("x", {.count = 10}));
  damage(8192);
  EXPECT_FAILS(damaged, "byte 8192", get(*ns_, "x"));
  EXPECT_FAILS(damaged, "byte 8192", ns_->edit("x"));
  ns_->edit("x", {.first = 1_MiB, .verify = Verify::no}).close();
  ns_->edit("x", {.count = 5000}).close();
  EXPECT_FAILS(damaged, "byte 8192", get(*ns_, "x"));

  Edit repair = ns_->edit("x", {.first = 8192, .count = 1, .verify = Verify::no});
  overwrite(repair, 8192, 1);
  repair.close();
  EXPECT_TRUE(get(*ns_, "x") == x_);
}

TEST_P(EditTest, AReaderFollowsAChangeEvenAfterTheArrayIsGone) {
  put(*ns_, "other", Bytes(10, 1));
  const Namespace reader = medium_.open();
  const Namespace sleeper = medium_.open();
  Edit edit = ns_->edit("x", {.count = 1});
  overwrite(edit, 0, 1);
  edit.close();
  EXPECT_TRUE(get(reader, "x") == x_);
  EXPECT_EQ(std::to_integer<int>(*map_start(reader.array("x")).data()), x_[0]);
  EXPECT_TRUE(read_whole(pretend_gpu({.path = Path::staged}), reader.array("x")) == x_);
  EXPECT_TRUE(reader.check().ok() && reader.check().unsealed.empty());

  const Namespace later = medium_.open();
  erase(*ns_, "x");
  erase(*ns_, "other");
  EXPECT_TRUE(get(sleeper, "x") == x_);
  EXPECT_EQ(get(sleeper, "other"), Bytes(10, 1));
  EXPECT_TRUE(get(later, "x") == x_);
}

TEST_P(EditTest, MapsAndEditsKeepOutOfEachOthersWay) {
  {
    const ReadMap theirs = map_start(medium_.open().array("x"));
    EXPECT_FAILS(busy, "'x' is mapped by a reader", ns_->edit("x"));
  }
  {
    const ReadMap own = map_start(ns_->array("x"));
    EXPECT_FAILS(busy, "'x' is mapped for reading", ns_->edit("x"));
  }
  Edit edit = ns_->edit("x");
  EXPECT_FAILS(busy, "'x' is being changed", map_start(medium_.open().array("x")));
  overwrite(edit, 0, 10);
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
  edit.close();
  EXPECT_EQ(std::to_integer<int>(*map_start(medium_.open().array("x")).data()), x_[0]);
}

TEST_P(EditTest, ATransactionRunsBesideIt) {
  Transaction tx = ns_->begin();
  Edit edit = ns_->edit("x", {.count = 100});
  overwrite(edit, 0, 100);
  tx.rename("x", "y");
  tx.commit();
  tx = ns_->begin();
  tx.remove("y");
  EXPECT_FAILS(busy, "open edit", tx.commit());
  {
    const Transaction dropped = std::move(tx);
  }
  tx = ns_->begin();
  tx.rename("y", "z");
  edit.close();
  tx.commit();
  EXPECT_TRUE(ns_->array("z").sealed());
  EXPECT_TRUE(get(medium_.open(), "z") == x_);
}

TEST_P(EditTest, TheLastOfSeveralSealsUnlessOneWasDropped) {
  Edit outer = ns_->edit("x", {.count = 10'000});
  Edit inner = ns_->edit("x", {.first = 5000, .count = 10});
  EXPECT_FAILS(busy, "another range", ns_->edit("x"));
  outer.close();
  EXPECT_FALSE(ns_->array("x").sealed());
  overwrite(inner, 5000, 10);
  inner.close();
  EXPECT_TRUE(ns_->array("x").sealed());

  outer = ns_->edit("x");
  static_cast<void>(ns_->edit("x"));
  EXPECT_FAILS(invalid_argument, "is interrupted", outer.close());
  EXPECT_TRUE(ns_->edit("x").interrupted());
  EXPECT_TRUE(get(*ns_, "x") == x_);
}

TEST_P(EditTest, MisuseIsRefusedByName) {
  Transaction tx = ns_->begin();
  tx.create_group("g", "graph", 1);
  tx.create<float>("none", {0});
  tx.commit();
  EXPECT_FAILS(not_found, "'y'", ns_->edit("y"));
  EXPECT_FAILS(wrong_type, "'g' is a graph", ns_->edit("g"));
  EXPECT_FAILS(invalid_argument, "out of range", ns_->edit("x", {.first = 1, .count = kBytes}));
  EXPECT_FAILS(read_only, "Mode::write", medium_.open().edit("x"));
  ns_->edit("none").close();

  Edit edit = ns_->edit("x", {.first = 10, .count = 10});
  EXPECT_FAILS(invalid_argument, "has 10 elements", edit.write<std::uint8_t>(5, Bytes(6)));
  EXPECT_FAILS(wrong_type, "not float32", edit.write<float>(0, std::vector<float>(1)));
  edit.close();
  EXPECT_FAILS(invalid_argument, "has ended", edit.persist());
  EXPECT_TRUE(get(*ns_, "x") == x_);
}

TEST_P(EditTest, AForkedChildCannotUseIt) {
  Edit edit = ns_->edit("x");
  const auto map = map_edit(pretend_gpu(), ns_->edit("x"));
  EXPECT_TRUE(in_child([&] {
    EXPECT_FAILS(invalid_argument, "forked", edit.write<std::uint8_t>(0, Bytes(10)));
    EXPECT_FAILS(invalid_argument, "forked", edit.persist());
    EXPECT_FAILS(invalid_argument, "forked", edit.close());
  }));
  map->close();
  edit.close();
  EXPECT_TRUE(get(*ns_, "x") == x_);
}

TEST(EditOnAFullDevice, WhatOpensAlsoCloses) {
  for (std::uint64_t free_blocks = 0; free_blocks < 10; ++free_blocks) {
    const TestMedium medium(MediumKind::block);
    Namespace ns = medium.create({.size = 768_KiB, .force = true});
    put(ns, "x", Bytes((89 - free_blocks) * kBlockBytes));
    std::optional<Edit> edit;
    const bool refused = fails(Errc::no_space, "", [&] { edit = ns.edit("x", {.count = 1}); });
    EXPECT_EQ(refused, free_blocks < 5) << free_blocks;
    if (edit) edit->close();
    ns.edit("x").close();
    EXPECT_TRUE(ns.array("x").sealed());
  }
}

}  // namespace
}  // namespace pmgpu::test
