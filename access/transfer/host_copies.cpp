#include "access/transfer/host_copies.hpp"

#include <cstring>

#include "access/transfer/buffer_pool.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

void for_each_piece(Processor& processor, std::uint64_t bytes,
                    const std::function<void(StagingBuffer&, Extent)>& move) {
  const TraceRange trace("copy through the pool");
  BufferPool& pool = processor.buffer_pool({Path::staged, Mode::read, Feed::memory});
  processor.wait();
  const auto next = [&, at = std::uint64_t{0}]() mutable -> BufferPool::Step {
    if (at == bytes) return nullptr;
    const Extent piece{at, std::min(pool.buffer_bytes(), bytes - at)};
    at = piece.end();
    return [&move, piece](StagingBuffer& staging) { move(staging, piece); };
  };
  pool.start(nullptr, next)->wait();
}

}  // namespace

bool repays_staging(const Processor& processor, std::span<const std::byte> on_host) {
  return on_host.size() >= kLeastStaged && processor.may_stage_freely() &&
         processor.is_pageable(on_host);
}

void upload_staged(Processor& processor, void* target, std::span<const std::byte> source) {
  for_each_piece(processor, source.size(), [&](StagingBuffer& staging, Extent piece) {
    std::memcpy(staging.on_host(), &source[piece.offset], piece.bytes);
    const Copy copy{staging.buffer(), static_cast<std::byte*>(target) + piece.offset, piece.bytes};
    staging.copier().start_copy({&copy, 1});
  });
}

void download_staged(Processor& processor, const void* source, std::span<std::byte> target) {
  for_each_piece(processor, target.size(), [&](StagingBuffer& staging, Extent piece) {
    staging.copier().download(static_cast<const std::byte*>(source) + piece.offset,
                              {staging.on_host(), piece.bytes});
    std::memcpy(&target[piece.offset], staging.on_host(), piece.bytes);
  });
}

}  // namespace pmgpu::detail
