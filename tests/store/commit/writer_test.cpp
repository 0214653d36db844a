#include "store/commit/writer.hpp"

#include <future>

#include "store/format/catalog_log.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class WriterTest : public testing::Test {
 protected:
  void SetUp() override {
    put(ns_, "a", random_bytes(9000, 1));
    put(ns_, "b", random_bytes(9000, 2));
    last_ = store_.catalog();
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  Store& store_ = *store_of(ns_);
  std::shared_ptr<const Catalog> last_;
};

TEST_F(WriterTest, AnEditLeavesTheLastCatalogAndSharesWhatStays) {
  const auto before = encode_catalog(*last_);
  ArrayRecord renamed = last_->at({"a"});
  renamed.attributes["unit"] = "m";
  const Catalog next =
      apply_edit(*last_, {.objects = {{"a", nullptr}, {"c", last_->objects().at("a")}},
                          .arrays = {{{"c"}, renamed}},
                          .in_place = {{renamed.id, {.mark = EditMark::interrupted}}}})
          .catalog;
  EXPECT_EQ(encode_catalog(*last_), before);
  EXPECT_FALSE(next.objects().contains("a"));
  EXPECT_EQ(next.objects().at("b"), last_->objects().at("b"));
  EXPECT_EQ(next.at({"c"}).attributes, renamed.attributes);
  EXPECT_EQ(next.at({"c"}).in_place, InPlace{.mark = EditMark::interrupted});
}

TEST_F(WriterTest, AChangeInPlaceGetsItsCommitsGenerationAndKeepsTheRest) {
  const std::uint64_t id = last_->at({"a"}).id;
  const Writer writer(store_);
  writer.commit({.in_place = {{id, {.mark = EditMark::interrupted, .begins_edit = true}}}});
  writer.commit({.in_place = {{id, {.revises = true}}}});
  const std::uint64_t generation = ns_.info().generation;
  EXPECT_EQ(
      store_.reread().catalog.at({"a"}).in_place,
      (InPlace{.revision = generation, .mark = EditMark::interrupted, .edited = generation - 1}));
}

TEST_F(WriterTest, AnEditThatCannotBeAppliedCommitsNothing) {
  const CatalogEdit edit{.objects = {{"a", nullptr}},
                         .in_place = {{last_->at({"a"}).id, {.revises = true}}}};
  EXPECT_FAILS(not_found, "removed or replaced", Writer(store_).commit(edit));
  EXPECT_EQ(store_.catalog(), last_);
  erase(ns_, "b");
  EXPECT_EQ(get(medium_.open(), "a"), random_bytes(9000, 1));
}

TEST_F(WriterTest, AFailureStopsAWriterThatIsHeldAndLetsNoOtherWaitForIt) {
  const Writer writer(store_);
  store_.fail_for_good(Error(Errc::io, "the drive failed"));
  EXPECT_FAILS(read_only, "the drive failed", writer.commit({}));
  EXPECT_FAILS(read_only, "the drive failed",
               std::async(std::launch::async, [&] { Writer(store_).trim(); }).get());
}

}  // namespace
}  // namespace pmgpu::test
