/* HIP under the names that ../cuda uses.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_NAMES_H
#define OMP2GPU_CUDA_NAMES_H

#include <hip/hip_runtime_api.h>

#define OMP2GPU_PLATFORM "HIP"
/* Along each axis of a grid. */
#define OMP2GPU_MOST_THREADS 0xffffffffL
#define OMP2GPU_IS_CUDA 0
#define OMP2GPU_MAY_OVERLAP 0

#define cudaDeviceProp hipDeviceProp_t
#define cudaError_t hipError_t
#define cudaEvent_t hipEvent_t
#define cudaFuncAttributes hipFuncAttributes
#define cudaGraphExec_t hipGraphExec_t
#define cudaGraphNode_t hipGraphNode_t
#define cudaGraph_t hipGraph_t
#define cudaKernelNodeParams hipKernelNodeParams
#define cudaMemcpyKind hipMemcpyKind
#define cudaStream_t hipStream_t

#define cudaEventDisableTiming hipEventDisableTiming
#define cudaHostAllocDefault hipHostMallocDefault
#define cudaMemcpyDeviceToDevice hipMemcpyDeviceToDevice
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaSuccess hipSuccess

#define cudaEventCreateWithFlags hipEventCreateWithFlags
#define cudaErrorNotReady hipErrorNotReady
#define cudaEventQuery hipEventQuery
#define cudaEventRecord hipEventRecord
#define cudaEventSynchronize hipEventSynchronize
#define cudaFree hipFree
#define cudaFuncGetAttributes hipFuncGetAttributes
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaGraphAddDependencies hipGraphAddDependencies
#define cudaGraphAddKernelNode hipGraphAddKernelNode
#define cudaGraphCreate hipGraphCreate
#define cudaGraphDestroy hipGraphDestroy
#define cudaGraphExecDestroy hipGraphExecDestroy
#define cudaGraphExecKernelNodeSetParams hipGraphExecKernelNodeSetParams
#define cudaGraphInstantiateWithFlags hipGraphInstantiateWithFlags
#define cudaGraphLaunch hipGraphLaunch
#define cudaHostAlloc hipHostMalloc
#define cudaLaunchKernel hipLaunchKernel
#define cudaMalloc hipMalloc
#define cudaMemcpy2DAsync hipMemcpy2DAsync
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemsetAsync hipMemsetAsync
#define cudaSetDevice hipSetDevice
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamQuery hipStreamQuery
#define cudaStreamSynchronize hipStreamSynchronize

#endif
