#include "formats/files/decoders.hpp"

#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <array>
#include <exception>
#include <future>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/file_type.hpp"

namespace pmgpu::detail {
namespace {

class Decoder : public ByteStream {
 public:
  Decoder(std::shared_ptr<ByteStream> source, std::string_view encoding)
      : ByteStream(source->name()), source_(std::move(source)), encoding_(encoding) {}

 protected:
  [[nodiscard]] ByteStream& source() const { return *source_; }
  [[nodiscard]] const std::string& encoding() const { return encoding_; }
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(Errc::bad_input, "cannot read {} as {}: {}", quote(name()), escape(encoding_), cause);
  }

 private:
  std::shared_ptr<ByteStream> source_;
  std::string encoding_;
};

class GzipDecoder final : public Decoder {
 public:
  explicit GzipDecoder(std::shared_ptr<ByteStream> stream) : Decoder(std::move(stream), "gzip") {}

 private:
  /// A file may hold several members, and zeros after the last.
  bool start_member() {
    while (source().peek().starts_with('\0')) source().consume(1);
    // ISA-L wants a member's header in one piece.
    if (source().peek(128_KiB).empty()) return false;
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    return true;
  }

  std::size_t produce(std::span<char> out) override {
    std::size_t produced = 0;
    while (produced == 0 && (in_member_ || start_member())) {
      const std::string_view in = source().peek();
      state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(in.data()));
      state_.avail_in = static_cast<std::uint32_t>(in.size());
      state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
      state_.avail_out = static_cast<std::uint32_t>(out.size());
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) refuse("its data is corrupt");
      source().consume(in.size() - state_.avail_in);
      produced = out.size() - state_.avail_out;
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
      if (in_member_ && in.empty() && produced == 0) refuse("it is cut short");
    }
    return produced;
  }

  inflate_state state_{};
  bool in_member_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  explicit ZstdDecoder(std::shared_ptr<ByteStream> stream) : Decoder(std::move(stream), "zstd") {
    if (!state_) throw std::bad_alloc();
  }

 private:
  std::size_t produce(std::span<char> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (output.pos == 0) {
      const std::string_view in = source().peek();
      if (in.empty() && !in_frame_) break;
      ZSTD_inBuffer input{in.data(), in.size(), 0};
      const std::size_t status = ZSTD_decompressStream(state_.get(), &output, &input);
      if (ZSTD_isError(status) != 0) refuse(ZSTD_getErrorName(status));
      source().consume(input.pos);
      in_frame_ = status != 0;
      if (in_frame_ && in.empty() && output.pos == 0) refuse("it is cut short");
    }
    return output.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool in_frame_ = false;
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(std::shared_ptr<ByteStream> stream, const std::string& encoding)
      : Decoder(std::move(stream), encoding),
        start_(source().peek(16).substr(0, 16)),
        converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      fail(Errc::invalid_argument, "--encoding {} is unknown here; iconv --list gives the names",
           quote(encoding));
    }
  }
  ~TextDecoder() override { iconv_close(converter_); }

 private:
  std::size_t produce(std::span<char> out) override {
    char* to = out.data();
    std::size_t room = out.size();
    // Bytes that only shift the state give nothing, which is not yet the end.
    for (bool is_more = !has_nul_; is_more && to == out.data();) {
      const std::string_view in = source().peek(8);
      char* from = const_cast<char*>(in.data());
      std::size_t left = in.size();
      is_more = left > 0;
      iconv(converter_, is_more ? &from : nullptr, &left, &to, &room);
      if (is_more && left == in.size() && to == out.data())
        refuse_text(Errc::bad_input, fmt::format("it is not {}", escape(encoding())));
      source().consume(in.size() - left);
    }
    const std::string_view text(out.data(), to);
    const std::string_view good = text.substr(0, text.find('\0'));
    lines_.add(good);
    has_nul_ = has_nul_ || good.size() < text.size();
    if (has_nul_ && good.empty())
      refuse_text(Errc::unsupported_format, "it holds a NUL, as binary files and UTF-16 do");
    return good.size();
  }

  [[noreturn]] void refuse_text(Errc code, std::string_view cause) const {
    const auto type = other_type_by_content(start_.substr(0, start_.find('\0')));
    // Text may start as some other format does, but goes on for longer.
    if (type && lines_.ends() <= 1)
      fail(Errc::unsupported_format, "{} is {}", quote(name()), *type);
    fail(code, "{}, line {}: {}; mend it, or name the file's --encoding", quote(name()),
         lines_.ends() + 1, cause);
  }

  std::string start_;
  iconv_t converter_;
  LineCounter lines_;
  bool has_nul_ = false;  ///< right after the text that was produced
};

class ReadAhead final : public Decoder {
 public:
  explicit ReadAhead(std::shared_ptr<ByteStream> stream) : Decoder(std::move(stream), {}) {}

 private:
  std::size_t produce(std::span<char> out) override {
    if (next_.valid()) error_ = next_.get();
    // The text before an error comes first, since it may have a fault of its own.
    const std::size_t count = source().peek(error_ ? 0 : 1).copy(out.data(), out.size());
    source().consume(count);
    if (count == 0 && error_) std::rethrow_exception(error_);
    if (count > 0 && !error_) next_ = std::async(std::launch::async, &ReadAhead::fill, this);
    return count;
  }

  std::exception_ptr fill() {
    try {
      source().peek(1_MiB);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  std::exception_ptr error_;
  std::future<std::exception_ptr> next_;  // waited for before the source goes
};

}  // namespace

std::shared_ptr<ByteStream> read_ahead(std::shared_ptr<ByteStream> stream) {
  return std::make_shared<ReadAhead>(std::move(stream));
}

std::shared_ptr<ByteStream> decompressed(std::shared_ptr<ByteStream> stream) {
  const std::string_view start = stream->peek(4);
  if (start.starts_with("\x1f\x8b")) return std::make_shared<GzipDecoder>(std::move(stream));
  // The second is a skippable frame, with which pzstd starts.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return std::make_shared<ZstdDecoder>(std::move(stream));
  }
  return stream;
}

std::shared_ptr<ByteStream> as_utf8(std::shared_ptr<ByteStream> stream,
                                    const std::string& encoding) {
  using std::operator""sv;
  constexpr std::array kMarks{
      std::pair{"\xef\xbb\xbf"sv, "UTF-8"}, std::pair{"\xff\xfe\0\0"sv, "UTF-32LE"},
      std::pair{"\0\0\xfe\xff"sv, "UTF-32BE"}, std::pair{"\xff\xfe"sv, "UTF-16LE"},
      std::pair{"\xfe\xff"sv, "UTF-16BE"}};
  refuse_columnar_file(stream->peek(8), stream->name());
  for (const auto& [mark, marked] : kMarks) {
    if (!stream->peek(4).starts_with(mark)) continue;
    stream->consume(mark.size());
    return std::make_shared<TextDecoder>(std::move(stream), marked);
  }
  return std::make_shared<TextDecoder>(std::move(stream), encoding.empty() ? "UTF-8" : encoding);
}

}  // namespace pmgpu::detail
