#include <pmgpu/array_files.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/array_formats.hpp"
#include "formats/file_formats.hpp"
#include "formats/files/file_type.hpp"

namespace pmgpu {

using namespace detail;

struct ArrayFile::State {
  InputFile input;
  Progress progress;
  std::vector<Records> parts;
  std::vector<std::string> warnings;
};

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
  const File& file = state().input.file;
  const auto report = [&, done = std::uint64_t{0}](std::uint64_t bytes) mutable {
    if (state_->progress) state_->progress("copying", done += bytes, file.size());
  };
  const std::function<void(std::uint64_t)> done = report;
  std::vector<NewArray> arrays;
  try {
    for (const Records& part : state_->parts) {
      for (const RecordField& field : part.fields) {
        Shape shape = part.shape;
        shape.insert(shape.end(), field.shape.begin(), field.shape.end());
        Attributes attributes = field.attributes;
        if (!field.name.empty()) {
          attributes.emplace(part_attribute::kPartOf, name);
          attributes.emplace(part_attribute::kNumber, std::to_string(arrays.size()));
        }
        arrays.push_back(transaction.create(all[arrays.size()], field.dtype, std::move(shape),
                                            std::move(attributes)));
      }
    }
    std::span<const NewArray> rest = arrays;
    for (const Records& part : state_->parts) {
      copy_records(file, part, rest.first(part.fields.size()), done);
      rest = rest.subspan(part.fields.size());
    }
  } catch (...) {
    for (std::size_t i = 0; i < arrays.size(); ++i) transaction.remove(all[i]);
    throw;
  }
}

}  // namespace pmgpu
