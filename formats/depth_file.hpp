#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include <pmgpu/graph.hpp>

namespace pmgpu::detail {

/// Throws if `path` is a namespace, which a slip of the hand must not overwrite, or has no folder.
void require_safe_output(const std::filesystem::path& path);

/// An "id depth" line for each vertex, as LDBC Graphalytics has it. "-" is standard output.
void write_depths(const std::filesystem::path& path, std::span<const VertexId> ids,
                  std::span<const std::uint32_t> depths);

}  // namespace pmgpu::detail
