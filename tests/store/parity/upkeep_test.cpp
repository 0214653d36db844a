// Every way to write leaves exact parity, at sizes with several stripes and at every power cut.

#include <atomic>
#include <thread>

#include "access/checkpoint/cpu_capturer.hpp"
#include "store/in_place/batch.hpp"
#include "store/open_medium.hpp"
#include "support/access/host_kernels.hpp"
#include "support/store/model.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

constexpr std::uint64_t kStripe = ParityLayout::kStripeBytes;

void scatter(Namespace& ns, std::span<const std::uint64_t> indices, std::uint64_t unit,
             const Bytes& values) {
  const std::array patches{ArrayPatches{
      "x", record_of(ns.array("x")).id, {unit, indices, std::as_bytes(std::span(values)).data()}}};
  commit_batch(pass_gate(*store_of(ns), patches), patches);
}

void edit(Namespace& ns, std::uint64_t first, const Bytes& values) {
  Edit opened = ns.edit("x", {.first = first, .count = values.size()});
  opened.write<std::uint8_t>(0, values);
  opened.close();
}

class ParityUpkeep : public testing::TestWithParam<std::uint64_t> {
 protected:
  /// Often near the end of a stripe, and of any length from a byte to more than one.
  Extent any_part(std::uint64_t size) {
    const std::uint64_t longest =
        std::array{std::uint64_t{100}, 9_KiB, 600_KiB, 20_MiB}[draw_.below(4)];
    const std::uint64_t near = kStripe - draw_.below(kParityRow);
    const std::uint64_t first = draw_.below(2) == 0 ? near : draw_.below(size);
    return Extent{0, size}.overlap({first, 1 + draw_.below(longest)});
  }

  void change(std::uint64_t size, std::uint64_t step) {
    const Extent part = any_part(size);
    const Bytes values = random_bytes(part.bytes, step);
    const std::uint64_t unit = std::array<std::uint64_t, 3>{1, 24, 5000}[draw_.below(3)];
    std::vector<std::uint64_t> indices(300);
    for (std::uint64_t& index : indices) index = draw_.below(size / unit);
    std::ranges::sort(indices);
    switch (step % 4) {
      case 0:
        return write_to(ns_, "x", part.offset, values);
      case 1:
        return append_to(ns_, "x", values);
      case 2:
        return edit(ns_, part.offset, values);
      default:
        return scatter(ns_, indices, unit, random_bytes(indices.size() * unit, step));
    }
  }

  Draw draw_{GetParam()};
  TestMedium medium_{GetParam() % 2 == 0 ? MediumKind::memory : MediumKind::file};
  Namespace ns_ = medium_.create();
};
INSTANTIATE_TEST_SUITE_P(Seed, ParityUpkeep, testing::Values(0, 1),
                         testing::PrintToStringParamName());

TEST_P(ParityUpkeep, NewArraysAreWrittenInAnyOrderAndAnyNumberOfTimes) {
  const std::uint64_t size = (2 * kStripe) + 5000;
  for (const int writes : {0, 1, 12}) {
    Transaction tx = ns_.begin();
    const std::string name = std::to_string(writes);
    const NewArray array = tx.create<std::uint8_t>(name, {size});
    for (int i = 0; i < writes; ++i) {
      const Extent part = any_part(size);
      array.write<std::uint8_t>(part.offset, random_bytes(part.bytes, i));
    }
    tx.commit();
    EXPECT_TRUE(has_exact_parity(ns_.array(name)));
  }
}

TEST_P(ParityUpkeep, ChangesInPlaceAndRestoresKeepThatOfEverySnapshot) {
  put(ns_, "x", random_bytes((2 * kStripe) + 77, 1));
  for (std::uint64_t step = 0; step < 12; ++step) {
    if (step % 3 == 2) ns_.snapshot(std::to_string(step));
    change(ns_.array("x").bytes(), step);
    ASSERT_TRUE(has_exact_parity(ns_.array("x"))) << step;
  }
  for (const char* const snapshot : {"5", "11", "2", "8"}) {
    ns_.restore(snapshot);
    ASSERT_TRUE(has_exact_parity(ns_.array("x"))) << snapshot;
    change(ns_.array("x").bytes(), 0);
  }
  EXPECT_TRUE(ns_.check().ok());
}

