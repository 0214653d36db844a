#include <algorithm>
#include <cstring>

#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/file_formats.hpp"
#include "formats/text/fields.hpp"
#include "store/sharing/array_versions.hpp"
#include "table/scan/source.hpp"

namespace pmgpu {
namespace detail {
namespace {

std::optional<std::int64_t> number_kept(const Array& array, std::string_view attribute) {
  const auto found = array.attributes().find(attribute);
  return found == array.attributes().end() ? std::nullopt : parse_integer(found->second);
}

/// The array of that name, which then has none in the file, or those below it.
std::vector<NamedArray> arrays_named(const Namespace& ns, std::string_view name) {
  std::vector<NamedArray> arrays;
  const std::string prefix = std::string(name) + '/';
  for (const ObjectInfo& object : ns.contains(name) ? std::vector<ObjectInfo>() : ns.list()) {
    if (object.kind == "array" && object.name.starts_with(prefix) && object.name != prefix) {
      arrays.push_back({object.name.substr(prefix.size()), ns.array(object.name)});
    }
  }
  if (arrays.empty()) arrays.push_back({"", ns.array(name)});
  std::vector<Array*> handles;
  handles.reserve(arrays.size());
  for (NamedArray& named : arrays) handles.push_back(&named.array);
  pass_together(handles);
  std::stable_sort(arrays.begin(), arrays.end(), [](const NamedArray& a, const NamedArray& b) {
    return number_kept(a.array, part_attribute::kNumber) <
           number_kept(b.array, part_attribute::kNumber);
  });
  return arrays;
}

/// A long one is shared out among the first tensors of its file.
std::string metadata_of(const std::vector<NamedArray>& arrays) {
  std::string text;
  for (const auto& [name, array] : arrays) {
    const auto share = array.attributes().find(part_attribute::kMetadata);
    if (share == array.attributes().end()) continue;
    if (number_kept(array, part_attribute::kNumber).value_or(0) == 0) text.clear();
    text += share->second;
  }
  return text;
}

/// How many leading dimensions count the records.
std::size_t record_dimensions_of(const std::vector<NamedArray>& arrays) {
  const Shape& first = arrays[0].array.shape();
  const auto kept = number_kept(arrays[0].array, part_attribute::kRecordDimensions);
  std::size_t shared = std::min<std::size_t>(first.size(), kept.value_or(tables::kMost));
  for (const auto& [name, array] : arrays) {
    const Shape& shape = array.shape();
    shared = std::min<std::size_t>(
        shared, std::mismatch(first.begin(), first.end(), shape.begin(), shape.end()).first -
                    first.begin());
    if (shared == 0 && kept != 0 && first != shape) {
      fail(Errc::wrong_type,
           "arrays {} and {} differ in length, and so make no structured array; export them as "
           ".safetensors",
           quote(arrays[0].array.name()), quote(array.name()));
    }
  }
  return shared;
}

void write_records(ArrayOutput& output, std::uint64_t count) {
  const std::uint64_t record_bytes = output.total_bytes / count;
  if (record_bytes > kLargestRecord) {
    fail(Errc::wrong_type,
         "a record of these arrays passes the limit of {}; export them as .safetensors",
         format_size(kLargestRecord));
  }
  const std::uint64_t most = ceil_div(kRecordBufferBytes, record_bytes);
  std::string records;
  std::vector<std::byte> field;
  for (std::uint64_t first = 0; first < count; first += most) {
    const std::uint64_t now = std::min(most, count - first);
    records.resize(now * record_bytes);
    std::uint64_t offset = 0;
    for (const NamedArray& named : output.arrays) {
      const std::uint64_t each = named.array.bytes() / count;
      field.resize(now * each);
      named.array.read<std::byte>(first * each, field);
      for (std::uint64_t i = 0; i < now && each > 0; ++i)
        std::memcpy(&records[(i * record_bytes) + offset], &field[i * each], each);
      offset += each;
    }
    output.file.add_bytes(records);
    output.report(records.size());
  }
}

}  // namespace

void ArrayOutput::add(const Array& array) {
  std::string piece;
  for (std::uint64_t at = 0; at < array.bytes(); at += piece.size()) {
    piece.resize(std::min(kRecordBufferBytes, array.bytes() - at));
    array.read(at, std::as_writable_bytes(std::span(piece)));
    file.add_bytes(piece);
    report(piece.size());
  }
}

void ArrayOutput::report(std::uint64_t bytes) {
  done_bytes += bytes;
  if (progress) progress("writing", done_bytes, total_bytes);
}

void write_npy(ArrayOutput& output) {
  const std::vector<NamedArray>& arrays = output.arrays;
  if (arrays[0].name.empty()) {
    output.file.add_bytes(npy_header(arrays, 0));
    return output.add(arrays[0].array);
  }
  const std::size_t dimensions = record_dimensions_of(arrays);
  output.file.add_bytes(npy_header(arrays, dimensions));
  if (output.total_bytes == 0) return;
  Shape outer = arrays[0].array.shape();
  outer.resize(dimensions);
  write_records(output, bytes_in(outer, 1).value_or(1));
}

void write_safetensors(ArrayOutput& output) {
  std::vector<NamedArray>& arrays = output.arrays;
  if (arrays[0].name.empty()) arrays[0].name = arrays[0].array.name();
  const std::string metadata = metadata_of(arrays);
  // So that each tensor is aligned.
  std::stable_sort(arrays.begin(), arrays.end(), [](const NamedArray& a, const NamedArray& b) {
    return size_of(a.array.dtype()) > size_of(b.array.dtype());
  });
  output.file.add_bytes(safetensors_header(arrays, metadata));
  for (const NamedArray& named : arrays) output.add(named.array);
}

void write_array_as_csv(ArrayOutput& output) {
  const Array& array = output.arrays[0].array;
  const Shape& shape = array.shape();
  const std::uint64_t columns = shape.size() == 2 ? shape[1] : 1;
  if (shape.size() > 2 || columns == 0 || columns > tables::kMostColumns) {
    fail(Errc::wrong_type,
         "array {} has no shape that CSV holds: two dimensions and {} columns at most; export it "
         "as .npy",
         quote(array.name()), tables::kMostColumns);
  }
  const auto source = tables::source_of(array);
  const tables::Type type = tables::type_of(source->columns()[0]);
  for (std::uint64_t column = 1; column <= columns; ++column) {
    output.file.text() +=
        shape.size() == 2 ? fmt::format("{}column{}", column > 1 ? "," : "", column) : "values";
  }
  output.file.end_line();
  std::vector<tables::Word> elements(tables::kBlockRows);
  for (std::uint64_t block = 0, written = 0; block < source->blocks(); ++block) {
    const auto bytes = std::as_writable_bytes(std::span(elements))
                           .first(source->rows_in(block) * size_of(array.dtype()));
    array.read(output.done_bytes, bytes);
    const tables::ColumnBlock decoder = source->block_at(0, block, bytes.data());
    for (unsigned row = 0; row < source->rows_in(block); ++row) {
      output.file.text() +=
          tables::format_cell(tables::value_of(decoder.at(row), type), type.is_float32());
      ++written % columns == 0 ? output.file.end_line() : output.file.text().push_back(',');
    }
    output.report(bytes.size());
  }
}

}  // namespace detail

ExportedArrays export_arrays(const Namespace& ns, std::string_view name,
                             const std::filesystem::path& file, const ArrayExportOptions& options) {
  using namespace detail;
  std::vector<NamedArray> arrays = arrays_named(ns, name);
  const auto can_write = [&](const FileFormat& each) {
    return each.write_arrays != nullptr && (!each.holds_one_array || arrays[0].name.empty());
  };
  const FileFormat& format = format_to_export(export_word(file, options.format));
  if (!can_write(format)) {
    fail(Errc::unsupported_format,
         "{} is written as {}; give {} such an extension, or pass --format", quote(name),
         list_formats(can_write, "or"), quote(file.string()));
  }
  ExportedArrays exported{.format = std::string(format.names[0])};
  for (const NamedArray& named : arrays) {
    exported.names.push_back(named.array.name());
    exported.bytes += named.array.bytes();
  }
  ArrayOutput output{std::move(arrays), TextOutput(file), options.progress, exported.bytes};
  format.write_arrays(output);
  output.file.finish();
  return exported;
}

}  // namespace pmgpu
