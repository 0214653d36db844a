#pragma once

// A catalog as it is stored: a log of entries, to which each commit adds its own.

#include <span>
#include <vector>

#include "store/format/catalog_edit.hpp"
#include "store/format/record_codec.hpp"

namespace pmgpu::detail {

/// What a commit adds to the log.
std::vector<std::byte> encode_delta(const Catalog& last, const Delta& delta);
/// A new log, which has all of `catalog`.
std::vector<std::byte> encode_catalog(const Catalog& catalog,
                                      std::span<const RetiredArray> retired = {});

/// One that only leads to the other devices.
std::vector<std::byte> encode_without_objects(const Catalog& catalog);

/// Applies whole entries, or a catalog of format 1, and returns the arrays that they retire, the
/// oldest first. Throws Errc::damaged if the bytes are malformed.
std::vector<RetiredArray> replay(std::span<const std::byte> bytes, const CatalogSource& source,
                                 Catalog& catalog);

}  // namespace pmgpu::detail
