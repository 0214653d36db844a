#include "access/paths/p2p.hpp"
#include "base/error.hpp"

namespace pmgpu::detail {
namespace {

[[noreturn]] void fail_without_cufile() {
  fail(Errc::path_unavailable, "this pmgpu was built without cuFile 1.15 or later (cufile.h)");
}

}  // namespace

std::string prove_p2p(Processor&, Medium&, std::optional<std::uint64_t>) { fail_without_cufile(); }

StagingBuffers make_p2p_buffers(Processor&) { fail_without_cufile(); }

}  // namespace pmgpu::detail
