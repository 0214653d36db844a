#include "access/views.hpp"

#include <algorithm>
#include <csignal>

#include "base/interruption.hpp"
#include "support/host_transfers.hpp"
#include "support/media.hpp"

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
  medium_.flip(record_of(ns_->array("x")).data_offset + 2_MiB);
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

}  // namespace
}  // namespace pmgpu::test