TEST_P(ParityUpkeep, SavesKeepItExactEvenIfTheLastIsDamaged) {
  Bytes state = self_checked_blocks((2 * kStripe / kBlockBytes) + 20, 1);
  state.resize(state.size() - 9);
  const auto saved = [&] { return ns_.group("c").array("x"); };
  std::optional<HostCheckpoint> checkpoint;
  for (std::uint64_t step = 0; step < 10; ++step) {
    if (step % 4 == 0) checkpoint.emplace(pretend_gpu(), ns_, "c").add("x", state);
    // The second change of each place undoes the first.
    for (const std::uint64_t at : {std::uint64_t{0}, kStripe - 1, state.size() - 1})
      state[at] ^= 1U;
    const std::uint64_t block = draw_.below(state.size() / kBlockBytes);
    std::ranges::copy(self_checked_blocks(1, step), &state[block * kBlockBytes]);
    std::uint64_t damage = 0;
    if (step == 6) damage = record_of(saved()).data_offset + 1;
    if (step == 7) {
      damage = record_of(saved()).parity().offset +
               (ParityLayout(record_of(saved())).parity_at(0) * kBlockBytes);
    }
    if (damage != 0) medium_.flip(damage);
    const std::uint64_t moved = checkpoint.value().save(step);  // NOLINT(*-optional-access)
    EXPECT_TRUE(step < 2 || moved < 1_MiB) << step;
    ASSERT_TRUE(has_exact_parity(saved())) << step;
    if (damage != 0) medium_.flip(damage);
  }
}

TEST_P(ParityUpkeep, DamageInAChunkThatASaveSkipsCanBeMended) {
  Bytes state = random_bytes(1_MiB, 0);
  HostCheckpoint checkpoint(pretend_gpu(), ns_, "c");
  checkpoint.add("x", state);
  std::uint64_t first_place = 0;
  for (std::uint64_t step = 1; step <= 3; ++step) {
    std::ranges::copy(random_bytes(GetParam() == 0 ? 300_KiB : 900_KiB, step), state.begin());
    if (step == 3) medium_.flip(first_place + state.size() - 1);
    EXPECT_EQ(checkpoint.save(step) < state.size(), step == 3);
    if (step == 1) first_place = record_of(ns_.group("c").array("x")).data_offset;
  }
  EXPECT_EQ(medium_.open().group("c").array("x").to_vector<std::uint8_t>(), state);
}

TEST_P(ParityUpkeep, TheFirstSaveOfAHandleIntoEachPlaceRenewsIt) {
  Bytes state = random_bytes(1_MiB, 0);
  for (const bool is_damaged : {false, true}) {
    HostCheckpoint checkpoint(pretend_gpu(), ns_, "c");
    checkpoint.add("x", state);
    if (is_damaged) medium_.flip(record_of(ns_.group("c").array("x")).parity().offset);
    for (const std::uint64_t step : {1, 2}) checkpoint.save(step);
  }
  EXPECT_TRUE(has_exact_parity(ns_.group("c").array("x")));
}

TEST_P(ParityUpkeep, ABufferThatChangesDuringASaveGetsTheParityOfWhatWasKept) {
  struct Meddling : Capturer {
    void capture(const Capture& work) override { cpu.capture(work); }
    void capture_parity(const ParityCapture& work) override {
      ++state[5];
      cpu.capture_parity(work);
    }
    Fence fence() override { return nullptr; }
    CpuCapturer cpu;
    Bytes state = random_bytes(1_MiB, 1);
  } stream;
  Checkpointer checkpointer(pretend_gpu(), store_of(ns_), "c");
  checkpointer.add("x", kByteType, std::as_writable_bytes(std::span(stream.state)), std::nullopt);
  checkpointer.save(1, stream, false);
  checkpointer.wait();
  EXPECT_TRUE(has_exact_parity(ns_.group("c").array("x")));
}

