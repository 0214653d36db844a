#include "bench/baselines/cufile_baseline.hpp"

#include "base/error.hpp"
#ifdef PMGPU_HAS_CUFILE
#include <cuda_runtime_api.h>

#include "nvme/cufile_channel.hpp"
#endif

namespace pmgpu::bench {

using namespace detail;

#ifdef PMGPU_HAS_CUFILE

std::vector<Candidate> cufile_candidates(const File& file, std::uint64_t offset,
                                         std::span<std::byte> target, std::string& mode) {
  const CuFileDriver& driver = CuFileDriver::installed();
  const CuFileDriver::Calls& calls = driver.calls();
  const auto handle = std::make_shared<CuFileHandle>(driver, file);
  // Where so much cannot be registered, cuFile goes through buffers of its own.
  const bool registered =
      calls.register_buffer(target.data(), target.size(), 0).err == CU_FILE_SUCCESS;
  const std::shared_ptr<std::byte> base(target.data(), [&calls, registered](std::byte* memory) {
    if (registered) calls.deregister_buffer(memory);
  });
  const auto read = [=, &calls](std::uint64_t at, std::uint64_t size) {
    cudaSetDevice(0);
    const ssize_t result = calls.read(handle->get(), base.get(), size,
                                      static_cast<off_t>(offset + at), static_cast<off_t>(at));
    if (result != static_cast<ssize_t>(size)) fail(Errc::io, "cuFileRead returned {}", result);
  };
  const CuFileDriver::RequestCounts observed = driver.observe([&] { read(0, 1_MiB); });
  mode = observed.direct > 0 && observed.bounced == 0 ? "direct" : "compatibility";

  std::vector<Candidate> all;
  for (const unsigned threads : {1U, 4U, 16U, 32U}) {
    for (const std::uint64_t size : {1_MiB, 4_MiB, 16_MiB}) {
      all.push_back({fmt::format("threads: {}, {} each", threads, format_size(size)),
                     [=](std::uint64_t bytes) {
                       spread_over_threads(threads, size, bytes,
                                           [&](unsigned, std::uint64_t at) { read(at, size); });
                     }});
    }
  }
  return all;
}

#else

std::vector<Candidate> cufile_candidates(const File&, std::uint64_t, std::span<std::byte>,
                                         std::string&) {
  fail(Errc::path_unavailable, "this pmgpu was built without cuFile");
}

#endif

}  // namespace pmgpu::bench
