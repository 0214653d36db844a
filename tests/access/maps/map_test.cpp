#include <cstring>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "access/processor/cpu_processor.hpp"
#include "store/handles.hpp"
#include "support/access/pretend_gpu.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

PathChoice choose(
    MediumKind medium, Mode mode, Path named = Path::automatic,
    const std::function<void(Path)>& attempt = [](Path) {}, Use use = Use::map) {
  PretendGpu gpu({.path = named});
  const TestMedium place(medium);
  place.create();
  return choose_path(gpu, {"x", *place.raw(), mode, use}, attempt);
}

TEST(PathChoiceTest, FollowsTheMediumAndGivesAReasonForEachBetterPath) {
  EXPECT_EQ(choose(MediumKind::devdax, Mode::write).path, Path::mapped);
  EXPECT_TRUE(choose(MediumKind::memory, Mode::read).passed_over.empty());
  EXPECT_EQ(choose(MediumKind::file, Mode::read).path, Path::page_cache);
  EXPECT_EQ(choose(MediumKind::file, Mode::write).path, Path::staged);
  const PathChoice fsdax = choose(MediumKind::fsdax, Mode::read);
  EXPECT_EQ(fsdax.path, Path::staged);
  ASSERT_EQ(fsdax.passed_over.size(), 3U);
  EXPECT_NE(fsdax.passed_over[0].reason.find("cannot pin an fsdax file"), std::string::npos);
}

TEST(PathChoiceTest, OnePassIsStagedUnlessAPathIsNamed) {
  const auto path_for = [](MediumKind medium, Path named) {
    return choose(medium, Mode::read, named, [](Path) {}, Use::one_pass).path;
  };
  EXPECT_EQ(path_for(MediumKind::memory, Path::automatic), Path::staged);
  EXPECT_EQ(path_for(MediumKind::memory, Path::mapped), Path::mapped);
  EXPECT_EQ(path_for(MediumKind::file, Path::automatic), Path::staged);
  EXPECT_EQ(path_for(MediumKind::file, Path::page_cache), Path::page_cache);
}

TEST(PathChoiceTest, ARefusalFallsThroughUnlessThePathWasNamedOrDataIsDamaged) {
  const auto refuse_mapped = [](Path path) {
    if (path == Path::mapped) throw Error(Errc::path_unavailable, "the driver refused");
  };
  const PathChoice choice = choose(MediumKind::devdax, Mode::read, Path::automatic, refuse_mapped);
  EXPECT_EQ(choice.path, Path::staged);
  EXPECT_EQ(choice.passed_over.at(0).reason, "the driver refused");
  EXPECT_FAILS(path_unavailable, "not by path mapped: the driver refused",
               choose(MediumKind::devdax, Mode::read, Path::mapped, refuse_mapped));
  EXPECT_FAILS(path_unavailable, "only files", choose(MediumKind::block, Mode::read, Path::p2p));
  EXPECT_FAILS(damaged, "", choose(MediumKind::memory, Mode::read, Path::automatic, [](Path path) {
                 if (path == Path::mapped) throw Error(Errc::damaged, "");
               }));
}

class HostMapTest : public MediumTest {
 protected:
  static std::vector<Path> write_paths() {
    if (is_on_disk(GetParam())) return {Path::staged};
    return {Path::mapped, Path::staged};
  }

  Namespace ns_ = medium_.create();
  std::shared_ptr<Processor> cpu_ =
      std::make_shared<CpuProcessor>(AccessOptions{.host_memory = 1_MiB});
};
ON_ALL_MEDIA(HostMapTest);

TEST_P(HostMapTest, VerifiesAndChargesOnlyWhatIsMapped) {
  const Bytes bytes = random_bytes(2_MiB + 5, 1);
  put(ns_, "x", bytes);
  const auto array = Handles::state(ns_.array("x"));
  ruin(medium_, array->record(), 4095);
  for (const Path path : {best_read_path(GetParam(), false), Path::staged}) {
    const ReadMap map(*cpu_, array, {2_MiB - 4000, 4005}, path);
    EXPECT_EQ(std::memcmp(map.data(), &bytes[2_MiB - 4000], 4005), 0);
    EXPECT_EQ(round_up(cpu_->host_budget().used(), 4096), path == Path::mapped ? 0U : 8192U);
    EXPECT_FAILS(damaged, "at byte 0", ReadMap(*cpu_, array, {10, 1}, path));
  }
  EXPECT_FAILS(over_budget, "a part at a time",
               ReadMap(*cpu_, array, {4096, 2_MiB - 4096}, Path::staged));
}

TEST_P(HostMapTest, WritableMapsShareTheirBytesAndBarTheCommitWhileOpen) {
  put(ns_, "old", random_bytes(50'000, 1));
  erase(ns_, "old");
  for (const Path path : write_paths()) {
    Transaction tx = ns_.begin();
    const NewArray array = tx.create<std::uint8_t>("x", {10'000});
    array.write<std::uint8_t>(5000, Bytes{7});
    WriteMap first(cpu_, Handles::state(array), path);
    WriteMap second(cpu_, Handles::state(array), path);
    first.data()[0] = second.data()[5000];
    first.close();
    second.data()[9999] = std::byte{9};
    EXPECT_FAILS(busy, "open writable map", tx.commit());
    EXPECT_FAILS(busy, "open writable map", array.write<std::uint8_t>(0, Bytes{1}));
    second.close();
    array.write<std::uint8_t>(1, Bytes{8});
    tx.commit();

    Bytes expected(10'000);
    expected[0] = expected[5000] = 7;
    expected[1] = 8;
    expected[9999] = 9;
    EXPECT_EQ(get(ns_, "x"), expected);
    erase(ns_, "x");
  }
}

TEST_P(HostMapTest, AMapThatIsNotClosedNeverCommits) {
  for (const Path path : write_paths()) {
    Transaction tx = ns_.begin();
    const auto array = Handles::state(tx.create<int>("x", {10}));
    WriteMap(cpu_, array, path).data()[0] = std::byte{1};
    WriteMap(cpu_, array, path).close();
    EXPECT_FAILS(invalid_argument, "without a successful close", tx.commit());
  }
  EXPECT_FALSE(ns_.contains("x"));
}

TEST_P(HostMapTest, AMapThatOutlivesItsTransactionHarmsNoOtherArray) {
  for (const Path path : write_paths()) {
    std::optional<Transaction> tx = ns_.begin();
    WriteMap stale(cpu_, Handles::state(tx->create<std::uint8_t>("x", {500'000})), path);
    tx.reset();
    put(ns_, "y", random_bytes(500'000, 1));
    std::memset(stale.data(), 1, 500'000);
    EXPECT_FAILS(invalid_argument, "has ended", stale.close());
    EXPECT_EQ(get(ns_, "y"), random_bytes(500'000, 1));
  }
}

}  // namespace
}  // namespace pmgpu::test
