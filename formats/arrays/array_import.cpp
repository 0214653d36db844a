#include <fmt/format.h>

#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/file_formats.hpp"
#include "formats/files/file_type.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"
#include "table/scan/source.hpp"

namespace pmgpu {

using namespace detail;

struct ArrayFile::State {
  InputFile input;
  Progress progress;
  std::vector<Records> parts;
  std::vector<std::string> warnings;

  /// One for each field of each part.
  void fill(std::span<const NewArray> arrays) const {
    std::uint64_t done = 0;
    const auto report = [&](std::uint64_t bytes) {
      if (progress) progress("copying", done += bytes, input.file.size());
    };
    for (const Records& part : parts) {
      copy_records(input.file, part, arrays.first(part.fields.size()), report);
      arrays = arrays.subspan(part.fields.size());
    }
  }
};

namespace {

Shape shape_of(const Records& part, const RecordField& field) {
  Shape shape = part.shape;
  shape.insert(shape.end(), field.shape.begin(), field.shape.end());
  return shape;
}

std::string type_of(Dtype dtype, const Attributes& attributes) {
  const auto other = attributes.find(tables::kStandsFor);
  return other != attributes.end() ? escape(other->second) : std::string(to_string(dtype));
}

/// How many rows of `array` a field of this shape has.
std::uint64_t rows_for(const std::string& name, const ArrayRecord& array, const InputFile& input,
                       const Shape& shape, const RecordField& field) {
  const std::string stored = type_of(array.dtype, array.attributes);
  if (const std::string given = type_of(field.dtype, field.attributes);
      given != stored || field.dtype != array.dtype) {
    fail(Errc::wrong_type, "array {} holds {}, and {} has {}; convert the file first", quote(name),
         stored, quote(input.name), given);
  }
  if (array.shape.empty())
    fail(Errc::wrong_type, "array {} has no dimensions, and so no rows to add to", quote(name));
  const Shape row(array.shape.begin() + 1, array.shape.end());
  if (shape == row) return 1;
  if (!shape.empty() && Shape(shape.begin() + 1, shape.end()) == row) return shape[0];
  fail(Errc::wrong_type, "the rows of array {} have the shape ({}), and {} has the shape ({})",
       quote(name), fmt::join(row, ", "), quote(input.name), fmt::join(shape, ", "));
}

}  // namespace

ArrayFile::ArrayFile(const std::filesystem::path& file, const ArrayImportOptions& options) {
  const std::string& named = options.format;
  if (!named.empty() && format_named(named).read_arrays == nullptr) {
    fail(Errc::unsupported_format, "the format {} is unknown; arrays are read from {}",
         quote(named), list_formats(&FileFormat::read_arrays, "and"));
  }
  state_ = std::make_unique<State>(State{
      InputFile::open(file, options.temp_dir, InputFile::Packed::unpacked), options.progress});
  const InputFile& input = state_->input;
  const std::string start = input.start(64);
  if (start.empty()) input.refuse("it is empty");
  const FileFormat& format = named.empty() ? format_by_start(start) : format_named(named);
  if (format.read_arrays == nullptr) {
    refuse_columnar_file(start, input.name);
    fail(Errc::unsupported_format, "{} is {}; arrays are read from {} files", quote(input.name),
         other_type_by_content(start).value_or("text"),
         list_formats(&FileFormat::read_arrays, "and", &FileFormat::extensions));
  }
  state_->parts = format.read_arrays(input, state_->warnings);
}

ArrayFile::ArrayFile(ArrayFile&&) noexcept = default;
ArrayFile& ArrayFile::operator=(ArrayFile&&) noexcept = default;
ArrayFile::~ArrayFile() = default;

const ArrayFile::State& ArrayFile::state() const {
  if (!state_) fail(Errc::invalid_argument, "this array file has been moved from");
  return *state_;
}

const std::vector<std::string>& ArrayFile::warnings() const& { return state().warnings; }

std::vector<std::string> ArrayFile::names(std::string_view name) const {
  std::vector<std::string> all;
  for (const Records& part : state().parts) {
    for (const RecordField& field : part.fields)
      all.push_back(fmt::format("{}{}{}", name, field.name.empty() ? "" : "/", field.name));
  }
  return all;
}

void ArrayFile::write(Transaction& transaction, std::string_view name) const {
  const std::vector<std::string> all = names(name);
  std::vector<NewArray> arrays;
  try {
    for (const Records& part : state_->parts) {
      for (const RecordField& field : part.fields) {
        Attributes attributes = field.attributes;
        if (!field.name.empty()) {
          attributes.emplace(part_attribute::kPartOf, name);
          attributes.emplace(part_attribute::kNumber, std::to_string(arrays.size()));
        }
        arrays.push_back(transaction.create(all[arrays.size()], field.dtype, shape_of(part, field),
                                            std::move(attributes)));
      }
    }
    state_->fill(arrays);
  } catch (...) {
    for (std::size_t i = 0; i < arrays.size(); ++i) transaction.remove(all[i]);
    throw;
  }
}

void ArrayFile::append(Transaction& transaction, std::string_view name) const {
  const std::vector<std::string> all = names(name);
  std::vector<std::uint64_t> rows;
  for (const Records& part : state_->parts) {
    for (const RecordField& field : part.fields) {
      const std::string& own = all[rows.size()];
      rows.push_back(rows_for(own, changes_of(transaction).array(own), state_->input,
                              shape_of(part, field), field));
    }
  }
  std::vector<NewArray> arrays;
  try {
    for (std::size_t i = 0; i < all.size(); ++i)
      arrays.push_back(transaction.append(all[i], rows[i]));
    state_->fill(arrays);
  } catch (...) {
    for (const NewArray& array : arrays) Handles::state(array)->bar_commit();
    throw;
  }
}

}  // namespace pmgpu
