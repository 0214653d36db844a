#include "graph/build/light_lists.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

std::vector<double> LightListWriter::sample(std::uint64_t count,
                                            const std::function<double(std::uint64_t)>& weight_at) {
  std::vector<double> weights(count > 0 ? kSampleSize : 0);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = weight_at(random_at(0, i) % count);
  return weights;
}

double LightListWriter::limit_for(std::vector<double> sample) {
  const auto limit = sample.begin() + (std::ssize(sample) / 16);
  std::ranges::nth_element(sample, limit);
  return *limit;
}

void LightListWriter::append(std::span<const Arc> arcs, std::span<const double> weights) {
  constexpr std::uint64_t kArcsPerShare = 1U << 16U;
  arcs = {arcs.begin(), std::ranges::lower_bound(arcs, make_arc(hubs_, 0))};
  hub_arcs_ += arcs.size();

  std::vector<std::vector<std::uint64_t>> chosen(ceil_div(arcs.size(), kArcsPerShare));
  parallel_for(arcs.size(), kArcsPerShare, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<std::uint64_t> own;
    for (std::uint64_t i = begin; i < end; ++i) {
      if (weights[i] < limit_) own.push_back(i);
    }
    chosen[begin / kArcsPerShare] = std::move(own);
  });
  std::vector<std::uint64_t> starts(chosen.size() + 1);
  for (std::size_t i = 0; i < chosen.size(); ++i) starts[i + 1] = starts[i] + chosen[i].size();
  std::vector<Arc> light_arcs(starts.back());
  std::vector<double> light_weights(starts.back());
  parallel_for(chosen.size(), 1, [&](std::uint64_t share, std::uint64_t) {
    std::uint64_t at = starts[share];
    for (const std::uint64_t i : chosen[share]) {
      light_arcs[at] = arcs[i];
      light_weights[at++] = weights[i];
    }
  });
  lists_.append(light_arcs, light_weights);
}

}  // namespace pmgpu::detail
