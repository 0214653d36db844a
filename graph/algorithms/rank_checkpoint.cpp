#include "graph/algorithms/rank_checkpoint.hpp"

#include <algorithm>
#include <limits>

#include <pmgpu/pagerank.hpp>

#include "access/processor/arena.hpp"
#include "access/transfer/read_queue.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/build/list_writer.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint32_t kRankLayoutVersion = 1;
constexpr std::string_view kScores = "scores";
constexpr std::string_view kProgress = "progress";

}  // namespace

RankCheckpoint::RankCheckpoint(const AlgorithmState& state, double damping, Namespace& ns,
                               std::string_view name)
    : state_(state),
      ns_(ns),
      name_(name),
      identity_{{"graph", fmt::format("{} {} {}", state.graph.vertices(), state.connected,
                                      number_attribute(state.graph.group(), attribute::kDigest))},
                {"damping", fmt::format("{}", damping)}} {
  const Transaction trial = ns.begin();  // a reader, or a bad name, fails before the long work
  const std::vector<ObjectInfo> objects = ns.list();
  const auto found = std::ranges::find(objects, name_, &ObjectInfo::name);
  if (found == objects.end()) {
    trial.require_unused(name);
    return;
  }

  const auto refuse = [&](Errc code, const std::string& why) {
    fail(code, "{} {}; remove it, or name another checkpoint", quote(name), why);
  };
  if (found->kind != PageRank::kCheckpointKind) {
    refuse(Errc::wrong_type, "is no PageRank checkpoint, but of kind " + quote(found->kind));
  }
  const Group group = ns.group(name);
  if (group.layout_version() != kRankLayoutVersion) {
    refuse(Errc::unsupported_format, "was saved by a later pmgpu");
  }
  Attributes stored = group.attributes();
  if (stored["graph"] != identity_["graph"]) {
    refuse(Errc::invalid_argument, "is the checkpoint of another graph");
  }
  if (stored["damping"] != identity_["damping"]) {
    refuse(Errc::invalid_argument, "was saved with damping " + escape(stored["damping"]));
  }
}

std::optional<RankProgress> RankCheckpoint::restore() const try {
  if (!ns_.contains(name_)) return std::nullopt;
  const Group group = ns_.group(name_);
  const Array scores = group.array(kScores);
  const auto words = group.array(kProgress).to_vector<std::uint64_t>();
  if (scores.size() != state_.connected || words.size() != 3 ||
      words[0] > std::numeric_limits<std::uint32_t>::max()) {
    fail(Errc::damaged, "checkpoint {} is malformed", quote(name_));
  }
  place_all(*state_.processor, state_.engine_as<RankEngine>().scores(), scores);
  return RankProgress{static_cast<std::uint32_t>(words[0]), words[1], words[2]};
} catch (const Error& error) {
  if (error.code() != Errc::damaged) throw;
  fail(Errc::damaged, "{}; remove {}, and PageRank starts over", error.what(), quote(name_));
}

void RankCheckpoint::save(const RankProgress& progress) {
  constexpr std::uint64_t kStep = 16_MiB / sizeof(Mass);
  const Stopwatch saving;
  Transaction transaction = ns_.begin();
  if (ns_.contains(name_)) transaction.remove(name_);
  Attributes attributes = identity_;
  attributes["iterations"] = std::to_string(progress.iterations);
  NewGroup group =
      transaction.create_group(name_, PageRank::kCheckpointKind, kRankLayoutVersion, attributes);
  const std::array<std::uint64_t, 3> words{progress.iterations, progress.isolated_score,
                                           progress.change};
  store_member<std::uint64_t>(group, kProgress, words);
  const NewArray scores = group.create<Mass>(kScores, {state_.connected});
  for (std::uint64_t at = 0; at < state_.connected; at += kStep) {
    scores.write<Mass>(at,
                       fetch_all(*state_.processor, state_.engine_as<RankEngine>().scores() + at,
                                 std::min(kStep, state_.connected - at)));
  }
  transaction.commit();
  save_seconds_ = saving.seconds();
  since_save_ = {};
}

}  // namespace pmgpu::detail
