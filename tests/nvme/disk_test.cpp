#include "nvme/disk.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "store/commit/draft_array.hpp"
#include "store/handles.hpp"
#include "support/access/host_transfers.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class DiskTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kBytes = 6_MiB;

  DiskTest() { drop_page_cache(path_); }

  [[nodiscard]] IoPiece piece(std::uint64_t offset, std::uint64_t bytes) const {
    return {offset, memory_->bytes().subspan(offset, bytes)};
  }
  [[nodiscard]] bool memory_holds(const std::string& content) const {
    return std::memcmp(memory_->bytes().data(), content.data(), kBytes) == 0;
  }

  void expect_round_trip(Disk& disk) {
    std::vector<IoPiece> pieces{piece(1_MiB, kBytes - 1_MiB)};
    for (std::uint64_t at = 0; at < 1_MiB; at += 8192) pieces.push_back(piece(at, 8192));
    disk.read(pieces);
    EXPECT_TRUE(memory_holds(content_));
    std::reverse(memory_->bytes().begin(), memory_->bytes().end());
    disk.write(std::array{piece(0, kBytes)});
    EXPECT_TRUE(memory_holds(read_file(path_)));
  }

  TempFolder folder_;
  Bytes bytes_ = random_bytes(kBytes, 1);
  std::string content_{bytes_.begin(), bytes_.end()};
  std::string path_ = folder_.write("data", content_);
  File file_ = File::open(path_, O_RDWR);
  std::shared_ptr<Mapping> memory_ = Mapping::anonymous(kBytes);
};

TEST_F(DiskTest, FallsBackToThreadsWhereIoUringIsRefused) {
  EXPECT_TRUE(in_child([&] {
    refuse_io_uring();
    Disk disk(file_, Mode::write);
    expect_round_trip(disk);
    EXPECT_TRUE(disk.method().starts_with("threads (no io_uring: Operation not permitted)"))
        << disk.method();
  }));
}

TEST_F(DiskTest, FallsBackToBufferedWhereODirectIsRefused) {
  EXPECT_TRUE(in_child([&] {
    refuse_o_direct();
    Disk disk(file_, Mode::write);
    expect_round_trip(disk);
    EXPECT_NE(disk.method().find("buffered (no O_DIRECT: "), std::string::npos) << disk.method();
  }));
}

TEST_F(DiskTest, FallsBackToBufferedWhereADirectRequestIsRefused) {
  Disk disk(file_, Mode::read);
  // No drive takes memory at an odd address.
  disk.read(std::array{IoPiece{0, memory_->bytes().subspan(1, 2_MiB)}});
  EXPECT_EQ(std::memcmp(&memory_->bytes()[1], content_.data(), 2_MiB), 0);
}

TEST_F(DiskTest, IoUringAloneMovesEverythingEvenInAForkedChild) {
  if (const std::string refusal = uring_refusal(); !refusal.empty()) GTEST_SKIP() << refusal;
  Disk disk(file_, Mode::write);
  disk.read(std::array{piece(0, kBytes)});
  EXPECT_TRUE(in_child([&] {
    fail_io_between(1, kBytes);
    std::memset(memory_->bytes().data(), 0, kBytes);
    disk.read(std::array{piece(0, kBytes)});
    EXPECT_TRUE(memory_holds(content_));
    disk.write(std::array{piece(0, kBytes)});
  }));
  expect_round_trip(disk);
}

TEST_F(DiskTest, FinishesRequestsThatComeBackShortOrNotAtAll) {
  std::mt19937 random(1);
  Disk disk(file_, Mode::write,
            [&](int descriptor, Mode direction, std::span<const IoPiece> requests,
                std::span<std::uint64_t> moved) {
              std::vector<IoPiece> shortened(requests.begin(), requests.end());
              for (IoPiece& each : shortened)
                each.memory = each.memory.first(round_down(random() % each.memory.size(), 512));
              run_on_uring(descriptor, direction, shortened, moved);
            });
  expect_round_trip(disk);
}

