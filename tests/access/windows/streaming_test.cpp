#include "support/access/host_transfers.hpp"
#include "support/access/ways.hpp"

namespace pmgpu::test {
namespace {

class StreamTest : public WayTest {
 protected:
  static SharedGpu gpu_by(Path path) {
    // A tenth of the array, where the path holds no more than that.
    return pretend_gpu({.path = path,
                        .gpu_memory = 300_KiB,
                        .host_memory = path == Path::page_cache ? 0 : 300_KiB});
  }

  SharedGpu reader_ = gpu_by(GetParam().path);
  SharedGpu writer_ = gpu_by(write_path());
};
ON_ALL_WAYS(StreamTest);

TEST_P(StreamTest, WindowsCoverAnyPartInOrder) {
  for (const StreamOptions& options : {StreamOptions{},
                                       {.first = 4097},
                                       {.first = 5, .count = 200'001, .window = 999},
                                       {.count = 0},
                                       {.first = x_.size()},
                                       {.count = 3, .window = UINT64_MAX},
                                       {.window = 150_KiB}}) {
    Bytes seen;
    EXPECT_EQ(stream_out(reader_, ns_.array("x"), seen, options).path, GetParam().path);
    EXPECT_EQ(seen, part_of_x(options.first, options.count.value_or(x_.size() - options.first)));
  }
}

TEST_P(StreamTest, WindowsHoldWholeRowsAndWholeStructs) {
  Transaction tx = ns_.begin();
  tx.create<float>("rows", {3000, 75});
  tx.create<std::uint8_t>("structs", {12 * 50'000});
  tx.commit();
  LateUser rows(reader_, [](std::byte*, Range) {});
  stream_from(reader_, ElementType::of<float>(), ns_.array("rows"), {}, rows);
  EXPECT_EQ(rows.windows.size() > 1, copies());
  for (const Range window : rows.windows) EXPECT_EQ(window.count % 75, 0U);

  LateUser structs(reader_, [](std::byte*, Range) {});
  stream_from(reader_, ElementType::of<std::array<float, 3>>(), ns_.array("structs"), {}, structs);
  std::uint64_t count = 0;
  for (const Range window : structs.windows) count += window.count;
  EXPECT_EQ(count, 50'000U);
}

TEST_P(StreamTest, DamageInMidStreamEndsItAfterGoodWindowsOnly) {
  damage_x_at(2_MiB + 5);
  damage_x_at(2_MiB + 40_KiB);
  Bytes seen;
  EXPECT_FAILS(damaged, "the block at byte 2097152 fails",
               stream_out(reader_, ns_.array("x"), seen));
  EXPECT_FAILS(damaged, "array 'x'", read_whole(reader_, ns_.array("x")));
  EXPECT_LE(seen.size(), 2_MiB);
  EXPECT_EQ(seen.size() > 1_MiB, copies());
  EXPECT_EQ(seen, part_of_x(0, seen.size()));
}

TEST_P(StreamTest, AUserWhoThrowsKeepsTheWindowsUntilTheirWorkIsDone) {
  int finished = 0;
  LateUser user(reader_, [&](std::byte* window, Range elements) {
    finished += static_cast<int>(std::memcmp(window, &x_[elements.first], elements.count) == 0);
  });
  user.throw_at = 5;
  EXPECT_FAILS(cuda, "gave up",
               stream_from(reader_, kByteType, ns_.array("x"), {.window = 10'000}, user));
  EXPECT_EQ(finished, 5);
}

TEST_P(StreamTest, WritesAnyPartFromWindowsThatStartAsZeros) {
  for (const StreamOptions& options :
       {StreamOptions{}, {.first = 5, .count = 300'001, .window = 9999}}) {
    Transaction tx = ns_.begin();
    const NewArray y = tx.create<std::uint8_t>("y", {x_.size()});
    y.write<std::uint8_t>(0, Bytes(10, 0xFF));
    LateUser user(writer_, [&](std::byte* window, Range elements) {
      for (std::uint64_t i = 0; i < elements.count; ++i)
        window[i] ^= std::byte{x_[elements.first + i]};
    });
    EXPECT_EQ(stream_into(writer_, kByteType, y, options, user).path, write_path());
    tx.commit();

    Bytes expected(options.first, 0xFF);
    const Bytes written = part_of_x(options.first, options.count.value_or(x_.size()));
    expected.insert(expected.end(), written.begin(), written.end());
    expected.resize(x_.size());
    EXPECT_EQ(get(medium_.open(), "y"), expected);
    erase(ns_, "y");
  }
}

TEST_P(StreamTest, AWriteThatStopsHalfwayNeverCommits) {
  for (const std::size_t windows : {0, 5}) {
    Transaction tx = ns_.begin();
    tx.remove("x");
    LateUser user(writer_, [](std::byte*, Range) {});
    user.throw_at = windows;
    EXPECT_FAILS(cuda, "gave up",
                 stream_into(writer_, kByteType, tx.create<std::uint8_t>("x", {x_.size()}),
                             {.window = 10'000}, user));
    EXPECT_FAILS(invalid_argument, "cannot be committed", tx.commit());
  }
  EXPECT_EQ(get(ns_, "x"), x_);
}

TEST_P(StreamTest, AWindowPastTheBudgetIsRefusedUnlessItNeedsNoMemory) {
  Bytes seen;
  const auto stream = [&] { return stream_out(reader_, ns_.array("x"), seen, {.window = 1_MiB}); };
  if (copies()) {
    EXPECT_FAILS(over_budget, "a window of it needs 1.00 MiB of GPU memory", stream());
  } else {
    EXPECT_EQ(stream().path, GetParam().path);
  }
}

}  // namespace
}  // namespace pmgpu::test
