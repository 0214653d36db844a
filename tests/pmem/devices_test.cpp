// What needs no hardware. tests/lab runs the rest on Linux's drivers.

#include <fcntl.h>

#include "pmem/device_plan.hpp"
#include "pmem/mapped_medium.hpp"
#include "pmem/nvdimm_health.hpp"
#include "support/base/recorded_tree.hpp"
#include "support/store/media.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::test {
namespace {

/// Two sockets with six interleaved modules each, of which the first is full, and CXL memory.
Inventory two_sockets() {
  const auto region = [](int socket, std::uint64_t room) {
    return RegionInfo{.dev = "region" + std::to_string(socket),
                      .size = 756_GiB,
                      .available_size = room,
                      .max_available_extent = room,
                      .align = 96_MiB,
                      .locality = {socket, true, "memory_controller"},
                      .dimms = {"nmem" + std::to_string(socket)}};
  };
  const Locality cxl{.numa_node = 2, .persistent = false};
  return {.dimms = {{"nmem0", "8089-a2-1837-00000bb3", "critical", 4, {"failed_arm"}}},
          .regions = {region(0, 0),
                      region(1, 300_GiB),
                      {.dev = "dax_region2",
                       .size = 64_GiB,
                       .max_available_extent = 32_GiB,
                       .align = 2_MiB,
                       .locality = cxl}},
          .devices = {{.dev = "namespace0.0",
                       .mode = "fsdax",
                       .map = "dev",
                       .blockdev = "pmem0",
                       .region = "region0"},
                      {.dev = "dax2.0",
                       .mode = "devdax",
                       .chardev = "dax2.0",
                       .region = "dax_region2",
                       .locality = cxl}}};
}

TEST(DevicePlanning, TakesThePersistentRegionThatHasRoom) {
  const DevicePlan plan = plan_device(two_sockets(), {});
  EXPECT_EQ(plan.region.dev, "region1");
  EXPECT_EQ(plan.size, 300_GiB);
  EXPECT_EQ(plan_device(two_sockets(), {.size = 3_GiB, .region = "1"}).size, 3_GiB);
  EXPECT_EQ(plan_device(two_sockets(), {.region = "dax_region2"}).size, 32_GiB);
}

TEST(DevicePlanning, ABadSizeGetsTheNearestValidOnes) {
  const auto plan = [](std::uint64_t size) { return plan_device(two_sockets(), {.size = size}); };
  EXPECT_FAILS(invalid_argument, "multiples of 96M: the nearest valid sizes are 960M and 1056M",
               plan(1_GiB));
  EXPECT_FAILS(invalid_argument, "the smallest valid size is 96M", plan(1));
  EXPECT_FAILS(no_space, "region1 has no space for 1T: the largest valid size is 300G",
               plan(1024_GiB));
}

TEST(DevicePlanning, EachRefusalSaysWhy) {
  Inventory machine = two_sockets();
  EXPECT_FAILS(not_found, "has region0, region1, dax_region2",
               plan_device(machine, {.region = "region7"}));
  EXPECT_FAILS(no_space, "region0 has no space", plan_device(machine, {.region = "region0"}));
  machine.regions[0].has_labels = false;
  EXPECT_FAILS(no_space, "region0 has no space",
               plan_device(machine, {.region = "region0", .force = true}));
  machine.regions[1].has_labels = false;
  EXPECT_FAILS(invalid_argument, "region1 has no labels", plan_device(machine, {.size = 3_GiB}));
  EXPECT_FAILS(invalid_argument, "--force needs --region", plan_device(machine, {.force = true}));
  machine.regions[1].dimms = machine.regions[0].dimms;
  EXPECT_FAILS(already_exists, "region1 shares nmem0 with region0",
               plan_device(machine, {.init_labels = true}));
  machine.regions[0].read_only = true;
  EXPECT_FAILS(read_only, "region0 is read-only", plan_destruction(machine, "pmem0"));
  machine.regions[0].read_only = false;
  machine.regions[1].read_only = true;
  EXPECT_FAILS(read_only, "region1 is read-only", plan_device(machine, {}));
  machine.regions[1].enabled = false;
  EXPECT_FAILS(io, "region1 is disabled", plan_device(machine, {}));
  machine.regions.erase(machine.regions.begin(), machine.regions.begin() + 2);
  EXPECT_FAILS(not_found, "name a volatile one", plan_device(machine, {}));
  machine.regions.clear();
  EXPECT_FAILS(not_found, "not in App Direct mode", plan_device(machine, {}));
  EXPECT_FAILS(not_found, "no NVDIMMs", plan_device({}, {}));
}

TEST(DevicePlanning, ADeviceIsFoundByEachOfItsNames) {
  for (const char* name : {"namespace0.0", "pmem0", "/dev/pmem0"})
    EXPECT_EQ(find_device(two_sockets(), name).dev, "namespace0.0");
  for (const char* name : {"", "/dev/", "/dev/pmem0p1", "region0"}) {
    EXPECT_FAILS(not_found, "has namespace0.0, dax2.0", find_device(two_sockets(), name));
  }
}

TEST(DeviceListing, ShowsHealthAndCallsVolatileMemorySo) {
  const Report report = describe_inventory(two_sockets());
  EXPECT_EQ(report.json["dimms"][0], Json::parse(R"({"dev": "nmem0", "id": "8089-a2-1837-00000bb3",
      "health": {"health_state": "critical", "shutdown_count": 4}, "flag_failed_arm": true})"));
  EXPECT_EQ(report.json["devices"][1]["persistent"], false);
  EXPECT_EQ(report.json["regions"][1]["numa_node"], 1);
  EXPECT_NE(report.text.find("dax2.0: /dev/dax2.0, devdax, 0 B, volatile"), std::string::npos)
      << report.text;
}

TEST(BadBlockLookup, TurnsARegionsSectorsIntoADevicesBlocks) {
  const RecordedTree tree;
  const fs::path region = "ndbus0/region1";
  const fs::path device = tree.add(region / "dax1.1/dax1.0/size", "1048576");
  // The device starts at the region's sector 4096.
  tree.add(region / "badblocks", "4 1\n4090 7\n4117 1\n4120 9\n6144 8");
  const File unused = File::open(tree.path(), O_RDONLY);
  const NvdimmHealth health(MediumKind::devdax, device);
  EXPECT_TRUE(health.bad_blocks(unused).some_are_hidden);
  tree.add(region / "resource", "0x1840000000");
  tree.add(device / "resource", "0x1840200000");
  EXPECT_EQ(health.bad_blocks(unused).runs, (std::vector<Extent>{{0, 4096}, {8192, 12288}}));
}

TEST(BadBlockLookup, AnEmptyListOnCxlMeansUnknown) {
  const RecordedTree tree;
  const File unused = File::open(tree.path(), O_RDONLY);
  tree.add("ndbus0/region1/badblocks", "");
  const fs::path dax = tree.add("ndbus0/region1/dax1.1/dax1.0/size", "1048576");
  const fs::path part = tree.add("ndbus0/region1/pfn1.0/block/pmem1/pmem1p2/partition", "2");
  for (const std::string provider : {"ACPI.NFIT", "CXL"}) {
    tree.add("ndbus0/provider", provider);
    EXPECT_EQ(NvdimmHealth(MediumKind::devdax, dax).bad_blocks(unused).unlisted, provider == "CXL");
    EXPECT_EQ(NvdimmHealth(MediumKind::fsdax, part).bad_blocks(unused).unlisted, provider == "CXL");
  }

  const TempFolder folder("/dev/shm");
  Namespace::create(folder / "data.pm");
  const MappedTarget on_cxl{.kind = MediumKind::fsdax,
                            .alignment = 4_KiB,
                            .health = std::make_shared<NvdimmHealth>(MediumKind::fsdax, part)};
  auto medium = make_mapped_medium(File::open(folder / "data.pm", O_RDONLY), Mode::read, on_cxl);
  EXPECT_TRUE(wrap(Store::open(std::move(medium), Mode::read)).info().bad_bytes_unknown);
  EXPECT_FALSE(Namespace::open(folder / "data.pm").info().bad_bytes_unknown);

  Inventory inventory = two_sockets();
  inventory.regions[0].badblock_count.reset();
  const Report report = describe_inventory(inventory);
  EXPECT_FALSE(report.json["regions"][0].contains("badblock_count"));
  EXPECT_EQ(report.json["regions"][1]["badblock_count"], 0);
  EXPECT_NE(report.text.find("NUMA node 0, bad sectors unknown\n"), std::string::npos);
  EXPECT_NE(report.text.find("NUMA node 1\n"), std::string::npos);
}

TEST(ShutdownCounting, AddsUpTheModulesUnderAPartition) {
  const RecordedTree tree;
  const fs::path region = "ndbus0/region1";
  const NvdimmHealth health(MediumKind::fsdax,
                            tree.add(region / "pfn1.0/block/pmem1/pmem1p2/partition", "2"));
  EXPECT_FALSE(health.shutdown_count());
  tree.add(region / "mappings", "2");
  tree.add(region / "mapping0", "nmem2,268435456,135291469824,0");
  tree.add(region / "mapping1", "nmem5,268435456,135291469824,1");
  tree.add("ndbus0/nmem2/nfit/id", "8089-a2-1837-00000bb3");
  tree.add("ndbus0/nmem5/nfit/id", "8089-a2-1837-00000c11");
  tree.add("ndbus0/nmem2/nfit/dirty_shutdown", "3");
  EXPECT_FALSE(health.shutdown_count());
  tree.add("ndbus0/nmem5/nfit/dirty_shutdown", "4");
  const ShutdownCount found = health.shutdown_count().value_or(ShutdownCount());
  EXPECT_EQ(found.count, 7U);
  EXPECT_EQ(found.modules, "8089-a2-1837-00000bb3 8089-a2-1837-00000c11 ");
}

TEST(BadBlockLookup, ThoseUnderTheDeviceMapperCannotBeLocated) {
  const RecordedTree tree;
  tree.add("pmem1/badblocks", "");
  tree.link("dm-0/slaves/pmem1", "pmem1");
  const File unused = File::open(tree.path(), O_RDONLY);
  const NvdimmHealth health(MediumKind::fsdax, tree / "dm-0");
  EXPECT_FALSE(health.bad_blocks(unused).some_are_hidden);
  tree.add("pmem1/badblocks", "8 1");
  EXPECT_TRUE(health.bad_blocks(unused).some_are_hidden);
}

}  // namespace
}  // namespace pmgpu::test
