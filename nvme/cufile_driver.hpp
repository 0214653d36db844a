#pragma once

#include <cufile.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// NVIDIA's libcufile, loaded at run time and opened. It is never closed or unloaded, since other
/// users in the process share its state. Any thread may call it.
class CuFileDriver {
 public:
  struct Calls {
    decltype(&cuFileHandleRegister) register_file;
    decltype(&cuFileHandleDeregister) deregister_file;
    decltype(&cuFileBufRegister) register_buffer;
    decltype(&cuFileBufDeregister) deregister_buffer;
    decltype(&cuFileStreamRegister) register_stream;
    decltype(&cuFileStreamDeregister) deregister_stream;
    decltype(&cuFileRead) read;
    decltype(&cuFileWrite) write;
    decltype(&cuFileReadAsync) read_on_stream;
    decltype(&cuFileWriteAsync) write_on_stream;
    decltype(&cuFileBatchIOSetUp) set_up_batch;
    decltype(&cuFileBatchIOSubmit) submit_batch;
    decltype(&cuFileBatchIOGetStatus) poll_batch;
    decltype(&cuFileBatchIOCancel) cancel_batch;
    decltype(&cuFileBatchIODestroy) destroy_batch;
    decltype(&cuFileDriverGetProperties) get_properties;
    decltype(&cuFileGetStatsLevel) get_stats_level;
    decltype(&cuFileSetStatsLevel) set_stats_level;
    decltype(&cuFileStatsStart) start_stats;
    decltype(&cuFileGetStatsL3) get_stats;
  };

  /// How some requests went, by cuFile's own counters.
  struct RequestCounts {
    std::uint64_t direct = 0;   ///< by P2PDMA or nvidia-fs
    std::uint64_t bounced = 0;  ///< through host memory, in compatibility mode
    std::uint64_t p2pdma = 0;   ///< those of `direct` that needed no nvidia-fs
  };

  /// `library` goes to dlopen. Throws Errc::path_unavailable with the reason.
  explicit CuFileDriver(const std::string& library);
  CuFileDriver(const CuFileDriver&) = delete;
  CuFileDriver& operator=(const CuFileDriver&) = delete;
  virtual ~CuFileDriver() = default;

  /// The one that PMGPU_CUFILE names, or else the toolkit's.
  static std::string installed_library();
  /// That library, opened once. A refusal is remembered.
  static const CuFileDriver& installed();

  [[nodiscard]] const Calls& calls() const { return calls_; }
  /// Runs `requests` with the counters on. They are the process's, so another user of cuFile can
  /// add to them.
  [[nodiscard]] virtual RequestCounts observe(const std::function<void()>& requests) const;
  /// The most entries in one batch.
  [[nodiscard]] unsigned batch_limit() const { return batch_limit_; }
  /// Whether it claims to support direct I/O on NVMe, which proves nothing about one file.
  [[nodiscard]] bool claims_nvme() const { return claims_nvme_; }

 private:
  [[nodiscard]] RequestCounts totals() const;

  Calls calls_{};
  unsigned batch_limit_ = 0;
  bool claims_nvme_ = false;
};

/// Such as "GPUDirect Storage not supported on current file (error 5008)".
std::string describe(CUfileError_t status);

/// Throws Errc::path_unavailable, saying "cuFile cannot <action>".
void require_cufile(CUfileError_t status, std::string_view action);

}  // namespace pmgpu::detail
