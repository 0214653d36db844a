#include "nvme/cufile_driver.hpp"

#include <dlfcn.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr int kPerGpuStats = 3;
/// Well within the buffers that cuFile has for all its requests together.
constexpr unsigned kLargestBatch = 64;

template <class Call>
void find_call(void* library, const char* name, Call& call) {
  call = reinterpret_cast<Call>(dlsym(library, name));
  if (call != nullptr) return;
  fail(Errc::path_unavailable,
       "this libcufile has no {}; proving that its I/O is direct takes 1.15 (CUDA 13) or later",
       name);
}

CuFileDriver::Calls find_calls(void* library) {
  CuFileDriver::Calls calls{};
  find_call(library, "cuFileGetStatsL3", calls.get_stats);
  find_call(library, "cuFileGetStatsLevel", calls.get_stats_level);
  find_call(library, "cuFileSetStatsLevel", calls.set_stats_level);
  find_call(library, "cuFileStatsStart", calls.start_stats);
  find_call(library, "cuFileDriverGetProperties", calls.get_properties);
  find_call(library, "cuFileHandleRegister", calls.register_file);
  find_call(library, "cuFileHandleDeregister", calls.deregister_file);
  find_call(library, "cuFileBufRegister", calls.register_buffer);
  find_call(library, "cuFileBufDeregister", calls.deregister_buffer);
  find_call(library, "cuFileStreamRegister", calls.register_stream);
  find_call(library, "cuFileStreamDeregister", calls.deregister_stream);
  find_call(library, "cuFileRead", calls.read);
  find_call(library, "cuFileWrite", calls.write);
  find_call(library, "cuFileReadAsync", calls.read_on_stream);
  find_call(library, "cuFileWriteAsync", calls.write_on_stream);
  find_call(library, "cuFileBatchIOSetUp", calls.set_up_batch);
  find_call(library, "cuFileBatchIOSubmit", calls.submit_batch);
  find_call(library, "cuFileBatchIOGetStatus", calls.poll_batch);
  find_call(library, "cuFileBatchIOCancel", calls.cancel_batch);
  find_call(library, "cuFileBatchIODestroy", calls.destroy_batch);
  return calls;
}

/// A later release's larger counters land in `spare`, and show that this layout is not its own.
struct PaddedStats {
  CUfileStatsLevel3_t stats{};
  std::array<std::uint8_t, 64_KiB> spare{};
};

/// cuFile keeps its counters in a System V segment whose key is the process id, and removes it only
/// when they are stopped. Marked like this, it stays attached and goes with the process.
void tie_counters_to_process() {
  const int segment = shmget(getpid(), 0, 0);
  shmid_ds state{};
  if (segment >= 0 && shmctl(segment, IPC_STAT, &state) == 0 && state.shm_cpid == getpid()) {
    shmctl(segment, IPC_RMID, nullptr);
  }
}

}  // namespace

std::string describe(CUfileError_t status) {
  std::string text = fmt::format("{} (error {}", cufileop_status_error(status.err), +status.err);
  if (status.err == CU_FILE_CUDA_DRIVER_ERROR)
    text += fmt::format(", CUDA error {}", +status.cu_err);
  return text + ')';
}

void require_cufile(CUfileError_t status, std::string_view action) {
  if (status.err == CU_FILE_SUCCESS) return;
  fail(Errc::path_unavailable, "cuFile cannot {}: {}", action, describe(status));
}

CuFileDriver::CuFileDriver(const std::string& library) {
  // Otherwise it leaves cufile.log in the working directory, even when it fails to open.
  setenv("CUFILE_LOGFILE_PATH", "/dev/null", 0);
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr)
    fail(Errc::path_unavailable, "cuFile cannot be loaded: {}", escape(dlerror()));
  calls_ = find_calls(loaded);

  decltype(&cuFileDriverOpen) open = nullptr;
  find_call(loaded, "cuFileDriverOpen", open);
  if (const CUfileError_t status = open(); status.err != CU_FILE_DRIVER_ALREADY_OPEN) {
    require_cufile(status, "start");
  }
  std::array<CUfileDrvProps_t, 8> properties{};  // room for a later release's
  require_cufile(calls_.get_properties(properties.data()), "state its properties");
  batch_limit_ = std::min(properties[0].max_batch_io_size, kLargestBatch);
  claims_nvme_ = (properties[0].nvfs.dstatusflags &
                  ((1U << CU_FILE_NVME_SUPPORTED) | (1U << CU_FILE_NVME_P2P_SUPPORTED))) != 0;
}

