// A libcufile that does plain file I/O, follows a script, and keeps cuFile's conventions.

#include <cufile.h>
#include <fcntl.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "cufile_script.hpp"

namespace {

using pmgpu::test::CuFileScript;
using Route = CuFileScript::Route;
using Batch = std::vector<CUfileIOEvents_t>;

constexpr unsigned kBatchLimit = 8;
constexpr std::size_t kAlignment = 4096;

CuFileScript* script = nullptr;
std::atomic<int> entries_in_flight{0};
std::mutex mutex;  // guards the next two
std::map<const void*, std::size_t> buffers;
CUfileStatsLevel3_t counted{.num_gpus = 2};

CUfileError_t outcome(const char* call, int live_change = 0) {
  const auto refusal = script->refusals.find(call);
  if (refusal != script->refusals.end()) {
    return {static_cast<CUfileOpError>(refusal->second), CUDA_ERROR_INVALID_CONTEXT};
  }
  script->live += live_change;
  return {CU_FILE_SUCCESS, CUDA_SUCCESS};
}

void note(Route route, bool writing, const void* base, std::size_t size, off_t offset,
          off_t place) {
  const std::scoped_lock guard(mutex);
  const auto buffer = buffers.find(base);
  if (buffer == buffers.end() || place + size > buffer->second ||
      (size | offset | place) % kAlignment != 0) {
    ++script->misuses;
  }
  if (script->stats_level < 3) return;
  CUfilePerGpuStats_t& gpu = counted.per_gpu_stats[1];
  if (route == Route::p2pdma) ++(writing ? gpu.n_p2p_writes : gpu.n_p2p_reads);
  if (route == Route::nvidia_fs) ++(writing ? gpu.n_nvfs_writes : gpu.n_nvfs_reads);
  if (route == Route::compatibility) ++(writing ? gpu.n_posix_writes : gpu.n_posix_reads);
}

ssize_t transfer(Route route, bool writing, CUfileHandle_t handle, const void* base,
                 std::size_t size, off_t offset, off_t place) {
  note(route, writing, base, size, offset, place);
  size = std::min(size, script->most_per_request);
  if (script->bad_offset >= offset && script->bad_offset < offset + static_cast<off_t>(size)) {
    errno = script->bad_errno;
    return script->bad_result;
  }
  const std::size_t whole = (size + kAlignment - 1) / kAlignment * kAlignment;
  const std::unique_ptr<void, void (*)(void*)> bounce(std::aligned_alloc(kAlignment, whole),
                                                      std::free);
  void* const memory = static_cast<char*>(const_cast<void*>(base)) + place;
  const int descriptor = *static_cast<int*>(handle);
  if (writing) script->copy(bounce.get(), memory, whole);
  const ssize_t result = std::min(static_cast<ssize_t>(size),
                                  writing ? pwrite(descriptor, bounce.get(), whole, offset)
                                          : pread(descriptor, bounce.get(), whole, offset));
  if (!writing && result > 0) script->copy(memory, bounce.get(), result);
  return result;
}

}  // namespace

void follow_script(CuFileScript* next) { script = next; }

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-non-const-parameter)

CUfileError_t cuFileDriverOpen() {
  const char* const log = std::getenv("CUFILE_LOGFILE_PATH");
  close(open(log != nullptr ? log : "cufile.log", O_CREAT | O_WRONLY, 0600));
  return outcome(__func__);
}

CUfileError_t cuFileDriverGetProperties(CUfileDrvProps_t* properties) {
  *properties = {.nvfs = {.dstatusflags = 1U << CU_FILE_NVME_P2P_SUPPORTED},
                 .max_batch_io_size = kBatchLimit};
  return outcome(__func__);
}

CUfileError_t cuFileHandleRegister(CUfileHandle_t* handle, CUfileDescr_t* description) {
  if (description->type != CU_FILE_HANDLE_TYPE_OPAQUE_FD || description->fs_ops != nullptr ||
      (fcntl(description->handle.fd, F_GETFL) & O_DIRECT) == 0) {
    ++script->misuses;
  }
  // cuFile opens the file once more, by the name that the descriptor knows.
  if (!std::filesystem::exists(std::filesystem::read_symlink(
          "/proc/self/fd/" + std::to_string(description->handle.fd)))) {
    return {CU_FILE_GETNEWFD_FAILED, CUDA_SUCCESS};
  }
  const CUfileError_t status = outcome(__func__, 1);
  if (status.err == CU_FILE_SUCCESS) *handle = new int(description->handle.fd);
  return status;
}

void cuFileHandleDeregister(CUfileHandle_t handle) {
  if (fcntl(*static_cast<int*>(handle), F_GETFD) < 0) ++script->misuses;
  delete static_cast<int*>(handle);
  --script->live;
}

CUfileError_t cuFileBufRegister(const void* base, std::size_t size, int /*flags*/) {
  const std::scoped_lock guard(mutex);
  buffers[base] = size;
  return outcome(__func__, 1);
}

CUfileError_t cuFileBufDeregister(const void* base) {
  const std::scoped_lock guard(mutex);
  if (buffers.erase(base) == 0) ++script->misuses;
  return outcome(__func__, -1);
}

