// A profiler that prints each NVTX range. NVTX_INJECTION64_PATH names it.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int print_range(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* event) {
  return std::printf("<%s>\n", event->message.ascii);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable calls = nullptr;
  unsigned count = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &calls, &count);
  *calls[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(print_range);
  return 1;
}
