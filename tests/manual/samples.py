"""Prints the C++ samples of the manual in a folder as one CUDA program."""

import re
import sys
from pathlib import Path

# What the samples take for granted.
GIVEN = """
#include <cooperative_groups.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <pmgpu/batch.cuh>
#include <pmgpu/bfs.hpp>
#include <pmgpu/checkpoint.cuh>
#include <pmgpu/graph_map.hpp>
#include <pmgpu/graph_writer.hpp>
#include <pmgpu/keyed_store.cuh>
#include <pmgpu/log.cuh>
#include <pmgpu/paged.cuh>
#include <pmgpu/query.hpp>
#include <pmgpu/rows.cuh>
#include <pmgpu/sssp.hpp>
using namespace pmgpu::literals;
__global__ void fill(float*, std::uint64_t) {}
__global__ void add(pmgpu::Ref<const float>, float*) {}
__global__ void learn(float*) {}
__global__ void relax(float*) {}
__global__ void step(pmgpu::Updates<float>, pmgpu::RowUpdates<float>) {}
void recover(pmgpu::EditMap<float>&) {}
"""
PARAMETERS = """pmgpu::Namespace& ns, pmgpu::Gpu& gpu, cudaStream_t stream, unsigned grid,
    unsigned block, std::uint64_t n, std::uint64_t cells, std::uint64_t steps, float* a, float* b,
    float* total, float* plate, float* out, const std::uint64_t* where,
    std::span<const std::uint64_t> ids, std::span<float> vectors, const pmgpu::Graph& graph,
    const pmgpu::Table& table"""
KERNEL = re.compile(r"^(template .*\n)?__global__ (.*\n)*?}\n", re.M)

folder = Path(sys.argv[1])
pages = [folder / "README.md", *sorted(folder.glob("docs/*.md"))]
samples = [s for page in pages for s in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.S)]
(program,) = (sample for sample in samples if "int main(" in sample)
print(program, GIVEN)
samples.remove(program)
assert samples
for number, sample in enumerate(samples):
    kernels = "".join(found[0] for found in KERNEL.finditer(sample))
    body = KERNEL.sub("", sample)
    print(f"namespace sample{number} {{\n{kernels}void run({PARAMETERS}) {{{{\n{body}}}}}}}")
