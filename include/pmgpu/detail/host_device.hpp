#pragma once

#ifdef __CUDACC__
#define PMGPU_HOST_DEVICE __host__ __device__
#else
#define PMGPU_HOST_DEVICE
#endif

// Before a function for both sides whose template argument serves only one of them.
#ifdef __NVCC__
#define PMGPU_CALLS_MACHINE _Pragma("nv_exec_check_disable")
#else
#define PMGPU_CALLS_MACHINE
#endif
