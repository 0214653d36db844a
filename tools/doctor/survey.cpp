#include "tools/doctor/survey.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/os/lock_reach.hpp"
#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "nvme/uring.hpp"
#include "pmem/probe.hpp"
#include "store/media.hpp"
#include "tools/doctor/topology.hpp"
#ifdef PMGPU_HAS_CUDA
#include <cuda_runtime_api.h>
#endif
#ifdef PMGPU_HAS_CUFILE
#include "nvme/cufile_driver.hpp"
#endif

namespace pmgpu::detail {
namespace {

void ask_cuda([[maybe_unused]] Survey& survey) {
#ifdef PMGPU_HAS_CUDA
  survey.cuda_of_build = CUDART_VERSION;
  cudaDriverGetVersion(&survey.cuda_of_driver);
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, index) != cudaSuccess) continue;
    const auto address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID,
                                     properties.pciBusID, properties.pciDeviceID);
    survey.gpus.push_back({index, properties.name, address, resolve(pci_device_folder(address)),
                           properties.totalGlobalMem});
  }
#endif
}

void survey_gpus(Survey& survey) {
  try {
    static_cast<void>(choose_processor({.on = On::gpu, .gpu = survey.chosen_gpu}));
  } catch (const Error& error) {
    survey.why_no_gpu = error.what();
  }
  ask_cuda(survey);
  if (!survey.gpus.empty()) return;
  for (const auto& folder : nvidia_gpus("/sys")) {
    survey.gpus.push_back(
        {.name = "NVIDIA GPU", .pci_address = folder.filename(), .pci_folder = folder});
  }
}

void survey_cufile([[maybe_unused]] Survey& survey) {
#ifdef PMGPU_HAS_CUFILE
  survey.built_with_cufile = true;
  survey.cufile_library = CuFileDriver::installed_library();
  if (const char* const named = std::getenv("CUFILE_ENV_PATH_JSON"))
    survey.cufile_settings = std::filesystem::absolute(named);
  void* const library = dlopen(survey.cufile_library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    survey.cufile_refusal = escape(dlerror());
  } else if (dlsym(library, "cuFileGetStatsL3") == nullptr) {
    survey.cufile_refusal = "it is older than 1.15, and cannot show that its I/O is direct";
  } else if (void* const ask = dlsym(library, "cuFileGetVersion")) {
    reinterpret_cast<decltype(&cuFileGetVersion)>(ask)(&survey.cufile_version);
  }
#endif
}

void survey_limits(Survey& survey) {
  survey.uring_refusal = uring_refusal();
  if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    survey.memlock_limit = limit.rlim_cur;
  }
  if (struct statvfs shm{}; statvfs("/dev/shm", &shm) == 0 && shm.f_blocks > 0) {
    survey.shm_size = shm.f_blocks * shm.f_frsize;
  }
  survey.granularity_is_forced = std::getenv("PMEM2_FORCE_GRANULARITY") != nullptr;
  survey.single_host = is_single_host();
}

MediumKind medium_of_mount(const Mount& mount) {
  const std::string& type = mount.type;
  if (type == "tmpfs" || type == "ramfs" || type == "hugetlbfs") return MediumKind::memory;
  return mount.has("dax") || mount.has("dax=always") ? MediumKind::fsdax : MediumKind::file;
}

PlaceFacts survey_place(const std::string& path) {
  PlaceFacts place{.path = path.empty() ? "." : path, .named = !path.empty()};
  // /dev holds no files that are yet to be made.
  const bool is_new = !is_present(place.path) && resolve(folder_of(place.path)) != "/dev";
  const File file = File::open(is_new ? folder_of(place.path).string() : place.path, O_PATH);
  place.mount = mount_of(file);
  const struct stat status = file.status();
  const bool is_block = S_ISBLK(status.st_mode);
  if (is_block || (S_ISCHR(status.st_mode) && probe_mapped_target(file))) {
    place.medium = is_block ? MediumKind::block : MediumKind::devdax;
    place.device_folder = device_folder(status.st_rdev, is_block);
    return place;
  }
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
    fail(Errc::not_a_namespace, "{} is no file, folder, DAX device or block device", quote(path));
  }
  if (is_new) place.untried = "it does not exist";
  place.device_folder = device_folder(status.st_dev, true);
  place.medium = medium_of_mount(place.mount);
  return place;
}

Trial try_path(Path path, const Survey& survey, Medium& medium) {
  RunOptions options{.on = On::cpu, .access = {.path = path}};
  if (survey.on_gpu())
    options = {.on = On::gpu, .gpu = survey.chosen_gpu, .access = options.access};
  try {
    const auto processor = choose_processor(options).processor;
    const auto reach = [&](Path) {
      if (path == Path::staged)
        static_cast<void>(processor->allocate_pinned(kBlockBytes, "a trial"));
      if (path != Path::mapped && path != Path::page_cache) return;
      attach_array(*processor, medium.map({0, kBlockBytes}, Mode::read), "(a trial)");
    };
    return {true, choose_path(*processor, {"", medium, Mode::read, Use::map}, reach).means};
  } catch (const NoPath& refusal) {
    return {false, refusal.passed_over.front().reason};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

void survey_devices(PlaceFacts& place) {
  try {
    std::vector<NamespaceDevice> devices = open_remains(place.path)->info().devices;
    for (const NamespaceDevice& device : devices)
      place.holds_second_copies |= device.is_volatile && is_same_place(device.path, place.path);
    if (devices.size() > 1) place.devices = std::move(devices);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `check` says what is wrong with it
  }
}

void try_paths(Survey& survey) {
  std::error_code ignored;
  if (!is_occupied(survey.place.path) || std::filesystem::is_directory(survey.place.path, ignored))
    return;
  try {
    const auto medium = open_medium(survey.place.path, Mode::read);
    survey.place.medium = medium->kind();
    const bool is_namespace = looks_like_a_namespace(*medium);
    if (is_namespace) survey_devices(survey.place);
    // cuFile's trial needs blocks that were written.
    if (medium->resizable() && !is_namespace) return;
    for (const Path path : {Path::mapped, Path::p2p, Path::page_cache, Path::staged}) {
      if (path == Path::p2p && !survey.on_gpu()) continue;
      survey.trials[path] = try_path(path, survey, *medium);
    }
  } catch (const Error& error) {
    survey.place.refusal = error.what();
  }
}

}  // namespace

Survey survey_machine(const std::string& path, std::optional<int> gpu) {
  Survey survey{.chosen_gpu = gpu.value_or(0), .place = survey_place(path)};
  if (utsname system{}; uname(&system) == 0) survey.kernel_release = system.release;
  survey_gpus(survey);
  survey_cufile(survey);
  survey_limits(survey);
  survey.inventory = list_devices();
  for (const DeviceInfo& device : survey.inventory.devices) {
    if (device.mode != "devdax" || !device.enabled) continue;
    const bool may_write = access(device.node().c_str(), R_OK | W_OK) == 0;
    (may_write ? survey.usable_dax_nodes : survey.closed_dax_nodes).push_back(device.node());
  }
  try_paths(survey);
  return survey;
}

}  // namespace pmgpu::detail
