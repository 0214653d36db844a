#pragma once

#include <memory>

#include "formats/files/byte_stream.hpp"

namespace pmgpu::detail {

/// Undoes gzip or zstd, if the stream starts as one of them.
std::shared_ptr<ByteStream> decompressed(std::shared_ptr<ByteStream> stream);

/// Text in the encoding of its byte-order mark, or else in `encoding`, a name that iconv knows, or
/// else in UTF-8. Reading throws, with the line, at bytes that are no character (Errc::bad_input)
/// and at a NUL (Errc::unsupported_format).
std::shared_ptr<ByteStream> as_utf8(std::shared_ptr<ByteStream> stream,
                                    const std::string& encoding = {});

/// Runs `stream` a step ahead, on another thread.
std::shared_ptr<ByteStream> read_ahead(std::shared_ptr<ByteStream> stream);

}  // namespace pmgpu::detail