std::string CuFileDriver::installed_library() {
  if (const char* const named = std::getenv("PMGPU_CUFILE"); named != nullptr && *named != '\0') {
    return named;
  }
  // The one beside the header comes first, since the layout of the counters changes by release.
  std::error_code ignored;
  return std::filesystem::exists(PMGPU_CUFILE_LIBRARY, ignored) ? PMGPU_CUFILE_LIBRARY
                                                                : "libcufile.so.0";
}

const CuFileDriver& CuFileDriver::installed() {
  struct Outcome {
    std::unique_ptr<CuFileDriver> driver;
    std::string refusal;
  };
  static std::mutex mutex;
  // Never destroyed: a namespace in a static variable may outlive it.
  static auto* const kOutcomes = new std::map<std::string, Outcome>;

  const std::scoped_lock guard(mutex);
  const std::string library = installed_library();
  Outcome& outcome = (*kOutcomes)[library];
  if (!outcome.driver && outcome.refusal.empty()) {
    try {
      outcome.driver = std::make_unique<CuFileDriver>(library);
    } catch (const Error& error) {
      outcome.refusal = error.what();
    }
  }
  if (!outcome.driver) throw Error(Errc::path_unavailable, outcome.refusal);
  return *outcome.driver;
}

CuFileDriver::RequestCounts CuFileDriver::totals() const {
  constexpr std::uint8_t kUntouched = 0xA5;
  const auto padded = std::make_unique<PaddedStats>();
  padded->spare.fill(kUntouched);
  require_cufile(calls_.get_stats(&padded->stats), "show its counters");
  const CUfileStatsLevel3_t& stats = padded->stats;
  if (stats.num_gpus > std::size(stats.per_gpu_stats) ||
      std::any_of(padded->spare.begin(), padded->spare.end(),
                  [](std::uint8_t byte) { return byte != kUntouched; })) {
    fail(Errc::path_unavailable,
         "this libcufile lays out its counters unlike the cufile.h that pmgpu was built with; "
         "build it again with that library's header");
  }
  RequestCounts sum{.bounced = stats.detailed.basic.batch_posix_enqueued_ops.ok};
  for (const CUfilePerGpuStats_t& gpu : std::span(stats.per_gpu_stats).first(stats.num_gpus)) {
    sum.p2pdma += gpu.n_p2p_reads + gpu.n_p2p_writes;
    sum.direct += gpu.n_p2p_reads + gpu.n_p2p_writes + gpu.n_nvfs_reads + gpu.n_nvfs_writes;
    sum.bounced += gpu.n_posix_reads + gpu.n_posix_writes;
  }
  return sum;
}

CuFileDriver::RequestCounts CuFileDriver::observe(const std::function<void()>& requests) const {
  static std::mutex mutex;
  const std::scoped_lock guard(mutex);
  int level = 0;
  require_cufile(calls_.get_stats_level(&level), "show its counters");
  // Counting slows cuFile down, so the level goes back to what its other users chose. It is never
  // stopped: in 1.15, cuFileStatsStop unmaps memory that a thread of cuFile's may be writing to.
  const std::shared_ptr<void> restore(nullptr, [&](void*) { calls_.set_stats_level(level); });
  require_cufile(calls_.set_stats_level(kPerGpuStats), "switch its counters on");
  require_cufile(calls_.start_stats(), "switch its counters on");
  if (level == 0) tie_counters_to_process();  // otherwise gds_stats may want to find them

  const RequestCounts before = totals();
  requests();
  const RequestCounts after = totals();
  // Counters that someone has reset in between prove nothing.
  if (after.direct < before.direct || after.bounced < before.bounced) return {};
  return {.direct = after.direct - before.direct,
          .bounced = after.bounced - before.bounced,
          .p2pdma = after.p2pdma - before.p2pdma};
}

}  // namespace pmgpu::detail
