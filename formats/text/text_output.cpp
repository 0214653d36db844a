#include "formats/text/text_output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <iterator>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/text/quoting.hpp"

namespace pmgpu::detail {

TextOutput::TextOutput(const std::filesystem::path& path)
    : output_(path), is_terminal_(isatty(output_.file().descriptor()) != 0) {}

void TextOutput::add_name(std::string_view name, char separator) {
  append_cell(text_, is_terminal_ ? std::string_view(escape(name)) : name, separator);
}

void TextOutput::add_number(double number) {
  if (std::isinf(number)) {
    text_ += number < 0 ? "-Infinity" : "Infinity";
  } else if (std::abs(number) < 0x1p63 && number == std::floor(number)) {
    text_ += fmt::format_int(static_cast<std::int64_t>(number)).c_str();
  } else {
    fmt::format_to(std::back_inserter(text_), "{}", number);
  }
}

void TextOutput::flush() {
  output_.file().append(std::as_bytes(std::span(text_)));
  text_.clear();
}

void TextOutput::end_line() {
  text_ += '\n';
  if (text_.size() >= 1_MiB) flush();
}

void TextOutput::add_bytes(std::string_view bytes) {
  if (is_terminal_)
    fail(Errc::invalid_argument, "this format is binary, and the output is a terminal");
  flush();
  output_.file().append(std::as_bytes(std::span(bytes)));
}

void TextOutput::finish() {
  flush();
  output_.finish();
}

}  // namespace pmgpu::detail
