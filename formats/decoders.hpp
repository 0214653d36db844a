#pragma once

#include <memory>

#include "formats/byte_stream.hpp"

namespace pmgpu::detail {

/// Undoes gzip or zstd, if the stream starts as one of them.
std::shared_ptr<ByteStream> decompressed(std::shared_ptr<ByteStream> stream);

/// Into UTF-8, from an encoding that iconv knows.
std::shared_ptr<ByteStream> transcoded(std::shared_ptr<ByteStream> stream,
                                       const std::string& encoding);

/// Turns UTF-16 or UTF-32 that has a byte-order mark into UTF-8, and drops a UTF-8 mark.
std::shared_ptr<ByteStream> as_utf8(std::shared_ptr<ByteStream> stream);

}  // namespace pmgpu::detail
