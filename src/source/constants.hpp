#pragma once

#include "source/launch_source.hpp"
#include "source/rewrite.hpp"

// Constants that more than a launch's shape depends on, so that each value takes a build.
namespace warpfit::source {

// The macros and variables of this name that have one value. Empty where the sources define none.
std::vector<const Declaration*> constants_named(const Codebase& codebase, std::string_view name);

// The expression that gives a constant its value.
const Node& value_of(const Declaration& constant);

// The named numbers in these formulas.
std::vector<const Declaration*> constants_in(const std::vector<Formula>& formulas);

// Whether the constant reaches only device code, launches and allocations, so that the host computes the same
// with any value, and only kernels for which `has_run` holds.
bool stays_off_the_host(const Codebase& codebase, const Declaration& constant,
                        const std::function<bool(const Node& launch)>& has_run);

// Makes a rewrite reach only the kernel and its launches, which then get a constant of their own.
void confine_to_kernel(const Codebase& codebase, const std::string& kernel, Rewrite& rewrite);

}  // namespace warpfit::source
