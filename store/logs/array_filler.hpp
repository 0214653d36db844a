#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "store/commit/draft_array.hpp"
#include "store/logs/log_version.hpp"

namespace pmgpu::detail {

inline std::shared_ptr<DraftArray> draft_member(const LogVersion& log, const std::string& member,
                                                Dtype dtype, const Shape& shape,
                                                Attributes attributes = {}) {
  return std::make_shared<DraftArray>(log.store, member_label(log.name, member),
                                      ArrayRecord{.dtype = dtype,
                                                  .shape = shape,
                                                  .attributes = std::move(attributes),
                                                  .has_parity = log.store->gives_parity(),
                                                  .bytes = array_bytes(dtype, shape).value_or(0)},
                                      DraftArray::IfSmall::takes_blocks, log.object.devices.named);
}

/// Fills a new member from its start, in few writes.
class ArrayFiller {
 public:
  static constexpr std::uint64_t kPieceBytes = 4_MiB;

  ArrayFiller(const LogVersion& log, const std::string& member, Dtype dtype, const Shape& shape,
              Attributes attributes = {})
      : draft_(draft_member(log, member, dtype, shape, std::move(attributes))) {}

  [[nodiscard]] std::uint64_t size() const { return written_ + waiting_.size(); }
  void add(std::span<const std::byte> bytes) {
    if (bytes.size() < kPieceBytes / 8) {
      if (waiting_.size() + bytes.size() > kPieceBytes) flush();
      waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
      return;
    }
    flush();
    write(bytes);
  }
  ArrayRecord seal() {
    flush();
    return draft_->seal();
  }

 private:
  void write(std::span<const std::byte> bytes) {
    draft_->write(written_, bytes);
    written_ += bytes.size();
  }
  void flush() {
    if (!waiting_.empty()) write(waiting_);
    waiting_.clear();
  }

  std::shared_ptr<DraftArray> draft_;
  std::uint64_t written_ = 0;
  std::vector<std::byte> waiting_;
};

}  // namespace pmgpu::detail
