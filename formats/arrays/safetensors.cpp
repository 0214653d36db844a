#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "store/format/format.hpp"
#include "table/scan/source.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kLongestTensorHeader = 100'000'000;  // as the format has it
constexpr const char* kMetadataKey = "__metadata__";

struct TensorType {
  std::string_view name;
  Dtype dtype;
  std::string_view stands_for = {};  // NOLINT(readability-redundant-member-init): optional
  bool is_pair = false;
};

constexpr std::array<TensorType, 19> kTensorTypes{{
    {"BOOL", Dtype::boolean},
    {"I8", Dtype::int8},
    {"U8", Dtype::uint8},
    {"I16", Dtype::int16},
    {"U16", Dtype::uint16},
    {"I32", Dtype::int32},
    {"U32", Dtype::uint32},
    {"I64", Dtype::int64},
    {"U64", Dtype::uint64},
    {"F16", Dtype::float16},
    {"BF16", Dtype::bfloat16},
    {"F32", Dtype::float32},
    {"F64", Dtype::float64},
    {"F8_E4M3", Dtype::uint8, "F8_E4M3"},
    {"F8_E5M2", Dtype::uint8, "F8_E5M2"},
    {"F8_E8M0", Dtype::uint8, "F8_E8M0"},
    {"F8_E4M3FNUZ", Dtype::uint8, "F8_E4M3FNUZ"},
    {"F8_E5M2FNUZ", Dtype::uint8, "F8_E5M2FNUZ"},
    {"C64", Dtype::float32, "<c8", true},
}};

bool are_counts(const nlohmann::json& entry, const char* key) {
  return entry.contains(key) && entry[key].is_array() &&
         std::all_of(entry[key].begin(), entry[key].end(),
                     [](const auto& each) { return each.is_number_unsigned(); });
}

bool is_text_map(const nlohmann::json& map) {
  return map.is_object() &&
         std::all_of(map.begin(), map.end(), [](const auto& each) { return each.is_string(); });
}

/// Its offset counts from the end of the header.
Records read_tensor(const InputFile& input, const std::string& name, const nlohmann::json& entry) {
  const auto refuse = [&](std::string_view cause) {
    input.refuse(fmt::format("tensor {} {}", quote(name), cause));
  };
  if (name.empty()) refuse("has no name");
  if (!entry.is_object() || !entry.contains("dtype") || !entry["dtype"].is_string() ||
      !are_counts(entry, "shape") || !are_counts(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2) {
    refuse("lacks a valid dtype, shape or data_offsets");
  }
  const std::string type_name = entry["dtype"];
  const auto* const type = std::find_if(kTensorTypes.begin(), kTensorTypes.end(),
                                        [&](const auto& each) { return each.name == type_name; });
  if (type == kTensorTypes.end()) {
    fail(Errc::unsupported_format, "tensor {} of {} is of type {}, which is not read", quote(name),
         quote(input.name), quote(type_name));
  }
  RecordField field{
      .name = name, .bytes = size_of(type->dtype) * (type->is_pair ? 2 : 1), .dtype = type->dtype};
  if (type->is_pair) field.shape = {2};
  if (!type->stands_for.empty()) field.attributes.emplace(tables::kStandsFor, type->stands_for);
  Records tensor{.offset = entry["data_offsets"][0],
                 .shape = entry["shape"].get<Shape>(),
                 .record_bytes = field.bytes,
                 .fields = {field}};
  const std::uint64_t end = entry["data_offsets"][1];
  if (end < tensor.offset || bytes_in(tensor.shape, field.bytes) != end - tensor.offset) {
    refuse("has data_offsets that do not fit its shape and type");
  }
  return tensor;
}

std::uint64_t header_length(std::string_view start) {
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), sizeof length);
  return length;
}

}  // namespace

bool starts_as_safetensors(std::string_view start) {
  return start.size() > 8 && start[8] == '{' && header_length(start) >> 32U == 0;
}

