#pragma once

#include <sys/types.h>

#include <chrono>

// Processes that a child of ours started and left behind.
namespace warpfit {

// From now on they become our children, so that they can be found.
void adopt_orphans();

// Tells our own children from the adopted ones.
void note_own_child(pid_t child, bool is_running);

// Gives them time to end by themselves, kills the rest, and says how many those were.
int end_orphans(std::chrono::milliseconds patience = {});

}  // namespace warpfit
