#pragma once

#include "patch/shard.hpp"
#include "workflows/options.hpp"

namespace warpfit {

// Into the directory that `options` name. The file also holds what `merge` needs to build and run the
// program.
void save_shard(const Options& options, const source::Texts& sources, const Shard& shard);

// One of each number, from the directories of one run.
struct SavedShards {
  // Throws InputError where the shards were tuned on other sources.
  void require_sources(const source::Texts& sources) const;

  Options options;  // those of `merge`, with the target and the rest as the shards had them
  std::vector<Shard> shards{};
  std::vector<std::string> problems{};  // name those that are lost
  std::map<std::string, std::string> digests{};
};

SavedShards load_shards(const Options& options);

}  // namespace warpfit
