#include "support/access/row_rig.hpp"

#include "access/rows/cpu_row_kernels.hpp"

#ifdef PMGPU_HAS_CUDA
#include <pmgpu/rows.cuh>

#include "support/gpu/device_bytes.hpp"
#endif

namespace pmgpu::test {
namespace {

class HostRowKernels final : public CpuRowKernels {
 public:
  void run(const RowWork& work, RowPass pass) override {
    if (++passes_ % 3 != 0) return CpuRowKernels::run(work, pass);
    const std::uint64_t items = work.items(pass);
    parallel_for(items, 512, [&](std::uint64_t begin, std::uint64_t end) {
      for (auto item = begin; item < end; ++item) work.run(pass, items - 1 - item);
    });
  }

 private:
  unsigned passes_ = 0;
};

class HostRowRig final : public RowRig {
 public:
  HostRowRig(const AccessOptions& access, const Array& array, const RowOptions& options)
      : gpu_(pretend_gpu(access)), rows_(gpu_, host_row_kernels(), kByteType, array, options) {}

  [[nodiscard]] std::uint64_t width() const override { return rows_.row_bytes(); }
  [[nodiscard]] const PathChoice& path() const override { return rows_.path(); }
  [[nodiscard]] RowCounters counters() const override { return rows_.counters(); }
  [[nodiscard]] std::uint64_t bytes_read() const override {
    return gpu_->counters().of(Path::automatic).bytes_read;
  }

 private:
  void move(const IndexList& indices, Bytes& buffer, std::uint64_t skew, Mode mode) override {
    const auto rows =
        std::as_writable_bytes(std::span(buffer)).subspan(skew, buffer.size() - skew - 1);
    mode == Mode::read ? rows_.gather(indices, rows) : rows_.scatter(indices, rows);
  }

  SharedGpu gpu_;
  RowAccess rows_;
};

#ifdef PMGPU_HAS_CUDA
class GpuRowRig final : public RowRig {
 public:
  GpuRowRig(const AccessOptions& access, const Array& array, const RowOptions& options)
      : gpu_(0, access), rows_(gpu_, array, options) {}

  [[nodiscard]] std::uint64_t width() const override { return rows_.columns(); }
  [[nodiscard]] const PathChoice& path() const override { return rows_.path(); }
  [[nodiscard]] RowCounters counters() const override { return rows_.counters(); }
  [[nodiscard]] std::uint64_t bytes_read() const override { return gpu_.counters().bytes_read; }

 private:
  void move(const IndexList& indices, Bytes& buffer, std::uint64_t skew, Mode mode) override {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(indices.data);
    const DeviceBytes numbers(Bytes(first, first + indices.bytes().size()));
    const DeviceBytes memory(buffer);
    const auto rows = memory.span().subspan(skew, buffer.size() - skew - 1);
    const auto move_as = [&]<class Index>(Index) {
      const std::span typed(reinterpret_cast<const Index*>(numbers.data()), indices.count);
      mode == Mode::read ? rows_.gather(typed, rows, nullptr) : rows_.scatter(typed, rows, nullptr);
    };
    if (indices.width == 8) {
      indices.is_signed ? move_as(std::int64_t{}) : move_as(std::uint64_t{});
    } else {
      indices.is_signed ? move_as(std::int32_t{}) : move_as(std::uint32_t{});
    }
    buffer = memory.to_host();
  }

  Gpu gpu_;
  Rows<std::uint8_t> rows_;
};
#endif

}  // namespace

std::unique_ptr<RowKernels> host_row_kernels() { return std::make_unique<HostRowKernels>(); }

void put_rows(Namespace& ns, std::string_view name, const Bytes& bytes, std::uint64_t width) {
  Transaction tx = ns.begin();
  tx.create<std::uint8_t>(name, {bytes.size() / width, width}).write<std::uint8_t>(0, bytes);
  tx.commit();
}

std::unique_ptr<RowRig> RowRig::open([[maybe_unused]] bool on_gpu, const AccessOptions& access,
                                     const Array& array, const RowOptions& options) {
#ifdef PMGPU_HAS_CUDA
  if (on_gpu) return std::make_unique<GpuRowRig>(access, array, options);
#endif
  return std::make_unique<HostRowRig>(access, array, options);
}

}  // namespace pmgpu::test
