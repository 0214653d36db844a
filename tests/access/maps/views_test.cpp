#include "access/maps/views.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "access/paths/path_choice.hpp"
#include "base/threads/interruption.hpp"
#include "support/access/host_transfers.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class LentViewTest : public MediumTest {
 protected:
  LentViewTest() { put(*ns_, "x", x_); }

  [[nodiscard]] Bytes seen_through(const View& view) const {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(view.address.get());
    return {first, first + x_.size()};
  }

  /// In a child, since the store may fault.
  static void store_and_survive(const View& view) {
    const int status = wait_for(start_child([&] {
      static_cast<void>(std::signal(SIGSEGV, [](int) { _exit(0); }));
      static_cast<volatile std::byte*>(view.address.get())[5000] = ~view.address.get()[5000];
      return true;
    }));
    EXPECT_EQ(status, 0);
  }

  [[nodiscard]] std::vector<std::shared_ptr<Processor>> both() const {
    return {cpu_, pretend_gpu()};
  }

  std::unique_ptr<Namespace> ns_ = std::make_unique<Namespace>(medium_.create());
  Bytes x_ = random_bytes(3_MiB + 77, 1);
  std::shared_ptr<Processor> cpu_ = std::make_shared<CpuProcessor>(AccessOptions{});
};
ON_ALL_MEDIA(LentViewTest);

TEST_P(LentViewTest, AViewKeepsItsArrayAndLetsTheNextWriterIn) {
  for (const auto& processor : both()) {
    put(*ns_, "x", x_);
    const View view = view_array(*processor, ns_->array("x"), {0, x_.size()});
    ns_.reset();
    ns_ = std::make_unique<Namespace>(medium_.open(Mode::write));
    EXPECT_FAILS(busy, "is mapped by a reader", ns_->edit("x"));
    store_and_survive(view);
    EXPECT_EQ(get(*ns_, "x"), x_);

    erase(*ns_, "x");
    for (std::uint64_t seed = 2; seed < 5; ++seed) put(*ns_, "y", random_bytes(x_.size(), seed));
    EXPECT_EQ(seen_through(view), x_);
  }
}

TEST_P(LentViewTest, AViewIsVerified) {
  ruin(medium_, record_of(ns_->array("x")), 2_MiB);
  EXPECT_FAILS(damaged, "byte 2097152", view_array(*cpu_, ns_->array("x"), {1_MiB, 2_MiB}));
  EXPECT_EQ(*view_array(*cpu_, ns_->array("x"), {4099, 1_MiB}).address, std::byte{x_[4099]});
}

TEST_P(LentViewTest, AnEditsViewWritesOnlyUntilItCloses) {
  for (const auto& processor : both()) {
    LentEdit edit(ns_->edit("x"));
    const View view = edit.lend(processor);
    x_ = random_bytes(x_.size(), x_[0]);
    std::copy(x_.begin(), x_.end(), reinterpret_cast<std::uint8_t*>(view.address.get()));
    edit.persist({0, 100});
    edit.close();

    EXPECT_EQ(seen_through(view), x_);
    store_and_survive(view);
    EXPECT_TRUE(ns_->array("x").sealed());
    EXPECT_EQ(get(*ns_, "x"), x_);
  }
}

TEST_P(LentViewTest, AnInterruptedViewHoldsNothingOff) {
  {
    const Interruptible scope([] { throw Error(Errc::timed_out, "stop"); });
    EXPECT_FAILS(timed_out, "stop", view_array(*cpu_, ns_->array("x"), {0, x_.size()}));
  }
  ns_->edit("x").close();
}

/// A GPU that, like newer ones, pins memory only for writing.
class WritablePinningGpu final : public CpuProcessor {
 public:
  using CpuProcessor::CpuProcessor;
  [[nodiscard]] bool is_gpu() const override { return true; }
  Address attach_once(const std::shared_ptr<Mapping>& mapping) override {
    if (mapping->mode() == Mode::read) throw NoReadOnlyPinning();
    return CpuProcessor::attach_once(mapping);
  }
};

class WritablePinningTest : public LentViewTest {
 protected:
  [[nodiscard]] View map(const Namespace& ns) const {
    const auto x = current_version(ns.array("x"));
    View view;
    view.path = choose_path(*gpu_, {"x", x->medium(), Mode::read, Use::map}, [&](Path path) {
      view.address = ReadMap(*gpu_, x, {0, x_.size()}, path).memory();
    });
    return view;
  }

  static bool is_mappable() { return best_read_path(GetParam(), true) == Path::mapped; }

  std::shared_ptr<Processor> gpu_ = std::make_shared<WritablePinningGpu>(AccessOptions{});
};
ON_ALL_MEDIA(WritablePinningTest);

TEST_P(WritablePinningTest, AReaderWhoMayWriteKeepsMapped) {
  const Namespace reader = medium_.open();
  const View first = map(reader);
  EXPECT_EQ(first.path.path, is_mappable() ? Path::mapped : Path::staged);
  EXPECT_EQ(seen_through(first), x_);
  EXPECT_EQ(map(reader).address == first.address, is_mappable());
  ruin(medium_, record_of(reader.array("x")), 2_MiB);
  EXPECT_FAILS(damaged, "byte 2097152", map(medium_.open()));
}

TEST_P(WritablePinningTest, AnyOtherGetsACopyAndTheReason) {
  if (GetParam() != MediumKind::memory) GTEST_SKIP() << "it changes the file's permissions";
  EXPECT_TRUE(in_child([&] {
    const Namespace reader = medium_.open();
    fs::permissions(medium_.path(), fs::perms::owner_read | fs::perms::others_read);
    ASSERT_TRUE(geteuid() != 0 || seteuid(65534) == 0);
    const View view = map(reader);
    EXPECT_EQ(view.path.path, Path::staged);
    EXPECT_NE(view.path.passed_over.at(0).reason.find("the right to write"), std::string::npos);
    EXPECT_EQ(seen_through(view), x_);
  }));
}

TEST_P(WritablePinningTest, AViewCannotChangeTheArrayEvenBesideAMap) {
  const View mapped = map(*ns_);
  const View view = view_array(*gpu_, ns_->array("x"), {0, x_.size()});
  EXPECT_EQ(view.path.path, Path::staged);
  EXPECT_EQ(seen_through(view), x_);
  std::fill_n(view.address.get(), x_.size(), std::byte{7});
  EXPECT_EQ(get(*ns_, "x"), x_);
}

TEST_P(WritablePinningTest, AnEditsViewBecomesACopy) {
  LentEdit edit(ns_->edit("x"));
  const View view = edit.lend(gpu_);
  EXPECT_EQ(view.path.path == Path::mapped, is_mappable());
  x_ = random_bytes(x_.size(), 2);
  std::copy(x_.begin(), x_.end(), reinterpret_cast<std::uint8_t*>(view.address.get()));
  edit.close();
  EXPECT_EQ(seen_through(view), x_);
  std::fill_n(view.address.get(), x_.size(), std::byte{7});
  EXPECT_EQ(get(*ns_, "x"), x_);
}

TEST_P(WritablePinningTest, PastTheBudgetItStaysReadOnly) {
  if (!is_mappable()) GTEST_SKIP() << "its edits are copies";
  LentEdit edit(ns_->edit("x"));
  const View view =
      edit.lend(std::make_shared<WritablePinningGpu>(AccessOptions{.host_memory = 1_MiB}));
  edit.close();
  store_and_survive(view);
  EXPECT_EQ(get(*ns_, "x"), x_);
}

}  // namespace
}  // namespace pmgpu::test