ssize_t cuFileRead(CUfileHandle_t handle, void* base, std::size_t size, off_t offset, off_t place) {
  ++script->single_reads;
  return transfer(script->reads, false, handle, base, size, offset, place);
}

ssize_t cuFileWrite(CUfileHandle_t handle, const void* base, std::size_t size, off_t offset,
                    off_t place) {
  ++script->single_writes;
  return transfer(script->writes, true, handle, base, size, offset, place);
}

CUfileError_t cuFileStreamRegister(CUstream, unsigned) { return outcome(__func__, 1); }
CUfileError_t cuFileStreamDeregister(CUstream) { return outcome(__func__, -1); }

CUfileError_t cuFileReadAsync(CUfileHandle_t handle, void* base, std::size_t* size, off_t* offset,
                              off_t* place, ssize_t* result, CUstream) {
  const CUfileError_t status = outcome(__func__);
  if (status.err != CU_FILE_SUCCESS) return status;
  ++script->stream_reads;
  const auto run = [=] {
    *result = transfer(script->streams_bounce ? Route::compatibility : script->reads, false, handle,
                       base, *size, *offset, *place);
  };
  if (script->defer_streams) {
    script->run_stream = run;
  } else {
    run();
  }
  return status;
}

CUfileError_t cuFileWriteAsync(CUfileHandle_t handle, void* base, std::size_t* size, off_t* offset,
                               off_t* place, ssize_t* result, CUstream) {
  *result = transfer(script->writes, true, handle, base, *size, *offset, *place);
  return outcome(__func__);
}

CUfileError_t cuFileBatchIOSetUp(CUfileBatchHandle_t* batch, unsigned entries) {
  if (entries > kBatchLimit) ++script->misuses;
  const CUfileError_t status = outcome(__func__, 1);
  if (status.err == CU_FILE_SUCCESS) *batch = new Batch;
  return status;
}

CUfileError_t cuFileBatchIOSubmit(CUfileBatchHandle_t batch, unsigned count,
                                  CUfileIOParams_t* entries, unsigned) {
  const CUfileError_t status = outcome(__func__);
  Batch& events = *static_cast<Batch*>(batch);
  if (count > kBatchLimit || entries_in_flight > 0) ++script->misuses;
  for (unsigned i = 0; status.err == CU_FILE_SUCCESS && i < count; ++i) {
    const auto [base, offset, place, size] = entries[i].u.batch;
    if (entries[i].mode != CUFILE_BATCH || size > (1U << 20U)) ++script->misuses;
    ++script->batched_reads;
    ++entries_in_flight;
    // The count beside a failure means nothing.
    events.push_back({entries[i].cookie, static_cast<CUfileStatus_t>(script->batch_status), size});
    if (script->batch_status != 0) continue;
    const bool writing = entries[i].opcode == CUFILE_WRITE;
    const Route route = writing ? script->writes : script->reads;
    const ssize_t result = transfer(script->batches_bounce ? Route::uncounted : route, writing,
                                    entries[i].fh, base, size, offset, place);
    events.back() = {entries[i].cookie, CUFILE_COMPLETE, static_cast<std::size_t>(result)};
    const std::scoped_lock guard(mutex);
    if (script->batches_bounce) ++counted.detailed.basic.batch_posix_enqueued_ops.ok;
  }
  return status;
}

// A few at a time, and last first.
CUfileError_t cuFileBatchIOGetStatus(CUfileBatchHandle_t batch, unsigned, unsigned* count,
                                     CUfileIOEvents_t* out, timespec*) {
  Batch& events = *static_cast<Batch*>(batch);
  *count = std::min({*count, 3U, static_cast<unsigned>(events.size())});
  std::copy_n(events.rbegin(), *count, out);
  if (script->batch_status != CUFILE_PENDING) {
    events.resize(events.size() - *count);
    entries_in_flight -= static_cast<int>(*count);
  }
  return outcome(__func__);
}

CUfileError_t cuFileBatchIOCancel(CUfileBatchHandle_t batch) {
  entries_in_flight -= static_cast<int>(std::exchange(*static_cast<Batch*>(batch), {}).size());
  return outcome(__func__);
}

void cuFileBatchIODestroy(CUfileBatchHandle_t batch) {
  if (!static_cast<Batch*>(batch)->empty()) ++script->misuses;
  delete static_cast<Batch*>(batch);
  --script->live;
}

CUfileError_t cuFileGetStatsLevel(int* level) {
  *level = script->stats_level;
  return outcome(__func__);
}

CUfileError_t cuFileSetStatsLevel(int level) {
  script->stats_level = level;
  return outcome(__func__);
}

CUfileError_t cuFileStatsStart() {
  if (script->shares_counters) shmget(getpid(), sizeof counted, IPC_CREAT | 0600);
  return outcome(__func__);
}
// The real one crashes now and then.
CUfileError_t cuFileStatsStop() { std::abort(); }

CUfileError_t cuFileGetStatsL3(CUfileStatsLevel3_t* stats) {
  const std::scoped_lock guard(mutex);
  *stats = counted;
  if (script->larger_stats) std::memset(stats + 1, 0, 112);
  return outcome(__func__);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-non-const-parameter)
