#include "base/trace.hpp"

#ifdef PMGPU_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace pmgpu::detail {

#ifdef PMGPU_HAS_NVTX

namespace {

nvtxDomainHandle_t trace_domain() {
  static auto* const kDomain = nvtxDomainCreateA("pmgpu");
  return kDomain;
}

}  // namespace

TraceRange::TraceRange(const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &event);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(trace_domain()); }

#else

TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;

#endif

}  // namespace pmgpu::detail
