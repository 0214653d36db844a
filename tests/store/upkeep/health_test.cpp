// Bad blocks and unsafe shutdowns, on modules that report what the test says.

#include <fcntl.h>

#include "access/maps/array_map.hpp"
#include "pmem/mapped_medium.hpp"
#include "store/handles.hpp"
#include "store/space/resizing.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/long_catalog.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class ScriptedModules final : public NvdimmHealth {
 public:
  ScriptedModules() : NvdimmHealth(MediumKind::devdax, {}) {}

  [[nodiscard]] BadBlocks bad_blocks(const File& /*file*/) const override { return bad; }
  void replace(const File& /*file*/, Extent blocks) const override {
    if (may_replace) std::erase(bad.runs, blocks);
  }
  [[nodiscard]] std::optional<ShutdownCount> shutdown_count() const override { return shutdowns; }

  mutable BadBlocks bad;
  bool may_replace = true;
  ShutdownCount shutdowns{"first", 3};
};

class HealthTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kSize = 4_MiB;

  explicit HealthTest(const CreateOptions& options = {.parity = false}) {
    Namespace ns = wrap(Store::format(device(Mode::write), options));
    if (!options.parity) put(ns, "gap", Bytes(600_KiB));
    put(ns, "x", x_);
    put(ns, "y", {1, 2, 3});
    record_ = record_of(ns.array("x"));
  }

  [[nodiscard]] std::unique_ptr<Medium> device(Mode mode) const {
    return make_mapped_medium(File::open(path_, O_RDWR), mode,
                              {.kind = MediumKind::devdax,
                               .alignment = page_size(),
                               .device_size = kSize,
                               .health = modules_});
  }
  [[nodiscard]] Namespace open(Mode mode = Mode::read) const {
    return wrap(Store::open(device(mode), mode));
  }
  void lose(std::uint64_t offset) { add_run(modules_->bad.runs, {offset, kBlockBytes}); }

  /// Leaves the medium as a writer that never closed does.
  void stop_a_writer(const std::function<void(Namespace&)>& work = [](Namespace&) {}) const {
    EXPECT_EQ(wait_for(start_child([&] {
                Namespace ns = open(Mode::write);
                work(ns);
                return raise(SIGKILL) == 0;
              })),
              -SIGKILL);
  }

  TempFolder folder_{"/dev/shm"};
  std::string path_ = folder_.write("device", std::string(kSize, '\0'));
  std::shared_ptr<ScriptedModules> modules_ = std::make_shared<ScriptedModules>();
  Bytes x_ = random_bytes(3_MiB, 1);
  ArrayRecord record_;
};

TEST_F(HealthTest, EveryWayToABadBlockNamesItsArray) {
  Namespace ns = open(Mode::write);
  const SharedGpu gpu = pretend_gpu({.verify = Verify::no});
  const auto map = [&](Extent part) {
    return ReadMap(*gpu, Handles::state(ns.array("x")), part, Path::mapped);
  };
  const std::string words = "array 'x', from byte 8192: the hardware reports a bad block";
  {
    const auto earlier = map({0, x_.size()});
    lose(record_.data_offset + 8192);
    EXPECT_FAILS(damaged, words, map({0, x_.size()}));
  }
  EXPECT_EQ(map({12288, 10}).data()[0], std::byte{x_[12288]});
  EXPECT_FAILS(damaged, words, get(ns, "x"));
  EXPECT_FAILS(damaged, words, ns.edit("x"));
  HostBatch batch(gpu, ns);
  HostBatch::set(batch.add("x", 1), 2_MiB, 1, x_);
  EXPECT_FAILS(damaged, words, batch.commit());
  EXPECT_EQ(ns.check().damaged, std::vector<std::string>{"x"});
  EXPECT_EQ(ns.info().bad_bytes, kBlockBytes);
  EXPECT_FAILS(damaged, words, map_edit(gpu, ns.edit("x", {.verify = Verify::no})));
  EXPECT_EQ(get(ns, "y"), (Bytes{1, 2, 3}));
}

TEST_F(HealthTest, OverwritingAllOfABadBlockReplacesIt) {
  lose(record_.data_offset + 8192);
  Namespace ns = open(Mode::write);
  Edit edit = ns.edit("x", {.first = 8192, .count = 4096, .verify = Verify::no});
  edit.write<std::uint8_t>(0, std::span(x_).subspan(8192, 4096));
  edit.close();
  EXPECT_EQ(get(ns, "x"), x_);
}

TEST_F(HealthTest, NewArraysAvoidBadBlocks) {
  lose(record_.data_offset + 8192);
  modules_->may_replace = false;
  Namespace ns = open(Mode::write);
  erase(ns, "x");
  put(ns, "z", random_bytes(2_MiB, 2));
  EXPECT_GT(record_of(ns.array("z")).data_offset, record_.data_offset + 8192);
  EXPECT_TRUE(ns.check().ok());
}

TEST_F(HealthTest, MetadataOnABadBlockIsMendedFromItsTwin) {
  {
    Namespace ns = open(Mode::write);
    lengthen_catalog(ns);
  }
  const std::uint64_t catalog = store_of(open())->reread().superblock.catalog_offsets[0];
  for (const std::uint64_t offset : {kSuperblockOffsets[1], catalog, record_.table_offsets[0]}) {
    lose(offset);
    EXPECT_EQ(get(open(), "x"), x_);
    EXPECT_FALSE(open().check().ok());
    EXPECT_EQ(open(Mode::write).check({.repair = true}).repaired.size(), 1U);
    EXPECT_TRUE(open().check().ok());
  }
}

