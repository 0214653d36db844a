#pragma once

#include <cstdint>
#include <functional>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Is told of the bytes that were done since its last call.
using CountBytes = std::function<void(std::uint64_t bytes)>;

/// Thrown where the fault is the source's, so that a caller can go on with other arrays.
class UnreadableArray : public Error {
 public:
  explicit UnreadableArray(const Error& cause) : Error(cause) {}
};

/// Reads and verifies all of it. Throws UnreadableArray.
void verify_array(const StoredArray& source, const CountBytes& count);

/// The same, and writes its data, checksum tables and parity to every copy of `target`.
void copy_array(const StoredArray& source, Store& store, ArrayRecord& target,
                const CountBytes& count);
/// That for a small array, into blocks of its own.
void copy_small_array(const StoredArray& source, Store& store, ArrayRecord& target);

/// As StoredArray::read(), but it throws UnreadableArray.
void read_for_copy(const StoredArray& source, std::uint64_t offset, std::span<std::byte> out,
                   Verify verify = Verify::yes);
/// The same for all of a small array, whose copy keeps its sum. So it may have damage that cannot
/// be mended, which an edit can still overwrite.
void read_small_for_copy(const StoredArray& source, std::span<std::byte> out);

}  // namespace pmgpu::detail
