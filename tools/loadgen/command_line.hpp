#pragma once

#include <variant>

#include "loadgen/options.hpp"

namespace loadgen {

/// The options, or else the exit code after printing help (0) or a usage error (2).
std::variant<Options, int> parse_command_line(int argc, const char* const* argv);

}  // namespace loadgen
