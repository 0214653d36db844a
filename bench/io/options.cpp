#include "bench/io/options.hpp"

#include <map>

#include "tools/command_line/options.hpp"

namespace pmgpu::bench::io {
namespace {

using namespace detail;

constexpr unsigned kMostWorkers = 1024;
constexpr std::uint64_t kLargestRequest = 1_GiB;

void take_way(const std::string& text, Options& options) {
  const std::map<std::string, Way> numbered{{"0", Way::cufile},
                                            {"1", Way::cpu_only},
                                            {"2", Way::cpu_gpu},
                                            {"5", Way::cufile_stream},
                                            {"6", Way::cufile_batch}};
  if (numbered.contains(text)) {
    options.way = numbered.at(text);
    return;
  }
  for (const Path path : kNamedPaths) {
    if (text != to_string(path)) continue;
    options.way = Way::pmgpu;
    options.path = path;
    return;
  }
  fail(
      Errc::invalid_argument,
      "transfer type '{}' is not supported; there are 0, 1, 2, 5, 6, auto, mapped, p2p, page-cache "
      "and staged",
      text);
}

std::uint64_t parse_blocks(const std::string& text) {
  if (text.find(':') != text.npos)
    fail(Errc::invalid_argument, "a range of sizes is not supported");
  const std::uint64_t bytes = parse_size(text);
  if (bytes % kBlockBytes != 0) {
    fail(Errc::invalid_argument, "'{}' is not a multiple of 4K, as direct I/O needs", text);
  }
  return bytes;
}

/// A -d or -w belongs to the -f or -D before it, or if there is none, to all.
void add_job_flags(CLI::App& app, std::vector<Job>& jobs, Job& defaults, Job& latest) {
  const auto add_place = [&](const std::string& flag, bool is_folder, const std::string& help) {
    const auto take = [&, is_folder](const std::string& text) {
      (jobs.empty() ? defaults : jobs.back()) = latest;
      latest = {text, is_folder, defaults.gpu, defaults.workers};
      jobs.push_back(latest);
    };
    return add_parsed(app, flag, help, take)->trigger_on_parse();
  };
  add_place("-f", false, "A file or device, which the workers divide")->type_name("FILE");
  add_place("-D", true, "A folder, with a file for each worker")->type_name("FOLDER");
  add_number(app, "-d", latest.gpu, {0, 1023}, "Which GPU (default: 0)")->trigger_on_parse();
  add_number(app, "-w", latest.workers, {1, kMostWorkers},
             "Workers: threads, or with -x 6 the entries of a batch (default: 1)")
      ->trigger_on_parse();
}

void refuse_extras(const std::vector<std::string>& extras) {
  if (extras.empty()) return;
  fail(Errc::invalid_argument, "{} {} is not supported; see `pmgpu-bench io --help`",
       extras.front().starts_with('-') ? "the flag" : "a job file or other word such as",
       quote(extras.front()));
}

}  // namespace

Options parse_options(const std::vector<std::string>& words) {
  Options options;
  Job defaults;
  Job latest;
  unsigned load = 0;
  CLI::App app("Reads or writes files as NVIDIA's gdsio does, or by pmgpu's paths",
               "pmgpu-bench io");
  app.allow_extras();
  add_job_flags(app, options.jobs, defaults, latest);
  const auto add_blocks = [&](const std::string& flag, std::uint64_t& bytes,
                              const std::string& help) {
    add_parsed(app, flag, help, [&bytes](const std::string& text) {
      bytes = parse_blocks(text);
    })->type_name("SIZE");
  };
  add_blocks("-s", options.size, "How much of each file");
  add_blocks("-o", options.offset, "Where that starts (default: 0)");
  add_blocks("-i", options.request_bytes, "The size of a request (default: 1M)");
  add_number(app, "-I", load, {0, 3}, "0 read (default), 1 write, 2 random read, 3 random write");
  add_parsed(app, "-x",
             "0 cuFile (default), 1 CPU only, 2 through the CPU to the GPU, 5 cuFile on a stream, "
             "6 cuFile in batches; or a path of pmgpu's: auto, mapped, p2p, page-cache, staged",
             [&](const std::string& text) { take_way(text, options); })
      ->type_name("TYPE");
  add_number(app, "-T", options.seconds, {0, 1'000'000}, "Seconds to go on (default: one pass)");
  app.add_flag("-V", options.verify, "Check what is read, and read back what is written");
  app.add_flag("--force", options.force, "Write over a file or device that this did not make");
  app.add_flag("--json", options.json, "Print one JSON object");
  app.footer("Example:\n  pmgpu-bench io -D /mnt/nvme/trial -d 0 -w 8 -s 1G -i 1M -x 0 -I 1 -V");

  options.help = parse_flags(app, words);
  if (!options.help.empty()) return options;
  refuse_extras(app.remaining());
  if (options.jobs.empty())
    fail(Errc::invalid_argument, "name a file with -f, or a folder with -D");
  if (options.size == 0) fail(Errc::invalid_argument, "give a size above 0 with -s, such as -s 1G");
  if (options.request_bytes == 0 || options.request_bytes > kLargestRequest) {
    fail(Errc::invalid_argument, "-i must be from 4K to {}", exact_size(kLargestRequest));
  }
  options.jobs.back() = latest;
  options.direction = load % 2 == 0 ? Mode::read : Mode::write;
  options.random = load >= 2;
  options.request_bytes = std::min(options.request_bytes, options.size);
  return options;
}

}  // namespace pmgpu::bench::io
