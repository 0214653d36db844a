#include "store/devices/shifted_medium.hpp"

#include "store/format/device_table.hpp"

namespace pmgpu::detail {
namespace {

class ShiftedMedium final : public Medium {
 public:
  ShiftedMedium(Medium& own, unsigned device) : own_(own), start_(start_of_device(device)) {}

  [[nodiscard]] const std::string& name() const override { return own_.name(); }
  [[nodiscard]] MediumKind kind() const override { return own_.kind(); }
  Durability durability() override { return own_.durability(); }
  Speed speed() override { return own_.speed(); }
  [[nodiscard]] const RangeLocks& locks() const override { return own_.locks(); }
  [[nodiscard]] std::unique_ptr<RangeLocks> open_more_locks() const override {
    return own_.open_more_locks();
  }
  [[nodiscard]] std::uint64_t size() const override { return own_.size(); }
  [[nodiscard]] std::uint64_t size_unit() const override { return own_.size_unit(); }
  void resize(std::uint64_t size) override { own_.resize(size); }
  bool stores_need_flush() override { return own_.stores_need_flush(); }
  void sync() override { own_.sync(); }
  Disk* disk() override { return own_.disk(); }

  void reserve(Extent extent) override { own_.reserve(inside(extent)); }
  void read(std::uint64_t offset, std::span<std::byte> out) override {
    own_.read(offset - start_, out);
  }
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    own_.write(offset - start_, bytes);
  }
  void flush(Extent extent) override { own_.flush(inside(extent)); }
  void flush_mapped(const Mapping& mapping, std::uint64_t offset,
                    std::span<const Extent> parts) override {
    own_.flush_mapped(mapping, offset - start_, parts);
  }
  bool drop_cache(Extent extent) override { return own_.drop_cache(inside(extent)); }
  IoTally read_bulk(std::span<const IoPiece> pieces) override {
    return own_.read_bulk(inside(pieces));
  }
  IoTally write_bulk(std::span<const IoPiece> pieces) override {
    return own_.write_bulk(inside(pieces));
  }
  void read_uncached(std::uint64_t offset, std::span<std::byte> out) override {
    own_.read_uncached(offset - start_, out);
  }
  void expect_read(Extent extent) override { own_.expect_read(inside(extent)); }
  std::shared_ptr<Mapping> map(Extent extent, Mode mode) override {
    return own_.map(inside(extent), mode);
  }
  std::shared_ptr<Mapping> view(Extent extent) override { return own_.view(inside(extent)); }
  std::shared_ptr<Mapping> map_around(Extent extent, const std::vector<Extent>& parts,
                                      OnStore on_store, const FillPart& fill) override {
    std::vector<Extent> own_parts = parts;
    for (Extent& part : own_parts) part = inside(part);
    return own_.map_around(inside(extent), own_parts, on_store, [&](Extent part, auto memory) {
      fill({part.offset + start_, part.bytes}, memory);
    });
  }
  void cut_off(const Mapping& mapping, Extent extent, OnStore on_store) override {
    own_.cut_off(mapping, inside(extent), on_store);
  }
  bool make_private(const Mapping& mapping, Extent extent) override {
    return own_.make_private(mapping, inside(extent));
  }

  BadBlocks bad_blocks() override {
    BadBlocks bad = own_.bad_blocks();
    for (Extent& run : bad.runs) run.offset += start_;
    return bad;
  }

 private:
  [[nodiscard]] Extent inside(Extent extent) const {
    return {extent.offset - start_, extent.bytes};
  }
  [[nodiscard]] std::vector<IoPiece> inside(std::span<const IoPiece> pieces) const {
    std::vector<IoPiece> own(pieces.begin(), pieces.end());
    for (IoPiece& piece : own) piece.offset -= start_;
    return own;
  }

  Medium& own_;
  const std::uint64_t start_;
};

}  // namespace

std::unique_ptr<Medium> shifted_to_device(Medium& own, unsigned device) {
  return std::make_unique<ShiftedMedium>(own, device);
}

}  // namespace pmgpu::detail
