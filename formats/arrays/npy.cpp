#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/text/python_literal.hpp"
#include "store/format/format.hpp"
#include "table/scan/source.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, Dtype>, 12> kNpyTypes{{
    {"b1", Dtype::boolean},
    {"i1", Dtype::int8},
    {"u1", Dtype::uint8},
    {"i2", Dtype::int16},
    {"u2", Dtype::uint16},
    {"i4", Dtype::int32},
    {"u4", Dtype::uint32},
    {"i8", Dtype::int64},
    {"u8", Dtype::uint64},
    {"f2", Dtype::float16},
    {"f4", Dtype::float32},
    {"f8", Dtype::float64},
}};

/// An element of a type such as "<f8". One that pmgpu lacks becomes several of a type that it has.
std::optional<RecordField> npy_element(std::string_view type) {
  RecordField element{.is_big_endian = type.starts_with('>')};
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  for (const auto& [code, dtype] : kNpyTypes) {
    if (type != code) continue;
    element.dtype = dtype;
    return element;
  }
  if (type.size() < 2) return std::nullopt;
  std::uint32_t size = 0;
  const bool is_sized =
      std::from_chars(&type[1], type.data() + type.size(), size).ptr == type.data() + type.size();
  const bool is_bytes = type[0] == 'S' || type[0] == 'V';
  element.attributes.emplace(tables::kStandsFor, (is_bytes ? "|" : "<") + std::string(type));
  if (type.starts_with("M8") || type.starts_with("m8")) {
    element.dtype = Dtype::int64;
  } else if (type == "c8" || type == "c16") {
    element.dtype = size == 8 ? Dtype::float32 : Dtype::float64;
    element.shape = {2};
  } else if (is_sized && (is_bytes || type[0] == 'U' ||
                          ((type == "f16" || type == "c32") && !element.is_big_endian))) {
    element.dtype = type[0] == 'U' ? Dtype::uint32 : Dtype::uint8;
    element.shape = {size};
  } else {
    return std::nullopt;
  }
  return element;
}

class NpyHeader {
 public:
  explicit NpyHeader(const InputFile& input) : input_(input) {}

  Records read() {
    const nlohmann::json header = read_dictionary();
    const auto has = [&](const char* key) { return header.is_object() && header.contains(key); };
    if (!has("descr") || !has("shape") || !has("fortran_order") ||
        !header["fortran_order"].is_boolean())
      malformed();
    records_.shape = shape_of(header["shape"]);
    records_.is_column_major = header["fortran_order"];
    add_fields(header["descr"], "", {}, 0);
    if (records_.fields.empty()) input_.refuse("its records have no field with a name");
    const auto bytes = bytes_in(records_.shape, records_.record_bytes);
    const std::uint64_t there = input_.file.size() - records_.offset;
    if (bytes != there) {
      input_.refuse(fmt::format("its header promises {} bytes of data, and {} follow; {}",
                                bytes ? std::to_string(*bytes) : "over 2^60", there,
                                bytes && *bytes < there
                                    ? "a file of several arrays must be saved as several files"
                                    : "it is cut short"));
    }
    return std::move(records_);
  }

 private:
  [[noreturn]] void malformed() const { input_.refuse("its .npy header is malformed"); }

  nlohmann::json read_dictionary() {
    constexpr std::uint64_t kLongestHeader = 1_MiB;
    const std::string start = input_.start(kLongestHeader + 12);
    if (!starts_as_npy(start)) input_.refuse("it does not start as a .npy file does");
    if (start.size() < 12) input_.refuse("it is cut short");
    const int version = start[6] & 0xFF;
    if (version < 1 || version > 3) {
      fail(Errc::unsupported_format, "{} has .npy version {}, and this pmgpu reads 1 to 3",
           quote(input_.name), version);
    }
    const std::size_t text_start = version == 1 ? 10 : 12;
    std::uint32_t length = 0;
    std::memcpy(&length, &start[8], text_start - 8);
    if (length > kLongestHeader) input_.refuse("its header is longer than the limit of 1 MiB");
    records_.offset = text_start + length;
    if (records_.offset > start.size()) input_.refuse("it is cut short");
    return parse_python_literal(std::string_view(start).substr(text_start, length), version < 3);
  }

  [[nodiscard]] Shape shape_of(const nlohmann::json& extents) const {
    if (extents.is_number_unsigned()) return {extents.get<std::uint64_t>()};
    if (!extents.is_array()) malformed();
    if (extents.size() > kMostDimensions)
      input_.refuse(fmt::format("it has more dimensions than the limit of {}", kMostDimensions));
    Shape shape;
    for (const nlohmann::json& extent : extents) {
      if (!extent.is_number_unsigned()) malformed();
      shape.push_back(extent);
    }
    return shape;
  }

