#include "support/access/cufile.hpp"

#include <dlfcn.h>

#include <cstdlib>

#ifdef PMGPU_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace pmgpu::test {

std::string StandInCuFile::path() {
  return fs::canonical("/proc/self/exe").replace_filename("libcufile_stand_in.so");
}

#ifdef PMGPU_HAS_CUFILE

StandInCuFile::StandInCuFile(bool for_gpu_memory) {
  void* const loaded = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) throw std::runtime_error(dlerror());
  reinterpret_cast<decltype(&follow_script)>(dlsym(loaded, "follow_script"))(this);
  setenv("PMGPU_CUFILE", path().c_str(), 1);
  if (!for_gpu_memory) return;
  copy = [](void* target, const void* source, std::size_t bytes) {
    cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, cudaStreamPerThread);
    cudaStreamSynchronize(cudaStreamPerThread);
  };
}

#else

StandInCuFile::StandInCuFile(bool /*for_gpu_memory*/) {
  [] { GTEST_SKIP() << "this pmgpu was built without cuFile"; }();
}

#endif

StandInCuFile::~StandInCuFile() {
  unsetenv("PMGPU_CUFILE");
  EXPECT_EQ(live, 0);
  EXPECT_EQ(misuses, 0);
}

}  // namespace pmgpu::test
