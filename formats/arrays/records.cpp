#include "formats/arrays/records.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace pmgpu::detail {
namespace {

/// Calls `use` with the size as a constant where it is a usual one, so that copies are inlined.
template <class Use>
void with_size(std::uint64_t bytes, const Use& use) {
  if (bytes == 2) return use(std::integral_constant<std::uint64_t, 2>());
  if (bytes == 4) return use(std::integral_constant<std::uint64_t, 4>());
  if (bytes == 8) return use(std::integral_constant<std::uint64_t, 8>());
  use(bytes);
}

void copy_strided(const std::byte* from, std::uint64_t stride, std::span<std::byte> out,
                  std::uint64_t bytes) {
  with_size(bytes, [&](auto each) {
    for (std::uint64_t i = 0; i < out.size() / each; ++i)
      std::memcpy(&out[i * each], from + (i * stride), each);
  });
}

/// Writes records that follow each other in row-major order.
class FieldWriter {
 public:
  FieldWriter(const Records& records, std::span<const NewArray> arrays)
      : records_(records), arrays_(arrays) {}

  void write(std::uint64_t first, std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const RecordField& field = records_.fields[i];
      if (field.bytes == 0) continue;
      std::span<std::byte> own = bytes;
      if (field.bytes < records_.record_bytes) {
        gathered_.resize(bytes.size() / records_.record_bytes * field.bytes);
        own = gathered_;
        copy_strided(&bytes[field.offset], records_.record_bytes, own, field.bytes);
      }
      if (field.is_big_endian) {
        with_size(size_of(field.dtype), [&](auto each) {
          for (std::uint64_t at = 0; at < own.size(); at += each)
            std::reverse(own.data() + at, own.data() + at + each);
        });
      }
      arrays_[i].write<std::byte>(first * field.bytes, own);
    }
  }

 private:
  const Records& records_;
  std::span<const NewArray> arrays_;
  std::vector<std::byte> gathered_;
};

std::uint64_t product_of(std::span<const std::uint64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::uint64_t{1}, std::multiplies<>());
}

/// Steps `index` through all below `extents`, the last fastest. False after the last.
bool count_on(std::span<std::uint64_t> index, std::span<const std::uint64_t> extents) {
  for (std::size_t i = index.size(); i-- > 0;) {
    if (++index[i] < extents[i]) return true;
    index[i] = 0;
  }
  return false;
}

Shape reversed(const Shape& shape) { return {shape.rbegin(), shape.rend()}; }

/// Calls `use(first, count)` for each stretch of a box that is contiguous in row-major order.
void for_each_run(const Shape& whole, const Shape& corner, const Shape& box,
                  const std::function<void(std::uint64_t, std::uint64_t)>& use) {
  std::size_t outer = whole.size() - 1;
  while (outer > 0 && box[outer] == whole[outer]) --outer;
  Shape index(whole.size());
  do {
    std::uint64_t first = 0;
    for (std::size_t i = 0; i < whole.size(); ++i)
      first = (first * whole[i]) + corner[i] + index[i];
    use(first, product_of(std::span(box).subspan(outer)));
  } while (count_on(std::span(index).first(outer), box));
}

/// At most `most` records, in long runs at both ends: in the file, and in the array.
Shape tile_for(const Shape& shape, std::uint64_t most) {
  Shape tile(shape.size(), 1);
  const auto widen = [&](std::size_t i, std::uint64_t limit) {
    tile[i] = std::clamp(limit / (product_of(tile) / tile[i]), tile[i], shape[i]);
  };
  for (std::size_t i = 0; i < shape.size(); ++i)
    widen(i, static_cast<std::uint64_t>(std::sqrt(most)));
  for (std::size_t i = shape.size(); i-- > 0;) widen(i, most);
  return tile;
}

void to_row_major(const std::byte* from, std::byte* to, const Shape& box, std::uint64_t each) {
  const std::uint64_t rows = product_of(box) / box.back();
  Shape index(box.size() - 1);
  do {
    std::uint64_t first = 0;
    for (std::size_t i = index.size(); i-- > 0;) first = (first * box[i]) + index[i];
    copy_strided(from + (first * each), rows * each, {to, box.back() * each}, each);
    to += box.back() * each;
  } while (count_on(index, box));
}

void copy_transposed(const File& file, const Records& records, FieldWriter& writer,
                     std::uint64_t most, const std::function<void(std::uint64_t)>& done) {
  const Shape& shape = records.shape;
  const std::uint64_t each = records.record_bytes;
  const Shape tile = tile_for(shape, most);
  Shape tiles(shape.size());
  std::transform(shape.begin(), shape.end(), tile.begin(), tiles.begin(), ceil_div);
  std::vector<std::byte> as_read(product_of(tile) * each);
  std::vector<std::byte> turned(as_read.size());
  Shape number(shape.size());
  do {
    Shape corner(shape.size());
    Shape box(shape.size());
    for (std::size_t i = 0; i < shape.size(); ++i) {
      corner[i] = number[i] * tile[i];
      box[i] = std::min(tile[i], shape[i] - corner[i]);
    }
    std::byte* at = as_read.data();
    for_each_run(reversed(shape), reversed(corner), reversed(box),
                 [&](std::uint64_t first, std::uint64_t count) {
                   file.read(records.offset + (first * each),
                             {std::exchange(at, at + (count * each)), count * each});
                 });
    to_row_major(as_read.data(), turned.data(), box, each);
    at = turned.data();
    for_each_run(shape, corner, box, [&](std::uint64_t first, std::uint64_t count) {
      writer.write(first, {std::exchange(at, at + (count * each)), count * each});
    });
    done(product_of(box) * each);
  } while (count_on(number, tiles));
}

}  // namespace

std::optional<std::uint64_t> bytes_in(const Shape& shape, std::uint64_t each) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(each, extent, &each) || each > kLargestSize) return std::nullopt;
  }
  return each;
}

void copy_records(const File& file, const Records& records, std::span<const NewArray> arrays,
                  const std::function<void(std::uint64_t)>& done, std::uint64_t buffer_bytes) {
  if (bytes_in(records.shape, records.record_bytes) == 0) return;
  FieldWriter writer(records, arrays);
  const std::uint64_t most = std::max<std::uint64_t>(buffer_bytes / records.record_bytes, 1);
  if (records.is_column_major && records.shape.size() > 1)
    return copy_transposed(file, records, writer, most, done);
  const std::uint64_t count = product_of(records.shape);
  std::vector<std::byte> buffer;
  for (std::uint64_t first = 0; first < count; first += most) {
    buffer.resize(std::min(most, count - first) * records.record_bytes);
    file.read(records.offset + (first * records.record_bytes), buffer);
    writer.write(first, buffer);
    done(buffer.size());
  }
}

}  // namespace pmgpu::detail
