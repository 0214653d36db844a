#include "pmem/probe.hpp"

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

MappedTarget probe_recorded(const fs::path& device, const std::string& subsystem) {
  const TempFolder sysfs;
  fs::create_directories(sysfs / device);
  fs::create_symlink("../../bus/" + subsystem, sysfs / (device / "subsystem"));
  sysfs.write(device / "size", "262144000\n");
  sysfs.write(device / "align", "1073741824\n");
  return probe_dax_device(sysfs / device).value_or(MappedTarget{});
}

TEST(Probe, ReadsADaxDeviceFromSysfs) {
  const MappedTarget nvdimm = probe_recorded("ACPI0012:00/ndbus0/region0/dax0.1/dax0.0", "dax");
  EXPECT_EQ(nvdimm.kind, MediumKind::devdax);
  EXPECT_EQ(nvdimm.device_size, 250_MiB);
  EXPECT_EQ(nvdimm.alignment, 1_GiB);
  EXPECT_TRUE(nvdimm.suits_libpmem2);
  EXPECT_FALSE(probe_recorded("root0/decoder0.0/region0/dax_region0/dax0.0", "dax").suits_libpmem2);
  EXPECT_EQ(probe_recorded("virtual/mem/null", "mem").device_size, 0U);
}

}  // namespace
}  // namespace pmgpu::test