  void add_leaf(const std::string& type, const std::string& name, const Shape& shape,
                bool is_padding) {
    auto field = npy_element(type);
    if (!field) {
      const bool is_pickled = type.find('O') <= 1;
      fail(Errc::unsupported_format, "{} has elements of type {}, {}", quote(input_.name),
           quote(type),
           is_pickled ? "which are pickled Python objects; convert them with astype() before saving"
                      : "which is unknown");
    }
    field->name = name;
    field->offset = records_.record_bytes;
    field->shape.insert(field->shape.begin(), shape.begin(), shape.end());
    field->bytes = bytes_in(field->shape, size_of(field->dtype)).value_or(kLargestSize);
    records_.record_bytes += field->bytes;
    if (records_.record_bytes > kLargestRecord) {
      input_.refuse(
          fmt::format("one element is larger than the limit of {}", format_size(kLargestRecord)));
    }
    if (is_padding) return;
    if (!names_.insert(name).second)
      input_.refuse(fmt::format("it has two fields named {}", quote(name)));
    if (!name.empty()) {
      field->attributes.emplace(part_attribute::kRecordDimensions,
                                std::to_string(records_.shape.size()));
    }
    records_.fields.push_back(std::move(*field));
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
  void add_fields(const nlohmann::json& type, const std::string& name, const Shape& shape,
                  unsigned depth) {
    if (type.is_string())
      return add_leaf(type, name, shape, depth > 0 && (name.empty() || name.ends_with('/')));
    if (!type.is_array() || depth > 16 || name.size() > kLongestName) malformed();
    if (!shape.empty()) {
      fail(Errc::unsupported_format, "field {} of {} is an array of records; save its fields apart",
           quote(name), quote(input_.name));
    }
    for (const nlohmann::json& field : type) {
      if (!field.is_array() || field.size() < 2 || field.size() > 3) malformed();
      // A field with a title has both, the name last.
      const nlohmann::json& own =
          field[0].is_array() && field[0].size() == 2 ? field[0][1] : field[0];
      if (!own.is_string()) malformed();
      add_fields(field[1], (depth > 0 ? name + '/' : "") + own.get<std::string>(),
                 field.size() == 3 ? shape_of(field[2]) : Shape(), depth + 1);
    }
  }

  const InputFile& input_;
  Records records_;
  std::set<std::string> names_;
};

std::string python_tuple(std::span<const std::uint64_t> extents) {
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

/// NumPy's name for the elements, and the shape that they have under that name.
std::pair<std::string, Shape> as_numpy_has_it(const Array& array) {
  Shape shape = array.shape();
  const auto other = array.attributes().find(tables::kStandsFor);
  if (other == array.attributes().end()) {
    for (const auto& [code, dtype] : kNpyTypes) {
      if (dtype == array.dtype())
        return {(size_of(dtype) == 1 ? "|" : "<") + std::string(code), shape};
    }
  } else if (const auto element = npy_element(other->second);
             element && element->dtype == array.dtype()) {
    if (element->shape.empty()) return {other->second, shape};
    if (!shape.empty() && shape.back() == element->shape[0])
      return {other->second, Shape(shape.begin(), shape.end() - 1)};
  }
  fail(Errc::wrong_type, "array {} is of {}, for which .npy has no type; export it as .safetensors",
       quote(array.name()),
       other == array.attributes().end() ? std::string(to_string(array.dtype()))
                                         : escape(other->second));
}

}  // namespace

bool starts_as_npy(std::string_view start) { return start.starts_with(kNpyMagic); }

std::vector<Records> read_npy_header(const InputFile& input,
                                     std::vector<std::string>& /*warnings*/) {
  return {NpyHeader(input).read()};
}

std::string npy_header(const std::vector<NamedArray>& arrays, std::size_t record_dimensions) {
  auto [type, shape] = as_numpy_has_it(arrays[0].array);
  type = python_string(type);
  if (!arrays[0].name.empty()) {
    std::vector<std::string> fields;
    for (const auto& [name, array] : arrays) {
      const auto [own_type, own_shape] = as_numpy_has_it(array);
      if (own_shape.size() < record_dimensions)
        fail(Errc::wrong_type, "array {} has too few dimensions for a field", quote(array.name()));
      const auto inner = std::span(own_shape).subspan(record_dimensions);
      fields.push_back(fmt::format("({}, {}{})", python_string(name), python_string(own_type),
                                   inner.empty() ? "" : ", " + python_tuple(inner)));
    }
    type = fmt::format("[{}]", fmt::join(fields, ", "));
    shape.resize(record_dimensions);
  }
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", type,
                                 python_tuple(shape));
  const bool is_ascii =
      std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; });
  const char version = is_ascii && text.size() < 65'000 ? 1 : 3;
  const std::size_t text_start = version == 1 ? 10 : 12;
  text.resize(round_up(text_start + text.size() + 1, 64) - text_start - 1, ' ');
  const auto length =
      std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(text.size() + 1));
  return std::string(kNpyMagic) + version + '\0' + std::string(length.data(), text_start - 8) +
         text + '\n';
}

}  // namespace pmgpu::detail
