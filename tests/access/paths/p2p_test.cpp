#include "access/maps/array_map.hpp"
#include "access/windows/windows.hpp"
#include "nvme/cufile_driver.hpp"
#include "store/handles.hpp"
#include "support/access/host_transfers.hpp"
#include "support/access/ways.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class P2pTest : public testing::Test {
 protected:
  using Route = CuFileScript::Route;

  P2pTest() { put(ns_, "x", x_); }

  /// Through a new handle, which has tried nothing yet. Expects the right bytes by any path.
  PathChoice read_afresh(const std::vector<Range>& ranges = {{0, 100'000}},
                         Path named = Path::automatic) {
    Bytes got(gather(x_, ranges).size());
    Transfer transfer =
        prefetch(pretend_gpu({.path = named}), medium_.open().array("x"), ranges, got);
    transfer.wait();
    EXPECT_EQ(got, gather(x_, ranges));
    return transfer.path();
  }

  void expect_fallback(const std::string& words) {
    const PathChoice choice = read_afresh();
    EXPECT_EQ(choice.path, Path::staged);
    EXPECT_NE(choice.passed_over.at(1).reason.find(words), std::string::npos)
        << choice.passed_over.at(1).reason;
    EXPECT_FAILS(path_unavailable, words, read_afresh({{0, 1}}, Path::p2p));
  }

  StandInCuFile cufile_;
  TestMedium medium_{MediumKind::file};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(1_MiB + 5, 1);
  const std::vector<Range> scattered_{{0, 10}, {50'000, 10}, {900'000, 9000}};
};

TEST_F(P2pTest, IsChosenWhenTheCountersShowADirectReadAndLeavesThemAsTheyWere) {
  EXPECT_EQ(read_afresh().means, "cuFile, P2PDMA");
  EXPECT_EQ(cufile_.stats_level, 0);
  cufile_.reads = Route::nvidia_fs;
  cufile_.stats_level = 1;
  const PathChoice choice = read_afresh();
  EXPECT_EQ(choice.path, Path::p2p);
  EXPECT_EQ(choice.means, "cuFile, nvidia-fs");
  EXPECT_EQ(cufile_.stats_level, 1);
}

TEST_F(P2pTest, AReadThatSucceedsProvesNothing) {
  cufile_.reads = Route::compatibility;
  expect_fallback("compatibility mode");
  cufile_.reads = Route::uncounted;
  expect_fallback("do not show that a trial read was direct");
  cufile_.reads = Route::p2pdma;
  cufile_.larger_stats = true;
  expect_fallback("lays out its counters");
}

TEST_F(P2pTest, EveryRefusalOfCuFileIsAFallbackWithItsReason) {
  cufile_.refusals = {{"cuFileHandleRegister", CU_FILE_HANDLE_NOT_REGISTERED}};
  expect_fallback("/run/udev");
  cufile_.refusals = {{"cuFileHandleRegister", CU_FILE_IO_NOT_SUPPORTED}};
  expect_fallback("not supported on current file (error 5008)");
  cufile_.refusals = {{"cuFileBufRegister", CU_FILE_CUDA_DRIVER_ERROR}};
  expect_fallback("(error 5011, CUDA error 201)");
  cufile_.refusals = {{"cuFileGetStatsL3", CU_FILE_INVALID_VALUE}};
  expect_fallback("cannot show its counters");
  cufile_.refusals = {};
  cufile_.bad_offset = 0;
  cufile_.bad_result = -CU_FILE_DEVICE_NOT_SUPPORTED;
  expect_fallback("not supported on current GPU");
  setenv("PMGPU_CUFILE", "/no/such/libcufile.so", 1);
  expect_fallback("cuFile cannot be loaded: /no/such/libcufile.so");
  setenv("PMGPU_CUFILE", "libm.so.6", 1);
  expect_fallback("has no cuFileGetStatsL3");
}

TEST_F(P2pTest, AFileThatWasReplacedIsStillTheOneThatIsRead) {
  fs::remove(medium_.path());
  medium_.create();
  EXPECT_FAILS(path_unavailable, "still has its name",
               read_whole(pretend_gpu({.path = Path::p2p}), ns_.array("x")));
  EXPECT_EQ(read_whole(pretend_gpu(), ns_.array("x")), x_);
}

TEST_F(P2pTest, ServesEveryDriveOfANamespace) {
  const TempFolder folder;
  const std::vector<std::string> drives{medium_.path(), folder / "second.pm"};
  ns_.attach(drives[1]);
  ns_.place({{"x"}, {drives[1]}});
  EXPECT_EQ(read_afresh(scattered_, Path::p2p).devices, std::vector{drives[1]});

  x_ = random_bytes(32_MiB, 2);
  put(ns_, "x", x_);
  ns_.place({{"x"}, {drives[0], drives[1]}});
  EXPECT_EQ(read_afresh({{0, x_.size()}}, Path::p2p).devices, drives);
  read_afresh(random_ranges(x_.size(), 200, 3), Path::p2p);
}

TEST_F(P2pTest, IsTriedOnceForAFile) {
  cufile_.reads = Route::compatibility;
  for (int round = 0; round < 3; ++round) EXPECT_EQ(read_whole(pretend_gpu(), ns_.array("x")), x_);
  EXPECT_EQ(cufile_.single_reads, 1);
}

TEST_F(P2pTest, APoolThatOneBorrowerIsRefusedIsTriedAgainByTheNext) {
  const Context context({.access = {.path = Path::p2p}});
  EXPECT_EQ(read_whole(pretend_gpu(), ns_.array("x")), x_);  // so that the file needs no trial
  cufile_.refusals = {{"cuFileBufRegister", CU_FILE_CUDA_DRIVER_ERROR}};
  EXPECT_FAILS(path_unavailable, "error 5011",
               read_whole(std::make_shared<PretendGpu>(context), ns_.array("x")));
  cufile_.refusals = {};
  EXPECT_EQ(read_whole(std::make_shared<PretendGpu>(context), ns_.array("x")), x_);
}

TEST_F(P2pTest, APoolIsHandedOnUntilOneOfItsRequestsIsGivenUp) {
  // Of one buffer, which every read meets.
  const Context context({.access = {.path = Path::p2p, .gpu_memory = 2_MiB}});
  const auto first = std::make_shared<PretendGpu>(context);
  const auto second = std::make_shared<PretendGpu>(context);
  EXPECT_EQ(read_whole(first, ns_.array("x")), x_);
  EXPECT_EQ(&second->buffer_pool({Path::p2p, Mode::read}),
            &first->buffer_pool({Path::p2p, Mode::read}));

  cufile_.batch_status = CUFILE_TIMEOUT;
  Bytes got(gather(x_, scattered_).size());
  EXPECT_FAILS(io, "does not answer", prefetch(first, ns_.array("x"), scattered_, got).wait());
  cufile_.batch_status = 0;
  EXPECT_FAILS(io, "never finished", read_whole(first, ns_.array("x")));
  EXPECT_EQ(read_whole(std::make_shared<PretendGpu>(context), ns_.array("x")), x_);
}

TEST_F(P2pTest, OneRunIsReadOnTheStreamAndManyInABatch) {
  read_afresh({{0, 0}});
  const std::array trial{+cufile_.single_reads, +cufile_.stream_reads, +cufile_.batched_reads};
  read_afresh();
  EXPECT_EQ(cufile_.stream_reads, (2 * trial[1]) + 1);
  read_afresh(scattered_);
  EXPECT_EQ(cufile_.batched_reads, (3 * trial[2]) + 3);
  EXPECT_EQ(cufile_.single_reads, 3 * trial[0]);
}

TEST_F(P2pTest, AFormThatBouncesOrIsRefusedGivesWayToSingleReads) {
  const auto expect_singles = [&] {
    cufile_.single_reads = 0;
    EXPECT_EQ(read_afresh().path, Path::p2p);
    EXPECT_EQ(read_afresh(scattered_).path, Path::p2p);
    EXPECT_EQ(cufile_.single_reads, 2 + 1 + 3);
  };
  cufile_.refusals = {{"cuFileStreamRegister", CU_FILE_ASYNC_NOT_SUPPORTED},
                      {"cuFileBatchIOSetUp", CU_FILE_INTERNAL_BATCH_SETUP_ERROR}};
  expect_singles();
  cufile_.refusals = {{"cuFileReadAsync", CU_FILE_INTERNAL_ERROR},
                      {"cuFileBatchIOSubmit", CU_FILE_BATCH_FULL}};
  expect_singles();
  cufile_.refusals = {};
  cufile_.streams_bounce = cufile_.batches_bounce = true;
  expect_singles();
}

TEST_F(P2pTest, WritesNeedAProofOfTheirOwn) {
  cufile_.writes = Route::compatibility;
  Transaction tx = ns_.begin();
  Transfer transfer = offload(pretend_gpu(), tx.create<std::uint8_t>("y", {x_.size()}), 0, x_);
  transfer.wait();
  tx.commit();
  EXPECT_EQ(transfer.path().path, Path::staged);
  EXPECT_NE(transfer.path().passed_over.at(1).reason.find("a trial write went through host"),
            std::string::npos);
  EXPECT_EQ(get(ns_, "y"), x_);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(P2pTest, AnErrorInMidStreamNamesTheArrayAndTheOffset) {
  const auto gpu = pretend_gpu({.gpu_memory = 1_MiB});
  cufile_.bad_offset = static_cast<std::int64_t>(record_of(ns_.array("x")).data_offset + 512_KiB);
  cufile_.bad_errno = EIO;
  EXPECT_EQ(read_whole(gpu, ns_.array("x")), x_) << "the host reads what cuFile cannot";
  ruin(medium_, record_of(ns_.array("x")), 512_KiB);
  Bytes seen;
  EXPECT_FAILS(damaged, "the block at byte 524288",
               stream_out(gpu, ns_.array("x"), seen, {.window = 64_KiB}));
  EXPECT_EQ(seen, Bytes(x_.begin(), x_.begin() + 512_KiB));

  Transaction tx = ns_.begin();
  const NewArray y = tx.create<std::uint8_t>("y", {x_.size()});
  cufile_.bad_offset = static_cast<std::int64_t>(Handles::state(y)->record().data_offset + 512_KiB);
  cufile_.bad_errno = ENOSPC;
  EXPECT_FAILS(no_space, "array 'y', from byte 524288: cannot write",
               offload(gpu, y, 0, x_).wait());
  EXPECT_FAILS(invalid_argument, "did not finish", tx.commit());
}

TEST_F(P2pTest, AMapIsACopyInGpuMemoryAndLargerArraysComeInWindows) {
  const auto roomy = pretend_gpu();
  const ReadMap map(*roomy, Handles::state(ns_.array("x")), {5, 1_MiB}, Path::p2p);
  EXPECT_EQ(std::memcmp(map.data(), &x_[5], 1_MiB), 0);
  EXPECT_EQ(roomy->host_budget().used(), 0U);
  EXPECT_FALSE(WindowReader(roomy, {ns_.array("x")}).copies());

  const WindowReader windows(pretend_gpu({.gpu_memory = 1_MiB}), {ns_.array("x")});
  EXPECT_EQ(windows.path().path, Path::p2p);
  EXPECT_TRUE(windows.copies());
}

}  // namespace
}  // namespace pmgpu::test
