#pragma once

#ifdef __CUDACC__
#define PMGPU_HOST_DEVICE __host__ __device__
#else
#define PMGPU_HOST_DEVICE
#endif