TEST_P(ParityUpkeep, AReaderMendsBesideAWriterThatAppends) {
  const Bytes bytes = self_checked_blocks(3000, 1);
  put(ns_, "x", {bytes.begin(), bytes.end() - kBlockBytes});
  append_to(ns_, "x", {bytes.end() - kBlockBytes, bytes.end()});
  const Array array = medium_.open().array("x");
  invert(store_of(ns_)->medium_at(0), {record_of(array).data_offset, kParityRow});
  std::atomic<bool> is_over = false;
  const std::jthread writer([&] {
    for (int i = 0; i < 150; ++i) append_to(ns_, "x", self_checked_blocks(1 + (i % 2 * 11), i));
    is_over = true;
  });
  for (std::uint64_t at = 0; !is_over; at = (at + kBlockBytes) % kParityRow) {
    Bytes block(kBlockBytes);
    array.read<std::uint8_t>(at, block);
    ASSERT_TRUE(std::equal(block.begin(), block.end(), &bytes[at]));
  }
}

/// Each change is to the column of block 0, and each crash image then gets damage in that column.
class ParityAtPowerCuts : public testing::TestWithParam<Hardware> {
 protected:
  void examine(const Image& image, bool may_be_lost) {
    ++images_;
    const std::string path = folder_.write("crashed.pm", as_text(image));
    for (const Mode mode : {Mode::read, Mode::write}) {
      const Array array = Namespace::open(path, mode).array("x");
      ASSERT_TRUE(has_exact_parity(array));
      const auto flip = [&] {
        invert(*open_medium(path, Mode::write), {record_of(array).data_offset + kParityRow, 9});
      };
      flip();
      Bytes block(kBlockBytes);
      const bool is_lost =
          fails(Errc::damaged, "", [&] { array.read<std::uint8_t>(kParityRow, block); });
      ASSERT_TRUE(is_lost ? may_be_lost && mode == Mode::read
                          : std::equal(block.begin(), block.end(), &x_[kParityRow]));
      if (mode == Mode::read) flip();
    }
  }

  void cut_power_during(const std::function<void()>& change, bool may_be_lost = false) {
    images_ = 0;
    lab_.durable.at_sync = [&](const Image& live) {
      for_each_crash_image(lab_.durable.image, live, random_,
                           [&](const Image& image) { examine(image, may_be_lost); });
    };
    change();
    lab_.durable.at_sync = nullptr;
    EXPECT_GT(images_, 5);
  }

  CrashLab lab_{GetParam()};
  Namespace ns_ = lab_.open_writer();
  Bytes x_ = self_checked_blocks(130, 1);
  TempFolder folder_{"/dev/shm"};
  std::mt19937 random_{1};
  int images_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Hardware, ParityAtPowerCuts,
                         testing::Values(Hardware::pmem, Hardware::disk), [](const auto& test) {
                           return test.param == Hardware::pmem ? "pmem" : "disk";
                         });

TEST_P(ParityAtPowerCuts, NoLaterRepairMakesUpBytes) {
  put(ns_, "x", {x_.begin(), x_.end() - 1});
  append_to(ns_, "x", {x_.back()});
  ns_.snapshot("before");
  cut_power_during([&] { write_to(ns_, "x", 0, self_checked_blocks(1, 2)); });
  cut_power_during([&] {
    scatter(ns_, std::array<std::uint64_t, 1>{0}, kBlockBytes, self_checked_blocks(1, 3));
  });
  cut_power_during([&] { append_to(ns_, "x", self_checked_blocks(1, 4)); });
  cut_power_during([&] { edit(ns_, 0, self_checked_blocks(1, 5)); }, true);
  cut_power_during([&] { ns_.restore("before"); });
}

TEST_P(ParityAtPowerCuts, ARepairThatIsCutShortLosesNothing) {
  lab_.put(ns_, "x", x_);
  lab_.put(ns_, "small", Bytes(300, 1));
  for (const char* const name : {"x", "small"})
    lab_.damage(record_of(ns_.array(name)).data_offset + 9);
  lab_.durable.at_sync = [&](const Image& live) {
    for_each_crash_image(lab_.durable.image, live, random_, [&](const Image& image) {
      ++images_;
      EXPECT_EQ(contents_of(Namespace::open(folder_.write("crashed.pm", as_text(image)))),
                lab_.acknowledged);
    });
  };
  EXPECT_EQ(contents_of(ns_), lab_.acknowledged);
  EXPECT_GT(images_, 5);
  EXPECT_TRUE(Namespace::open(folder_.write("after.pm", as_text(lab_.durable.image))).check().ok());
}

}  // namespace
}  // namespace pmgpu::test