std::vector<Records> read_safetensors_header(const InputFile& input,
                                             std::vector<std::string>& warnings) {
  const std::string start = input.start(9);
  if (!starts_as_safetensors(start)) input.refuse("it does not start as a safetensors file does");
  if (header_length(start) > kLongestTensorHeader)
    input.refuse("its header is longer than the limit of 100 MB");
  const std::uint64_t data_start = 8 + header_length(start);
  if (data_start > input.file.size()) input.refuse("it is cut short");
  const auto header = nlohmann::json::parse(
      input.start(data_start).substr(8),
      [&](int depth, auto, const auto&) {
        if (depth > 8) input.refuse("its header is nested too deeply");
        return true;
      },
      false);
  if (!header.is_object()) input.refuse("its header is not valid JSON");

  std::vector<Records> tensors;
  for (const auto& [name, entry] : header.items()) {
    if (name != kMetadataKey) tensors.push_back(read_tensor(input, name, entry));
  }
  if (tensors.empty()) input.refuse("it holds no tensor");
  const auto bytes_of = [](const Records& tensor) {
    return bytes_in(tensor.shape, tensor.record_bytes).value_or(0);
  };
  std::stable_sort(tensors.begin(), tensors.end(), [&](const Records& a, const Records& b) {
    return std::pair(a.offset, bytes_of(a)) < std::pair(b.offset, bytes_of(b));
  });
  std::uint64_t end = 0;
  for (Records& tensor : tensors) {
    if (tensor.offset != end) {
      input.refuse(
          fmt::format("tensor {} overlaps another, or leaves a gap", quote(tensor.fields[0].name)));
    }
    end += bytes_of(tensor);
    tensor.offset += data_start;
    if (data_start + end > input.file.size())
      input.refuse(fmt::format("it is cut short in tensor {}", quote(tensor.fields[0].name)));
  }
  if (data_start + end < input.file.size()) input.refuse("it has bytes after its last tensor");

  if (!header.contains(kMetadataKey) || header[kMetadataKey].is_null()) return tensors;
  if (!is_text_map(header[kMetadataKey])) input.refuse("its __metadata__ is not a map of strings");
  constexpr std::size_t kShareBytes = kMostAttributeBytes - 4_KiB;
  // As ASCII, it can be cut anywhere.
  const std::string text = header[kMetadataKey].dump(-1, ' ', true);
  if (ceil_div(text.size(), kShareBytes) > tensors.size()) {
    warnings.push_back(fmt::format(
        "the __metadata__ of {} is not kept: it passes the limit of 1 MiB for each tensor",
        quote(input.name)));
    return tensors;
  }
  for (std::size_t part = 0; part * kShareBytes < text.size(); ++part) {
    tensors[part].fields[0].attributes.emplace(part_attribute::kMetadata,
                                               text.substr(part * kShareBytes, kShareBytes));
  }
  return tensors;
}

std::string safetensors_header(const std::vector<NamedArray>& arrays, std::string_view metadata) {
  nlohmann::json header;
  std::uint64_t offset = 0;
  for (const NamedArray& named : arrays) {
    const Array& array = named.array;
    const auto other = array.attributes().find(tables::kStandsFor);
    const std::string stands_for = other == array.attributes().end() ? "" : other->second;
    Shape shape = array.shape();
    const auto* const type =
        std::find_if(kTensorTypes.begin(), kTensorTypes.end(), [&](const auto& each) {
          return each.dtype == array.dtype() && each.stands_for == stands_for &&
                 (!each.is_pair || (!shape.empty() && shape.back() == 2));
        });
    if (type == kTensorTypes.end()) {
      fail(Errc::wrong_type,
           "array {} is of {}, for which safetensors has no type; export it as .npy",
           quote(array.name()), escape(stands_for));
    }
    if (named.name == kMetadataKey) {
      fail(Errc::invalid_argument, "safetensors keeps the name {} for itself; rename the array",
           kMetadataKey);
    }
    if (type->is_pair) shape.pop_back();
    header[named.name] = {{"dtype", type->name},
                          {"shape", shape},
                          {"data_offsets", {offset, offset + array.bytes()}}};
    offset += array.bytes();
  }
  if (const auto map = nlohmann::json::parse(metadata, nullptr, false); is_text_map(map))
    header[kMetadataKey] = map;
  std::string text = header.dump();
  text.resize(round_up(text.size(), 8), ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  return std::string(length.data(), length.size()) + text;
}

}  // namespace pmgpu::detail