TEST_F(HealthTest, ASlideThatMeetsABadBlockWaitsForARepair) {
  stop_a_writer([&](Namespace& ns) {
    erase(ns, "gap");
    static_cast<void>(ns.edit("x", {.first = 1_MiB, .count = 2_MiB}));
    compact_store(store_of(ns), [&](std::string_view, std::uint64_t, std::uint64_t) {
      if (record_of(ns.array("x")).slide.moved > 0) static_cast<void>(raise(SIGKILL));
    });
  });
  lose(record_.data_offset + 2_MiB);
  Namespace ns = open(Mode::write);
  EXPECT_NE(ns.info().warnings.at(0).find("'x' in '" + path_ + "' is half moved"),
            std::string::npos);
  EXPECT_FAILS(busy, "is half moved", ns.edit("x"));
  EXPECT_FAILS(busy, "check --repair", compact_store(store_of(ns)));
  for (int repairs = 0; repairs < 2; ++repairs) {
    EXPECT_EQ(ns.check({.repair = true}).damaged, std::vector<std::string>{"x"});
  }
  Bytes found(x_.size());
  ns.array("x").read<std::uint8_t>(0, found, Verify::no);
  std::fill_n(&x_[2_MiB], kBlockBytes, 0);
  EXPECT_EQ(found, x_);
}

class HealthWithParity : public HealthTest {
 protected:
  HealthWithParity() : HealthTest({}) {}
};

TEST_F(HealthWithParity, AReaderGoesAroundABadBlockAndAWriterReplacesIt) {
  lose(record_.data_offset + 8192);
  const Namespace reader = open();
  EXPECT_EQ(get(reader, "x"), x_);
  const ReadMap map(*pretend_gpu({.verify = Verify::no}), Handles::state(reader.array("x")),
                    {0, x_.size()}, Path::mapped);
  EXPECT_TRUE(std::ranges::equal(std::span(map.data(), x_.size()), std::as_bytes(std::span(x_))));
  EXPECT_EQ(reader.info().bad_bytes, kBlockBytes);
  EXPECT_EQ(get(open(Mode::write), "x"), x_);
  EXPECT_EQ(open().info().bad_bytes, 0U);
  EXPECT_EQ(open().info().repaired_blocks, 1U);
  EXPECT_TRUE(open().check().ok());
}

TEST_F(HealthWithParity, ARepairMovesAnArrayOffABlockThatStaysBad) {
  modules_->may_replace = false;
  const Bytes z = random_bytes(500_KiB, 2);
  {
    Namespace ns = open(Mode::write);
    erase(ns, "x");
    put(ns, "z", z);
  }
  for (const bool is_parity : {false, true}) {
    const ArrayRecord before = record_of(open().array("z"));
    lose(is_parity ? before.parity().offset : before.data_offset + 8192);
    EXPECT_EQ(get(open(Mode::write), "z"), z);
    EXPECT_FALSE(open().check().ok());
    EXPECT_TRUE(open(Mode::write).check({.repair = true}).ok());
    EXPECT_NE(record_of(open().array("z")).data_offset, before.data_offset);
    EXPECT_TRUE(open().check().ok());
    EXPECT_EQ(get(open(), "z"), z);
  }
}

TEST_F(HealthWithParity, ASaveAvoidsAPlaceWithABadBlockInItsParity) {
  modules_->may_replace = false;
  Namespace ns = open(Mode::write);
  erase(ns, "x");
  Bytes state = random_bytes(300_KiB, 2);
  HostCheckpoint checkpoint(pretend_gpu(), ns, "c");
  checkpoint.add("x", state);
  checkpoint.save(1);
  const std::uint64_t parity = record_of(ns.group("c").array("x")).parity().offset;
  checkpoint.save(2);
  lose(parity);
  checkpoint.save(3);
  EXPECT_TRUE(open().check().ok());
}

TEST_F(HealthTest, BadBlocksThatCannotBeLocatedAreAWarning) {
  modules_->bad.some_are_hidden = true;
  EXPECT_NE(open().info().warnings.at(0).find("cannot be located"), std::string::npos);
}

TEST_F(HealthTest, AnUnsafeShutdownMattersOnlyUnderAWriterOnTheSameModules) {
  ++modules_->shutdowns.count;
  EXPECT_FALSE(open().info().unsafe_shutdown);
  stop_a_writer();
  EXPECT_FALSE(open().info().unsafe_shutdown);
  modules_->shutdowns = {"second", 9};
  EXPECT_FALSE(open(Mode::write).info().unsafe_shutdown);
}

TEST_F(HealthTest, AnUnsafeShutdownIsReportedUntilARepairPasses) {
  std::optional<Edit> left_open;
  stop_a_writer([&](Namespace& ns) { left_open = ns.edit("y"); });
  ++modules_->shutdowns.count;
  device(Mode::write)->write(kShutdownRecordOffsets[0], Page{});
  for (const Mode mode : {Mode::read, Mode::write, Mode::read}) {
    EXPECT_NE(open(mode).info().warnings.at(0).find("unsafe shutdown"), std::string::npos);
  }
  EXPECT_TRUE(open().check().problems.empty());
  EXPECT_EQ(open().check().unverified, std::vector<std::string>{"y"});
  EXPECT_TRUE(Namespace::open(path_).info().unsafe_shutdown) << "a copy of its bytes on any medium";

  lose(record_.data_offset);
  const CheckReport failing = open(Mode::write).check({.repair = true});
  EXPECT_NE(failing.repaired.at(0).find("cannot be told"), std::string::npos);
  EXPECT_TRUE(open().info().unsafe_shutdown);
  modules_->bad = {};
  EXPECT_TRUE(open(Mode::write).check({.repair = true}).ok());
  EXPECT_FALSE(open().info().unsafe_shutdown);
}

}  // namespace
}  // namespace pmgpu::test