TEST_F(DiskTest, TheEndOfTheFileIsAnErrorWithItsPlace) {
  file_.truncate(3_MiB + 5000);
  try {
    Disk(file_, Mode::read).read(std::array{piece(0, kBytes)});
    ADD_FAILURE();
  } catch (const IoError& error) {
    EXPECT_EQ(error.code(), Errc::damaged);
    EXPECT_EQ(error.offset(), 3_MiB + 4096);
  }
}

TEST_F(DiskTest, UsesThePageCacheButDoesNotFillIt) {
  Disk disk(file_, Mode::read);
  if (disk.direct() == nullptr || disk.cache().holds({0, 1})) GTEST_SKIP() << "this is no disk";
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(disk.read(std::array{piece(0, kBytes)}).cache_hits, 0U);
  read_file(path_);
  std::memset(memory_->bytes().data(), 0, kBytes);
  const IoTally warm = disk.read(std::array{piece(0, kBytes)});
  EXPECT_GT(warm.requests, 0U);
  EXPECT_EQ(warm.cache_hits, warm.requests);
  EXPECT_TRUE(memory_holds(content_));
}

TEST(DiskMedium, APageThatCannotLeaveTheCacheIsWrittenAgain) {
  const TestMedium medium(MediumKind::file);
  const Bytes bytes = random_bytes(64_KiB, 1);
  Namespace ns = medium.create();
  put(ns, "x", bytes);
  const auto x = current_version(ns.array("x"));
  const auto mapping = x->map({0, bytes.size()});
  ASSERT_TRUE(mapping->populate());
  const auto long_ago = fs::last_write_time(medium.path()) - std::chrono::hours(1);
  fs::last_write_time(medium.path(), long_ago);

  EXPECT_TRUE(x->medium().drop_cache(x->record().on_medium({0, bytes.size()})));
  EXPECT_GT(fs::last_write_time(medium.path()), long_ago);
  EXPECT_EQ(get(ns, "x"), bytes);
}

TEST(DiskMedium, ItKnowsWhichPagesTheCacheMayHold) {
  const TempFolder folder;
  const File file = File::open(folder.write("sparse", ""), O_RDWR);
  fs::resize_file(folder / "sparse", 64_MiB);
  for (const std::uint64_t at : {8_KiB, 12_KiB, 40_MiB}) file.write(at, Page{});
  EXPECT_EQ(PageCache(file).may_hold({4_KiB, 60_MiB}),
            (std::vector<Extent>{{8_KiB, 8_KiB}, {40_MiB, 4_KiB}}));
}

TEST_F(DiskTest, DirectAndBufferedWritesToNeighboursBothLast) {
  Disk disk(file_, Mode::write);
  std::memset(memory_->bytes().data(), 'd', kBytes);
  const std::string buffered(kBlockBytes, 'b');
  std::string expected;
  {
    const std::jthread direct([&] {
      for (std::uint64_t at = 0; at < 1_MiB; at += 8192)
        disk.write(std::array{piece(at, kBlockBytes)});
    });
    for (std::uint64_t at = 0; at < 1_MiB; at += 8192) {
      if (at % 256_KiB == 0) read_file(path_);
      disk.write_buffered(at + kBlockBytes, std::as_bytes(std::span(buffered)));
      expected += std::string(kBlockBytes, 'd') + buffered;
    }
  }
  EXPECT_TRUE(read_file(path_).starts_with(expected));
  drop_page_cache(path_);
  EXPECT_TRUE(read_file(path_).starts_with(expected));
}

