#include "bench/baselines/drive_baselines.hpp"

#include <liburing.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.hpp"
#include "base/os/mapping.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "bench/harness/random_words.hpp"
#include "nvme/uring.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

struct Setting {
  unsigned depth;
  std::uint64_t size;
};

/// A failure waits for the requests in flight, which use `memory`.
void keep_ring_full(const File& file, Mode direction, std::uint64_t requests,
                    const std::function<std::uint64_t(std::uint64_t)>& offset_of, Setting setting,
                    std::byte* memory) {
  io_uring ring{};
  if (const int status = io_uring_queue_init(setting.depth, &ring, 0); status < 0) {
    fail_system(-status, "set up io_uring for", file.name());
  }
  int error = 0;
  unsigned in_flight = 0;
  std::uint64_t queued = 0;
  const auto queue = [&](std::uint64_t slot) {
    if (queued == requests || error != 0) return;
    io_uring_sqe* const entry = io_uring_get_sqe(&ring);
    io_uring_prep_rw(direction == Mode::read ? IORING_OP_READ : IORING_OP_WRITE, entry,
                     file.descriptor(), memory + (slot * setting.size),
                     static_cast<unsigned>(setting.size), offset_of(queued++));
    entry->user_data = slot;
    ++in_flight;
  };
  for (unsigned slot = 0; slot < setting.depth; ++slot) queue(slot);
  while (in_flight > 0) {
    io_uring_submit_and_wait(&ring, 1);
    for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(&ring, &done) == 0; --in_flight) {
      const std::uint64_t slot = done->user_data;
      if (done->res != static_cast<int>(setting.size)) error = done->res < 0 ? -done->res : EIO;
      io_uring_cqe_seen(&ring, done);
      queue(slot);
    }
  }
  io_uring_queue_exit(&ring);
  if (error != 0) fail_system(error, "time", file.name());
}

}  // namespace

void spread_over_threads(unsigned threads, std::uint64_t size, std::uint64_t bytes,
                         const std::function<void(unsigned, std::uint64_t)>& request) {
  std::atomic<std::uint64_t> next{0};
  std::vector<std::future<void>> running;
  running.reserve(threads);
  for (unsigned thread = 0; thread < threads; ++thread) {
    running.push_back(std::async(std::launch::async, [&, thread] {
      for (auto at = next.fetch_add(size); at < bytes; at = next.fetch_add(size))
        request(thread, at);
    }));
  }
  for (std::future<void>& each : running) each.get();
}

std::vector<Candidate> direct_io_candidates(const File& file, std::uint64_t offset,
                                            Mode direction) {
  const auto memory = Mapping::anonymous(128_MiB);
  fill_random_on_host(words_at(memory->bytes().data(), memory->bytes().size()), 1);

  std::vector<Candidate> all;
  const auto add = [&](std::string_view kind, Setting setting,
                       std::function<void(std::uint64_t)> move) {
    all.push_back({fmt::format("{} {}, {} each", kind, setting.depth, format_size(setting.size)),
                   [&file, direction, move = std::move(move)](std::uint64_t bytes) {
                     move(bytes);
                     if (direction == Mode::write) file.sync();
                   }});
  };
  for (const Setting each :
       {Setting{1, 16_MiB}, {4, 1_MiB}, {4, 16_MiB}, {16, 1_MiB}, {16, 4_MiB}, {32, 256_KiB}}) {
    add("threads:", each, [=, &file](std::uint64_t bytes) {
      spread_over_threads(each.depth, each.size, bytes, [&](unsigned thread, std::uint64_t at) {
        const auto buffer = memory->bytes().subspan(thread * each.size, each.size);
        direction == Mode::read ? file.read(offset + at, buffer) : file.write(offset + at, buffer);
      });
    });
  }
  if (!uring_refusal().empty()) return all;
  for (const Setting each : {Setting{8, 1_MiB}, {32, 4_MiB}, {64, 1_MiB}, {128, 128_KiB}}) {
    add("io_uring: depth", each, [=, &file](std::uint64_t bytes) {
      const auto offset_of = [&](std::uint64_t request) { return offset + (request * each.size); };
      keep_ring_full(file, direction, ceil_div(bytes, each.size), offset_of, each,
                     memory->bytes().data());
    });
  }
  return all;
}

std::vector<Candidate> random_read_candidates(const File& file, Extent extent) {
  if (const std::string refusal = uring_refusal(); !refusal.empty()) {
    fail(Errc::path_unavailable, "its baseline needs io_uring: {}", refusal);
  }
  const auto seed = std::make_shared<std::atomic<std::uint64_t>>(0);
  std::vector<Candidate> all;
  for (const unsigned rings : {1U, 2U, 4U, 8U, 16U}) {
    for (const unsigned depth : {8U, 32U, 128U, 512U}) {
      const auto memory = Mapping::anonymous(kBlockBytes * rings * depth);
      const auto run = [=, &file](std::uint64_t bytes) {
        spread_over_threads(rings, 1, rings, [&](unsigned, std::uint64_t ring) {
          const auto offset_of = [&, own = ++*seed](std::uint64_t request) {
            return extent.offset + round_down(random_at(own, request) % extent.bytes, kBlockBytes);
          };
          keep_ring_full(file, Mode::read, bytes / kBlockBytes / rings, offset_of,
                         {depth, kBlockBytes}, &memory->bytes()[ring * depth * kBlockBytes]);
        });
      };
      all.push_back({fmt::format("io_uring: {} of depth {}", rings, depth), run});
    }
  }
  return all;
}

Candidate fastest_of(std::vector<Candidate> candidates, std::uint64_t bytes) {
  const auto keep_best = [&](std::size_t count, std::uint64_t trial_bytes) {
    std::vector<std::pair<double, Candidate>> timed;
    for (Candidate& candidate : candidates) {
      const Stopwatch watch;
      candidate.run(trial_bytes);
      timed.emplace_back(watch.seconds(), std::move(candidate));
    }
    std::sort(timed.begin(), timed.end(),
              [](const auto& left, const auto& right) { return left.first < right.first; });
    candidates.resize(std::min(count, timed.size()));
    for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i] = std::move(timed[i].second);
  };
  keep_best(3, bytes / 8);
  keep_best(1, bytes / 4);
  return candidates.front();
}

}  // namespace pmgpu::bench
