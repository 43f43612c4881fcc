#pragma once

#include "patch/job.hpp"
#include "patch/outcome.hpp"

// Several processes tune one program, each its share of the kernels, and a last one joins what they found.
namespace warpfit {

struct ShardNumber {
  int index = 0;  // from 1; 0 where the work is not shared
  int count = 0;
};

// Throws InputError unless the text is "I/N".
ShardNumber parse_shard_number(const std::string& text);

// By name, so that all shards agree whatever they measure. `why_left_out` is by site.
void leave_out_other_shards(const ShardNumber& shard, const std::vector<Site>& sites,
                            std::vector<std::string>& why_left_out);

// What one shard found. It holds no snapshots.
struct Shard {
  ShardNumber number;
  std::vector<Launch> launches;  // that the outcome speaks of
  ProgramOutcome outcome;
  std::vector<std::string> problems;
};

// Verifies and times the shards' patches together. One that does not go with a better one is dropped, and
// `problems` says so.
ProgramOutcome merge_shards(const TuningJob& job, const std::vector<Shard>& shards,
                            std::vector<std::string>& problems);

}  // namespace warpfit
