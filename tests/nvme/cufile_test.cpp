#include "support/access/cufile.hpp"

#include <fcntl.h>
#include <sys/shm.h>

#include "base/os/mapping.hpp"
#include "nvme/cufile_channel.hpp"
#include "support/base/system.hpp"

namespace pmgpu::test {
namespace {

TEST(CuFileDriverTest, LeavesNoLogEvenWhenItFailsToOpen) {
  StandInCuFile cufile;
  const TempFolder folder;
  EXPECT_TRUE(in_child([&] {
    fs::current_path(folder.path());
    unsetenv("CUFILE_LOGFILE_PATH");
    cufile.refusals = {{"cuFileDriverOpen", CU_FILE_NVFS_SETUP_ERROR}};
    EXPECT_FAILS(path_unavailable,
                 "cuFile cannot start: NVFS driver initialization error (error 5033)",
                 CuFileDriver(StandInCuFile::path()));
    EXPECT_TRUE(fs::is_empty("."));

    setenv("CUFILE_LOGFILE_PATH", "wanted.log", 1);
    cufile.refusals = {{"cuFileDriverOpen", CU_FILE_DRIVER_ALREADY_OPEN}};
    EXPECT_TRUE(CuFileDriver(StandInCuFile::path()).claims_nvme());
    EXPECT_TRUE(fs::exists("wanted.log"));
  }));
}

TEST(CuFileDriverTest, LeavesNoSharedMemory) {
  StandInCuFile cufile;
  cufile.shares_counters = true;
  static_cast<void>(CuFileDriver(StandInCuFile::path()).observe([] {}));
  EXPECT_EQ(shmget(getpid(), 0, 0), -1);
}

class CuFileChannelTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kBytes = 12_MiB;
  enum class Form { single, on_stream, batched };

  [[nodiscard]] IoPiece piece(std::uint64_t offset, std::uint64_t bytes) const {
    return {offset, memory_->bytes().subspan(offset, bytes)};
  }

  /// Returns what the buffer held when it was last used.
  std::string read_all(Form form) {
    std::memset(memory_->bytes().data(), 0, kBytes);
    std::string seen;
    const auto use = [&] {
      if (const auto run = std::exchange(cufile_.run_stream, nullptr)) run();
      seen.assign(reinterpret_cast<const char*>(memory_->bytes().data()), kBytes);
    };
    if (form == Form::on_stream) {
      cufile_.defer_streams = true;
      EXPECT_TRUE(channel_.read_on_stream(handle_, piece(0, kBytes), use));
      return seen;
    }
    if (form == Form::single) channel_.read(handle_, piece(0, kBytes));
    if (form == Form::batched) {
      EXPECT_TRUE(
          channel_.read_batched(handle_, std::array{piece(0, 4096), piece(4096, kBytes - 4096)}));
    }
    use();
    return seen;
  }

  void expect_every_form_to_fail(Errc code, std::string_view words) {
    for (const Form form : {Form::single, Form::on_stream, Form::batched}) {
      EXPECT_TRUE(fails(code, words, [&] { read_all(form); }));
    }
  }

  StandInCuFile cufile_;
  TempFolder folder_;
  Bytes bytes_ = random_bytes(kBytes, 1);
  std::string content_{bytes_.begin(), bytes_.end()};
  File file_ = File::open(folder_.write("data", content_), O_RDWR | O_DIRECT);
  std::shared_ptr<Mapping> memory_ = Mapping::anonymous(kBytes);
  CuFileDriver driver_{StandInCuFile::path()};
  CuFileHandle handle_{driver_, file_};
  CuFileChannel channel_{driver_, memory_->bytes(), nullptr, std::chrono::milliseconds(200)};
};

TEST_F(CuFileChannelTest, EveryFormFinishesShortCounts) {
  for (const std::size_t most : {SIZE_MAX, std::size_t{300'001}}) {
    cufile_.most_per_request = most;
    for (const Form form : {Form::single, Form::on_stream, Form::batched}) {
      EXPECT_TRUE(read_all(form) == content_);
    }
  }
  std::memset(memory_->bytes().data(), 'w', kBytes);
  channel_.write(handle_, piece(0, kBytes));
  EXPECT_TRUE(read_file(folder_ / "data") == std::string(kBytes, 'w'));
}

TEST_F(CuFileChannelTest, MinusOneCarriesErrnoAndLowerValuesCarryACode) {
  cufile_.bad_offset = 5_MiB;
  cufile_.bad_errno = EIO;
  expect_every_form_to_fail(Errc::io, "data': Input/output error");
  cufile_.bad_errno = 0;
  expect_every_form_to_fail(Errc::io, "data': Input/output error");
  cufile_.bad_result = -EBADF;
  expect_every_form_to_fail(Errc::io, "Bad file descriptor");
  cufile_.bad_result = -CU_FILE_CUDA_POINTER_RANGE_ERROR;
  expect_every_form_to_fail(Errc::io, "exceeds allocated address range (error 5014)");
  EXPECT_FAILS(io, "cuFile cannot write", channel_.write(handle_, piece(0, kBytes)));
  cufile_.bad_offset = -1;
  EXPECT_TRUE(read_all(Form::batched) == content_);
}

TEST_F(CuFileChannelTest, TheEndOfTheFileIsAnErrorAndNoEndlessLoop) {
  for (const std::uint64_t size : {5_MiB + 100, 5_MiB}) {
    file_.truncate(size);
    expect_every_form_to_fail(Errc::damaged, "cut short before byte " + std::to_string(size));
  }
}

TEST_F(CuFileChannelTest, AnEntryThatDidNotCompleteIsReadAgainWhateverItsCount) {
  for (const int status : {CUFILE_FAILED, CUFILE_INVALID, CUFILE_CANCELED}) {
    cufile_.batch_status = status;
    EXPECT_TRUE(read_all(Form::batched) == content_);
  }
}

TEST_F(CuFileChannelTest, ABatchThatNeverEndsIsGivenUpAndItsBufferDistrusted) {
  cufile_.batch_status = CUFILE_PENDING;
  EXPECT_FAILS(io, "the drive does not answer", read_all(Form::batched));
  cufile_.batch_status = 0;
  expect_every_form_to_fail(Errc::io, "never finished");
}

TEST_F(CuFileChannelTest, AnEntryThatTimesOutIsGivenUp) {
  cufile_.batch_status = CUFILE_TIMEOUT;
  EXPECT_FAILS(io, "the drive does not answer", read_all(Form::batched));
}

TEST_F(CuFileChannelTest, ABatchThatIsRefusedMayHaveStarted) {
  cufile_.refusals = {{"cuFileBatchIOSubmit", CU_FILE_BATCH_SUBMIT_FAILED}};
  EXPECT_FAILS(io, "(error 5035)", read_all(Form::batched));
  EXPECT_TRUE(channel_.abandoned());
}

TEST_F(CuFileChannelTest, ABatchThatCannotBePolledIsGivenUp) {
  cufile_.refusals = {{"cuFileBatchIOGetStatus", CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR}};
  EXPECT_FAILS(io, "(error 5041)", read_all(Form::batched));
}

}  // namespace
}  // namespace pmgpu::test
