#include "formats/files/input_file.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/os/temp_folder.hpp"
#include "base/text.hpp"
#include "formats/files/decoders.hpp"

namespace pmgpu::detail {

InputFile InputFile::open(const std::filesystem::path& path, const std::filesystem::path& temp_dir,
                          Packed packed) {
  const auto raw = std::make_shared<FileStream>(path);
  const std::shared_ptr<ByteStream> stream = packed == Packed::unpacked ? decompressed(raw) : raw;
  // Standard input may have been read in part, even if it is a file.
  if (stream == raw && path != "-" && S_ISREG(raw->file().status().st_mode)) {
    return {File::duplicate(raw->file().descriptor(), raw->name()), raw->name()};
  }
  File copy = File::open_temporary(temp_folder(temp_dir));
  for (std::string_view bytes = stream->peek(); !bytes.empty(); bytes = stream->peek()) {
    copy.append(std::as_bytes(std::span(bytes)));
    stream->consume(bytes.size());
  }
  return {std::move(copy), raw->name()};
}

std::string InputFile::start(std::uint64_t bytes) const {
  std::string text(std::min(bytes, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::refuse(std::string_view cause) const {
  fail(Errc::bad_input, "{}: {}", quote(name), cause);
}

}  // namespace pmgpu::detail
