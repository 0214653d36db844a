#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace pmgpu::detail {

/// What Python's repr() writes of dicts, lists, tuples, strings, integers and booleans. A tuple
/// becomes an array. Anything else gives a value that is_discarded().
nlohmann::json parse_python_literal(std::string_view text, bool is_latin1);

std::string python_string(std::string_view text);

}  // namespace pmgpu::detail
