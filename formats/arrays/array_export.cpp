#include <algorithm>
#include <cstring>

#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/text_output.hpp"
#include "store/sharing/array_versions.hpp"
#include "table/scan/source.hpp"

namespace pmgpu {

using namespace detail;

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
  hold_together(handles);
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

class ArrayOutput {
 public:
  ArrayOutput(const std::filesystem::path& file, std::uint64_t total, const Progress& progress)
      : output_(file), total_(total), progress_(progress) {}

  void write_npy(const std::vector<NamedArray>& arrays) {
    if (arrays[0].name.empty()) {
      output_.add_bytes(npy_header(arrays, 0));
      return write_whole(arrays[0].array);
    }
    const std::size_t dimensions = record_dimensions_of(arrays);
    output_.add_bytes(npy_header(arrays, dimensions));
    if (total_ == 0) return;
    Shape outer = arrays[0].array.shape();
    outer.resize(dimensions);
    write_records(arrays, bytes_in(outer, 1).value_or(1));
  }

  void write_safetensors(std::vector<NamedArray> arrays) {
    if (arrays[0].name.empty()) arrays[0].name = arrays[0].array.name();
    const std::string metadata = metadata_of(arrays);
    // So that each tensor is aligned.
    std::stable_sort(arrays.begin(), arrays.end(), [](const NamedArray& a, const NamedArray& b) {
      return size_of(a.array.dtype()) > size_of(b.array.dtype());
    });
    output_.add_bytes(safetensors_header(arrays, metadata));
    for (const NamedArray& named : arrays) write_whole(named.array);
  }

  void write_csv(const Array& array) {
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
      output_.text() +=
          shape.size() == 2 ? fmt::format("{}column{}", column > 1 ? "," : "", column) : "values";
    }
    output_.end_line();
    std::vector<tables::Word> elements(tables::kBlockRows);
    for (std::uint64_t block = 0, written = 0; block < source->blocks(); ++block) {
      const auto bytes = std::as_writable_bytes(std::span(elements))
                             .first(source->rows_in(block) * size_of(array.dtype()));
      array.read(done_, bytes);
      const tables::ColumnBlock decoder = source->block_at(0, block, bytes.data());
      for (unsigned row = 0; row < source->rows_in(block); ++row) {
        output_.text() +=
            tables::format_cell(tables::value_of(decoder.at(row), type), type.is_float32());
        ++written % columns == 0 ? output_.end_line() : output_.text().push_back(',');
      }
      report(bytes.size());
    }
  }

  void finish() { output_.finish(); }

 private:
  void report(std::uint64_t bytes) {
    done_ += bytes;
    if (progress_) progress_("writing", done_, total_);
  }

  void write_whole(const Array& array) {
    std::string piece;
    for (std::uint64_t at = 0; at < array.bytes(); at += piece.size()) {
      piece.resize(std::min(kRecordBufferBytes, array.bytes() - at));
      array.read(at, std::as_writable_bytes(std::span(piece)));
      output_.add_bytes(piece);
      report(piece.size());
    }
  }

  void write_records(const std::vector<NamedArray>& arrays, std::uint64_t count) {
    const std::uint64_t record_bytes = total_ / count;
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
      for (const NamedArray& named : arrays) {
        const std::uint64_t each = named.array.bytes() / count;
        field.resize(now * each);
        named.array.read<std::byte>(first * each, field);
        for (std::uint64_t i = 0; i < now && each > 0; ++i)
          std::memcpy(&records[(i * record_bytes) + offset], &field[i * each], each);
        offset += each;
      }
      output_.add_bytes(records);
      report(records.size());
    }
  }

  TextOutput output_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  const Progress& progress_;
};

}  // namespace

ExportedArrays export_arrays(const Namespace& ns, std::string_view name,
                             const std::filesystem::path& file, const ArrayExportOptions& options) {
  const std::vector<NamedArray> arrays = arrays_named(ns, name);
  const std::string extension = file.extension().string();
  ExportedArrays exported{.format = to_lower(options.format.empty() && !extension.empty()
                                                 ? extension.substr(1)
                                                 : options.format)};
  if (exported.format != "npy" && exported.format != "safetensors" &&
      (exported.format != "csv" || !arrays[0].name.empty())) {
    fail(Errc::unsupported_format,
         "{} is written as npy{}; give {} such an extension, or pass --format", quote(name),
         arrays[0].name.empty() ? ", safetensors or csv" : " or safetensors", quote(file.string()));
  }
  for (const NamedArray& named : arrays) {
    exported.names.push_back(named.array.name());
    exported.bytes += named.array.bytes();
  }
  ArrayOutput output(file, exported.bytes, options.progress);
  if (exported.format == "npy") output.write_npy(arrays);
  if (exported.format == "safetensors") output.write_safetensors(arrays);
  if (exported.format == "csv") output.write_csv(arrays[0].array);
  output.finish();
  return exported;
}

}  // namespace pmgpu
