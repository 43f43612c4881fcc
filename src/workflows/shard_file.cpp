#include "workflows/shard_file.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <regex>

#include "core/launch_json.hpp"
#include "support/digest.hpp"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& stored, const std::optional<Value>& value) {
    if (value) stored = *value;
  }
  static void from_json(const json& stored, std::optional<Value>& value) {
    if (!stored.is_null()) value = stored.get<Value>();
  }
};

// These names are the stored format. Renaming a field needs a new shard version and a migration.
namespace warpfit::source {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Edit, file, begin, end, text)
}  // namespace warpfit::source

namespace warpfit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Estimate, value, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PairedTiming, original_microseconds, challenger_microseconds, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, kind, reason, error, tolerance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, shape, verdict, microseconds, is_screened, handicap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, best, timing, match, setting, block_argument, usage, has_free_grid,
                                   cache, trials, notes, bytes_moved)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchOutcome, tuning, skip_reason, is_left_out, findings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, summary, option, speedup, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gain, change, speedup, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RewriteOutcome, summary, launch, microseconds, match, gains, limit,
                                   share_of_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, place, kernel, label, launches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SiteOutcome, site, lead, speedup, changes, rewrite, offers, library_call,
                                   advice, gap, launches_verified)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Patch, edits, reorders, resizes, gap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramOutcome, launches, sites, patch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardNumber, index, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, number, launches, outcome, problems)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetWords, before_dashes, after_dashes, launch_line, lets,
                                   compile_commands, cmake_targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuneOptions, warm_cache, tolerance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, target, device, no_gpu, kernels, top, tune, no_sampling,
                                   verify_with)

namespace {

using Json = nlohmann::json;

constexpr const char* shard_format = "warpfit-shard";
constexpr int shard_version = 1;

std::map<std::string, std::string> digests_of(const source::Texts& sources) {
  std::map<std::string, std::string> digests;
  for (const auto& [file, text] : sources) digests[fs::proximate(file).string()] = digest(text);
  return digests;
}

// Machines keep their checkouts in different places, so paths are stored from the current directory.
void change_paths(Json& json, const std::function<fs::path(const fs::path&)>& change) {
  if (!json.is_structured()) return;
  if (json.contains("file") && !json["file"].get<std::string>().empty())
    json["file"] = change(json["file"].get<std::string>()).string();
  for (Json& part : json) change_paths(part, change);
}

// Sources need not be UTF-8, which JSON must be. Each byte is stored as the character of that number.
std::string as_characters(std::string_view bytes) {
  return boost::locale::conv::utf_to_utf<char>(
      std::u32string(reinterpret_cast<const unsigned char*>(bytes.begin()),
                     reinterpret_cast<const unsigned char*>(bytes.end())));
}

std::string as_bytes(const std::string& characters) {
  const std::u32string numbers = boost::locale::conv::utf_to_utf<char32_t>(characters);
  return {numbers.begin(), numbers.end()};
}

// The newest first.
std::vector<fs::path> shard_files(const std::vector<std::string>& directories) {
  const std::regex name(R"(shard-\d+-of-\d+\.json)");
  std::vector<fs::path> files;
  for (const std::string& directory : directories) {
    if (!fs::is_directory(directory))
      throw InputError("{} is not a directory. Name the one that `tune --shard` wrote to", directory);
    for (const fs::path& file : fs::recursive_directory_iterator(directory)) {
      if (std::regex_match(file.filename().string(), name)) files.push_back(file);
    }
  }
  if (files.empty())
    throw InputError("{} holds no shard. `tune --shard I/N -o DIR` writes them", directories[0]);
  std::ranges::sort(files, std::greater(),
                    [](const fs::path& file) { return std::pair(fs::last_write_time(file), file); });
  return files;
}

Json read_shard(const fs::path& file) {
  Json json = Json::parse(read_file(file));
  if (json.at("format") != shard_format) throw InputError("{} is not a shard of warpfit's", file.string());
  if (json.at("version") != shard_version)
    throw InputError("{} has version {}, which this warpfit cannot read. Update warpfit", file.string(),
                     json.at("version").dump());
  change_paths(json.at("shard"),
               [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); });
  return json;
}

}  // namespace

void save_shard(const Options& options, const source::Texts& sources, const Shard& shard) {
  Shard bare = shard;
  for (Launch& launch : bare.launches) launch.snapshots.clear();
  for (LaunchOutcome& own : bare.outcome.launches) {
    if (own.tuning) own.tuning->best.snapshots.clear();
  }
  for (SiteOutcome& site : bare.outcome.sites) {
    if (site.rewrite) site.rewrite->launch.snapshots.clear();
  }
  for (source::Edit& edit : bare.outcome.patch.edits) edit.text = as_characters(edit.text);
  Json json{{"format", shard_format},
            {"version", shard_version},
            {"options", options},
            {"sources", digests_of(sources)},
            {"shard", bare}};
  json["options"]["suppressions"] = options.cpu.suppressions;
  change_paths(json["shard"], [](const fs::path& path) { return fs::proximate(path); });
  write_file(
      fs::path(options.output) / fmt::format("shard-{}-of-{}.json", shard.number.index, shard.number.count),
      to_line(json) + "\n");
}

SavedShards load_shards(const Options& options) {
  SavedShards saved{options};
  const std::vector<fs::path> files = shard_files(options.shard_directories);
  std::map<int, fs::path> taken;
  Json run;
  for (const fs::path& file : files) {
    try {
      const Json json = read_shard(file);
      Shard shard = json.at("shard");
      const Json own = Json::array({json.at("options"), json.at("sources"), shard.number.count});
      if (run.is_null()) run = own;
      if (own != run)
        throw InputError(
            "{} and {} are of different runs: their sources, options or numbers of shards differ. Remove the "
            "one that is stale",
            taken.begin()->second.string(), file.string());
      if (const auto [first, is_new] = taken.emplace(shard.number.index, file); !is_new) {
        fmt::print(stderr, "warpfit: shard {} is repeated; {} is taken, and not the older {}\n",
                   shard.number.index, first->second.string(), file.string());
        continue;
      }
      from_json(json.at("options"), saved.options);
      saved.options.cpu.suppressions = json.at("options").at("suppressions");
      saved.digests = json.at("sources");
      for (source::Edit& edit : shard.outcome.patch.edits) edit.text = as_bytes(edit.text);
      saved.shards.push_back(std::move(shard));
    } catch (const Json::exception&) {
      throw InputError("{} is damaged. Run its shard again, or remove it", file.string());
    }
  }
  std::ranges::sort(saved.shards, {}, [](const Shard& shard) { return shard.number.index; });
  for (int index = 1, count = saved.shards[0].number.count; index <= count; ++index) {
    if (!taken.contains(index))
      saved.problems.push_back(fmt::format(
          "shard {0} of {1} is missing; run it alone with --shard {0}/{1}, and merge again", index, count));
  }
  return saved;
}

void SavedShards::require_sources(const source::Texts& sources) const {
  const std::map<std::string, std::string> now = digests_of(sources);
  for (const auto& [file, before] : digests) {
    if (!now.contains(file) || now.at(file) != before)
      throw InputError("{} has changed since the shards were tuned. Restore it, or tune again", file);
  }
}

}  // namespace warpfit
