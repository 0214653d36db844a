// Every way of reading goes on past damage, in a handle that may not write.

#include <numeric>

#include "access/maps/views.hpp"
#include "store/handles.hpp"
#include "support/access/host_paging.hpp"
#include "support/access/row_rig.hpp"
#include "support/access/ways.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class MendedReads : public WayTest {
 protected:
  MendedReads() {
    // It ends in the short last block.
    const Extent run{record_of(ns_.array("x")).data_offset + x_.size() - 256_KiB, 256_KiB};
    invert(store_of(ns_)->medium_at(0), run);
    array_ = medium_.open().array("x");
  }
  static Bytes bytes_at(const std::byte* data, std::size_t count) {
    return {reinterpret_cast<const std::uint8_t*>(data),
            reinterpret_cast<const std::uint8_t*>(data) + count};
  }

  Array array_ = ns_.array("x");
  SharedGpu gpu_ = pretend_gpu({.path = GetParam().path});
};
ON_ALL_WAYS(MendedReads);

TEST_P(MendedReads, TransfersAndStreams) {
  const std::vector<Range> ranges = random_ranges(x_.size(), 300, 1);
  Bytes found(gather(x_, ranges).size());
  prefetch(gpu_, array_, ranges, found).wait();
  EXPECT_EQ(found, gather(x_, ranges));
  Bytes seen;
  stream_out(gpu_, array_, seen);
  EXPECT_EQ(seen, x_);
  EXPECT_EQ(Handles::state(array_)->store()->info().repaired_blocks, 65U);
}

TEST_P(MendedReads, MapsAndViews) {
  for (const Reuse reuse : {Reuse::no, Reuse::yes, Reuse::yes}) {
    const ReadMap map(*gpu_, current_version(array_), {5, x_.size() - 5}, GetParam().path,
                      Holder::reader, reuse);
    EXPECT_EQ(bytes_at(map.data(), x_.size() - 5), part_of_x(5, x_.size() - 5));
  }
  CpuProcessor cpu{AccessOptions{}};
  for (Processor* const processor : std::array<Processor*, 2>{&cpu, gpu_.get()}) {
    EXPECT_EQ(bytes_at(view_array(*processor, array_, {0, x_.size()}).address.get(), x_.size()),
              x_);
  }
}

TEST_P(MendedReads, Gathers) {
  if (GetParam().path == Path::page_cache) GTEST_SKIP() << "no gather takes it";
  std::vector<std::int64_t> indices(5000);
  std::iota(indices.begin(), indices.end(), x_.size() - indices.size());
  for (const Array& array : {array_, ns_.array("x")}) {
    const auto rows = RowRig::open(false, {.path = GetParam().path}, array);
    for (int rounds = 0; rounds < 2; ++rounds)
      EXPECT_EQ(rows->gather(indices), part_of_x(x_.size() - indices.size(), indices.size()));
    EXPECT_TRUE(&array.name() == &array_.name() || rows->path().path == GetParam().path)
        << "a writer has healed it";
  }
}

TEST_P(MendedReads, PagedKernels) {
  if (GetParam().path == Path::p2p) gpu_ = pretend_gpu();
  PagedArray paged(gpu_, kByteType, array_, 0);
  run_paged<std::uint8_t>(paged, 2, [&](const auto& reader, unsigned thread) {
    for (std::uint64_t at = thread; at < x_.size(); at += 4000) EXPECT_EQ(reader.at(at), x_[at]);
  });
}

TEST_P(MendedReads, WhatAGpuWritesHasExactParity) {
  const Bytes bytes = random_bytes(9_MiB + 5, 2);
  Transaction tx = ns_.begin();
  const NewArray array = tx.create<std::uint8_t>("y", {bytes.size()});
  const SharedGpu gpu = pretend_gpu({.path = write_path()});
  offload(gpu, array, 5000, std::span(bytes).subspan(5000)).wait();
  offload(gpu, array, 0, std::span(bytes).first(5000)).wait();
  tx.commit();
  EXPECT_TRUE(has_exact_parity(ns_.array("y")));
}

}  // namespace
}  // namespace pmgpu::test
