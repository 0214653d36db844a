#pragma once

// The data of the bandwidth rows: word i is random_at(seed, i).

#include <cstdint>
#include <string>

#include <pmgpu/array.hpp>

#include "bench/suite.hpp"

namespace pmgpu::bench {

using Word = std::uint64_t;

std::uint64_t bytes_for(const Settings& settings);
Result bandwidth(std::uint64_t bytes, Medians seconds, std::string baseline);
/// `per_second` turns the medians into the unit.
Result duration(Medians seconds, double per_second, std::string unit, std::string baseline);

Word sum_on_host(std::uint64_t words, std::uint64_t seed);
bool holds_words(const Array& array, const std::function<Word(std::uint64_t index)>& expected);
bool holds_random_words(const Array& array, std::uint64_t seed);

}  // namespace pmgpu::bench
