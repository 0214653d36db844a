#include "store/logs/frames.hpp"

#include <algorithm>
#include <cstring>

#include "base/random.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kLengthBytes = sizeof(std::uint64_t);

std::uint64_t word_at(std::span<const std::byte> frame, std::uint64_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &frame[offset], sizeof word);
  return word;
}

// A CRC would miss a torn frame whose records end with a CRC of their own.
std::uint64_t check_of(std::uint64_t key, std::span<const std::byte> frame) {
  std::uint64_t sum = 0;
  for (std::uint64_t at = offsetof(FrameHeader, bytes); at < frame.size(); at += sizeof sum)
    sum += random_at(word_at(frame, at) ^ key, at);
  return sum;
}

}  // namespace

std::uint64_t frame_bytes(std::span<const NewRecord> records) {
  std::uint64_t bytes = sizeof(FrameHeader);
  for (const NewRecord& record : records) bytes += kLengthBytes + padded_record(record.size());
  return bytes;
}

std::vector<std::byte> encode_frame(const Slab& slab, SlabEnd end, std::uint64_t generation,
                                    std::span<const NewRecord> records) {
  FrameHeader header{.key = random_at(slab.seed, end.bytes),
                     .bytes = frame_bytes(records),
                     .generation = generation,
                     .first = end.records,
                     .count = static_cast<std::uint32_t>(records.size())};
  std::vector<std::byte> frame(round_up(header.bytes, slab.unit));
  std::byte* next = frame.data() + sizeof header;
  for (const NewRecord& record : records) {
    const std::uint64_t length = record.size();
    std::memcpy(next, &length, kLengthBytes);
    std::ranges::copy(record.body, std::ranges::copy(record.head, next + kLengthBytes).out);
    next += kLengthBytes + padded_record(length);
  }
  std::memcpy(frame.data(), &header, sizeof header);
  header.check = check_of(header.key, std::span(frame).first(header.bytes));
  std::memcpy(frame.data(), &header, sizeof header);
  return frame;
}

bool begins_frame(const Slab& slab, Extent room, const FrameHeader& header) {
  return header.key == random_at(slab.seed, room.offset) && header.bytes > sizeof header &&
         header.bytes <= room.bytes && header.bytes % kRecordAlignment == 0;
}

std::vector<RecordView> decode_frame(const FrameHeader& header, std::span<const std::byte> frame) {
  // The header may have been read before the frame was all there.
  if (std::memcmp(&header, frame.data(), sizeof header) != 0 ||
      check_of(header.key, frame) != header.check) {
    return {};
  }
  std::vector<RecordView> records;
  for (auto rest = frame.subspan(sizeof header); !rest.empty();) {
    const std::uint64_t length = word_at(rest, 0);
    if (length > rest.size() - kLengthBytes) return {};
    records.push_back(rest.subspan(kLengthBytes, length));
    rest = rest.subspan(kLengthBytes + padded_record(length));
  }
  if (records.size() != header.count) return {};
  return records;
}

}  // namespace pmgpu::detail