class FailingMediumTest : public testing::TestWithParam<MediumKind> {};
INSTANTIATE_TEST_SUITE_P(Media, FailingMediumTest,
                         testing::Values(MediumKind::memory, MediumKind::file, MediumKind::block),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_P(FailingMediumTest, AReadErrorInMidStreamNamesTheArrayAndTheOffset) {
  const TestMedium medium(GetParam());
  const Bytes x = random_bytes(4_MiB, 1);
  Namespace ns = medium.create();
  put(ns, "x", x);
  EXPECT_TRUE(in_child([&] {
    const Array array = medium.open().array("x");
    refuse_io_uring();
    fail_io_between(record_of(array).data_offset + 2_MiB, record_of(array).data_offset + 3_MiB);
    const auto gpu = pretend_gpu({.path = Path::staged, .gpu_memory = 1_MiB});
    Bytes seen;
    EXPECT_FAILS(io, "array 'x', from byte 2097152: cannot read",
                 stream_out(gpu, array, seen, {.window = 64_KiB}));
    EXPECT_EQ(seen, Bytes(x.begin(), x.begin() + 2_MiB));
  }));
}

TEST(FailingDiskTest, AWriteErrorNamesTheArrayAndTheOffsetAndReplacesNothing) {
  const TestMedium medium(MediumKind::file);
  EXPECT_TRUE(in_child([&] {
    Namespace ns = medium.create();
    put(ns, "x", Bytes{1});
    Transaction tx = ns.begin();
    tx.remove("x");
    const NewArray x = tx.create<std::uint8_t>("x", {4_MiB});
    const std::uint64_t start = Handles::state(x)->record().data_offset;
    refuse_io_uring();
    fail_io_between(start + 2_MiB, start + 3_MiB);
    EXPECT_FAILS(io, "array 'x', from byte 2097152: cannot write",
                 offload(pretend_gpu(), x, 0, Bytes(4_MiB)).wait());
    EXPECT_FAILS(invalid_argument, "did not finish", tx.commit());
  }));
  EXPECT_EQ(get(medium.open(), "x"), Bytes{1});
}

TEST(BlockDeviceTest, AWriterHoldsItExclusivelyButNotThroughAChild) {
  const TestMedium medium(MediumKind::block);
  if (!fs::is_block_file(medium.path())) GTEST_SKIP() << "PMGPU_TEST_BLOCK names no device";
  std::optional<Namespace> ns = medium.create();
  EXPECT_FAILS(busy, "", File::open(medium.path(), O_RDONLY | O_EXCL));
  const pid_t child = start_child([] { return raise(SIGSTOP) == 0; });
  ASSERT_EQ(waitpid(child, nullptr, WUNTRACED), child);
  ns.reset();
  const File as_if_mounted = File::open(medium.path(), O_RDONLY | O_EXCL);
  EXPECT_FAILS(busy, "it is mounted", medium.open(Mode::write));
  EXPECT_FAILS(busy, "it is mounted", medium.create());
  EXPECT_EQ(medium.open().info().medium, MediumKind::block);
  kill(child, SIGCONT);
  EXPECT_EQ(wait_for(child), 0);
}

TEST(BlockDeviceTest, AWriteIsNeverAsynchronous) {
  const TestMedium medium(MediumKind::block);
  if (!fs::is_block_file(medium.path())) GTEST_SKIP() << "PMGPU_TEST_BLOCK names no device";
  const File device = File::open(medium.path(), O_RDWR);
  Disk disk(device, Mode::write, [](auto...) { ADD_FAILURE(); });
  EXPECT_EQ(disk.write(std::array{IoPiece{0, Mapping::anonymous(8_MiB)->bytes()}}).requests, 2U);
}

TEST(BlockDeviceTest, AMarkAtEitherEndNeedsForce) {
  const TestMedium medium(MediumKind::block);
  const std::uint64_t size = medium.raw(Mode::read)->size();
  for (const std::uint64_t offset : {0_MiB, size - 4_MiB})
    medium.overwrite(offset, std::vector<std::byte>(4_MiB));
  for (const std::uint64_t mark : {1_KiB, size - 8_KiB}) {
    medium.flip(mark);
    EXPECT_FAILS(already_exists, "other data", medium.create({}));
    medium.flip(mark);
  }
  EXPECT_EQ(medium.create({}).info().durability, Durability::sync);
}

}  // namespace
}  // namespace pmgpu::test
