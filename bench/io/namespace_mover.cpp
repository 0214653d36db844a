#include <array>
#include <deque>

#include <pmgpu/namespace.hpp>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "access/transfer/transfer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "bench/io/files.hpp"
#include "bench/io/mover.hpp"
#include "store/handles.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

constexpr std::string_view kArrayName = "pmgpu-bench-io";
constexpr ElementType kBytes = ElementType::of<std::byte>();

Attributes maker_attributes() { return {{"made_by", "pmgpu-bench io"}}; }

Namespace open_for_writing(const std::filesystem::path& path, bool force) {
  try {
    return Namespace::open_or_create(path);
  } catch (const Error& error) {
    if (error.code() != Errc::not_a_namespace) throw;
    if (force || holds_pattern(path)) return Namespace::create(path, {.force = true});
    fail(Errc::already_exists, "{}; --force formats it", error.what());
  }
}

Array open_for_reading(const std::filesystem::path& path, Extent extent) try {
  Array array = Namespace::open(path).array(kArrayName);
  if (array.bytes() >= extent.end()) return array;
  fail(Errc::invalid_argument, "the array in {} has {}, and -o and -s reach to {}",
       quote(path.string()), format_size(array.bytes()), format_size(extent.end()));
} catch (const Error& error) {
  if (error.code() != Errc::not_found && error.code() != Errc::not_a_namespace) throw;
  fail(error.code(), "{}; write it first, with -I 1 and a path of pmgpu's", error.what());
}

/// The array in one namespace. A path that maps does so once, as a program would.
class OpenArray {
 public:
  OpenArray(const Workload& workload, const Worker& first)
      : path_(workload.plan.options.path), processor_(first.processor) {
    const std::filesystem::path& file = workload.plan.files[first.share.file];
    if (workload.direction == Mode::read) {
      begin_reading(open_for_reading(file, workload.plan.extent()), workload.plan.extent());
    } else {
      begin_writing(file, workload.plan);
    }
  }

  PathChoice move(const Worker& worker, Extent extent) const {
    const std::span buffer(worker.buffer.get(), extent.bytes);
    if (read_map_ || write_map_) {
      const std::uint64_t at = extent.offset - mapped_from_;
      worker.copier->copy_with_map(read_map_
                                       ? Copy{read_map_->data() + at, buffer.data(), extent.bytes}
                                       : Copy{buffer.data(), write_map_->data() + at, extent.bytes},
                                   at);
      return {.path = path_};
    }
    Transfer transfer =
        stored_ ? start_reading(processor_, kBytes, *stored_,
                                std::array{Range{extent.offset, extent.bytes}}, buffer, nullptr)
                : start_writing(processor_, kBytes, *draft_, extent.offset, buffer, nullptr);
    transfer.wait();
    return transfer.path();
  }

  void finish() {
    if (write_map_) write_map_->close();
    if (transaction_) transaction_->commit();
  }

 private:
  [[nodiscard]] bool maps() const { return path_ == Path::mapped || path_ == Path::page_cache; }

  void begin_reading(const Array& array, Extent extent) {
    stored_ = std::make_unique<Array>(array);
    if (!maps()) return;
    const auto stored = current_version(array);
    mapped_from_ = extent.offset;
    choose_path(*processor_, {stored->name(), stored->medium(), Mode::read, Use::map},
                [&](Path path) {
                  read_map_ = std::make_unique<ReadMap>(*processor_, stored, extent, path);
                });
  }

  void begin_writing(const std::filesystem::path& file, const Plan& plan) {
    Namespace ns = open_for_writing(file, plan.options.force);
    transaction_ = std::make_unique<Transaction>(ns.begin());
    if (ns.contains(kArrayName)) {
      if (!plan.options.force && ns.array(kArrayName).attributes() != maker_attributes()) {
        fail(Errc::already_exists, "pmgpu-bench io did not make {} in {}; --force replaces it",
             quote(kArrayName), quote(file.string()));
      }
      transaction_->remove(kArrayName);
    }
    draft_ = std::make_unique<NewArray>(
        transaction_->create(kArrayName, Dtype::uint8, {plan.extent().end()}, maker_attributes()));
    if (!maps()) return;
    const auto& draft = Handles::state(*draft_);
    choose_path(
        *processor_, {draft->name(), draft->medium(), Mode::write, Use::map},
        [&](Path path) { write_map_ = std::make_unique<WriteMap>(processor_, draft, path); });
  }

  Path path_;
  std::shared_ptr<Processor> processor_;
  std::unique_ptr<Array> stored_;
  std::unique_ptr<ReadMap> read_map_;
  std::uint64_t mapped_from_ = 0;
  std::unique_ptr<Transaction> transaction_;
  std::unique_ptr<NewArray> draft_;
  std::unique_ptr<WriteMap> write_map_;
};

class NamespaceMover final : public Mover {
 public:
  explicit NamespaceMover(const Workload& workload) : workload_(workload) {
    for (const Worker& worker : workload.workers) {
      if (worker.share.file == arrays_.size()) arrays_.emplace_back(workload, worker);
    }
    for (const Request& request : workload.first_requests()) taken_ = make(request);
  }

  void move(std::span<const Request> requests) override { make(requests.front()); }

  void finish() override {
    for (OpenArray& array : arrays_) array.finish();
  }

  [[nodiscard]] std::string kind() const override {
    std::string kind = "PMGPU_";
    for (const char letter : to_string(taken_.path)) {
      kind += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    }
    return kind;
  }

  [[nodiscard]] std::string remark() const override {
    const Processor& processor = *workload_.workers.front().processor;
    std::string text =
        fmt::format("on {} by path {}", processor.is_gpu() ? processor.name() : "the CPU",
                    to_string(taken_.path));
    if (!taken_.means.empty()) text += " (" + taken_.means + ')';
    for (const auto& [path, reason] : taken_.passed_over) {
      text += fmt::format("; not {}: {}", to_string(path), reason);
    }
    return text;
  }

 private:
  PathChoice make(const Request& request) {
    const Worker& worker = workload_.workers[request.worker];
    return arrays_[worker.share.file].move(worker, request.extent);
  }

  Workload workload_;
  std::deque<OpenArray> arrays_;
  PathChoice taken_;
};

}  // namespace

std::unique_ptr<Mover> make_namespace_mover(const Workload& workload) {
  return std::make_unique<NamespaceMover>(workload);
}

}  // namespace pmgpu::bench::io
