#include "formats/decoders.hpp"

#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

class Decoder : public ByteStream {
 public:
  Decoder(std::shared_ptr<ByteStream> source, std::string_view encoding)
      : ByteStream(source->name()), source_(std::move(source)), encoding_(encoding) {}

 protected:
  [[nodiscard]] ByteStream& source() const { return *source_; }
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

class Transcoder final : public Decoder {
 public:
  Transcoder(std::shared_ptr<ByteStream> stream, const std::string& encoding)
      : Decoder(std::move(stream), encoding), converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) refuse("this system has no converter");
  }
  ~Transcoder() override { iconv_close(converter_); }

 private:
  std::size_t produce(std::span<char> out) override {
    char* to = out.data();
    std::size_t out_left = out.size();
    // A byte-order mark gives nothing, which is not yet the end.
    for (std::string_view in = source().peek(8); !in.empty(); in = source().peek(8)) {
      char* from = const_cast<char*>(in.data());
      std::size_t in_left = in.size();
      iconv(converter_, &from, &in_left, &to, &out_left);
      if (in_left == in.size()) refuse("it holds an invalid or incomplete character");
      source().consume(in.size() - in_left);
      if (out_left < out.size()) break;
    }
    return out.size() - out_left;
  }

  iconv_t converter_;
};

}  // namespace

std::shared_ptr<ByteStream> decompressed(std::shared_ptr<ByteStream> stream) {
  const std::string_view start = stream->peek(4);
  if (start.starts_with("\x1f\x8b")) return std::make_shared<GzipDecoder>(std::move(stream));
  // The second is a skippable frame, with which pzstd starts.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return std::make_shared<ZstdDecoder>(std::move(stream));
  }
  return stream;
}

std::shared_ptr<ByteStream> transcoded(std::shared_ptr<ByteStream> stream,
                                       const std::string& encoding) {
  return std::make_shared<Transcoder>(std::move(stream), encoding);
}

std::shared_ptr<ByteStream> as_utf8(std::shared_ptr<ByteStream> stream) {
  using std::operator""sv;
  const std::string_view start = stream->peek(4);
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) {
    return transcoded(std::move(stream), "UTF-32");
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    return transcoded(std::move(stream), "UTF-16");
  }
  if (start.starts_with("\xef\xbb\xbf")) stream->consume(3);
  return stream;
}

}  // namespace pmgpu::detail
