#include "trace/capture.hpp"

#include <algorithm>
#include <map>

#include "core/launch_json.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

using nlohmann::json;

constexpr const char* manifest_name = "capture.json";
constexpr const char* capture_format = "warpfit-capture";

// Empty where the snapshot is whole.
std::string damage_in(const fs::path& directory, const Snapshot& snapshot) {
  if (!fs::is_regular_file(blob_path(directory, snapshot.cubin))) return "a kernel's code is missing";
  if (!snapshot.ptx.empty() && !fs::is_regular_file(blob_path(directory, snapshot.ptx)))
    return "a kernel's PTX is missing";
  for (const Texture& texture : snapshot.context.textures) {
    if (texture.argument >= snapshot.arguments.size() || snapshot.arguments[texture.argument].size() != 8)
      return "a texture belongs to no argument";
  }
  for (const Buffer& buffer : snapshot.buffers) {
    if (buffer.before.size() != divide_up(buffer.bytes, chunk_bytes)) return "a buffer's size is wrong";
    for (std::size_t chunk = 0; chunk < buffer.before.size(); ++chunk) {
      std::error_code missing;
      const auto bytes = fs::file_size(blob_path(directory, buffer.before[chunk]), missing);
      if (bytes != std::min(chunk_bytes, buffer.bytes - chunk * chunk_bytes)) {
        return fmt::format("blobs/{} is missing or cut short", buffer.before[chunk]);
      }
    }
  }
  return "";
}

InputError damaged(const fs::path& directory, std::string_view cause) {
  return InputError("the capture in {} is damaged ({}). Copy it again, or capture again", directory.string(),
                    cause);
}

// The conversions would cut a number down to its field, and say nothing.
void require_sane_numbers(const fs::path& directory, const json& value, const std::string& key) {
  constexpr double most_exact = 0x1p53;
  static const std::map<std::string, std::pair<double, double>> ranges{{"address", {0, 0x1p62}},
                                                                       {"arguments", {0, UINT8_MAX}},
                                                                       {"attributes", {0, UINT8_MAX}},
                                                                       {"block", {0, UINT32_MAX}},
                                                                       {"bytes", {0, 0x1p40}},
                                                                       {"count", {0, most_exact}},
                                                                       {"exit_code", {INT32_MIN, INT32_MAX}},
                                                                       {"grid", {0, UINT32_MAX}},
                                                                       {"line", {0, INT32_MAX}},
                                                                       {"shared_bytes", {0, UINT32_MAX}},
                                                                       {"shared_carveout", {-1, 100}},
                                                                       {"microseconds", {0, most_exact}},
                                                                       {"registers", {0, 1 << 16}},
                                                                       {"barriers", {0, 1 << 16}},
                                                                       {"cluster", {0, UINT32_MAX}},
                                                                       {"static_shared", {0, 1 << 24}},
                                                                       {"capability", {0, 1 << 16}},
                                                                       {"max_threads", {0, 1 << 16}},
                                                                       {"min_blocks", {0, INT32_MAX}},
                                                                       {"spilled_bytes", {0, INT32_MAX}}};
  if (value.is_structured()) {
    for (const auto& item : value.items())
      require_sane_numbers(directory, item.value(), value.is_object() ? item.key() : key);
  } else if (const auto range = ranges.find(key); value.is_number() && range != ranges.end()) {
    const double number = value;
    if (number < range->second.first || number > range->second.second ||
        (value.is_number_float() && key != "microseconds"))
      throw damaged(directory, fmt::format("{} is {}", key, value.dump()));
  }
}

void migrate_from_version_1(json& manifest) {
  const auto place_of = [](const json& item) {
    return json{{"file", item.at("file")}, {"line", item.at("line")}};
  };
  manifest["problems"] = manifest.at("losses");
  for (json& launch : manifest.at("launches")) {
    json totals = Totals{};
    totals.update({{"count", launch.at("count")}, {"microseconds", launch.at("total_microseconds")}});
    launch.update({{"site", place_of(launch)},
                   {"has_more_shapes", false},
                   {"dialect", Dialect::cuda},
                   {"totals", totals},
                   {"skip_reason", launch.at("obstacle")}});
    for (json& snapshot : launch.at("snapshots")) snapshot["context"] = LaunchContext{};
    for (json& finding : launch.at("findings")) {
      json whole = Finding{};
      whole["place"] = place_of(finding);
      whole.update(finding);
      finding = whole;
    }
  }
}

}  // namespace

fs::path blob_path(const fs::path& directory, const std::string& name) {
  return directory / "blobs" / fs::path(name).filename();
}

bool is_capture(const fs::path& directory) { return fs::is_regular_file(directory / manifest_name); }

void save_capture(const Capture& capture) {
  write_file(capture.directory / manifest_name, to_line({{"format", capture_format},
                                                         {"version", capture_version},
                                                         {"exit_code", capture.exit_code},
                                                         {"problems", capture.problems},
                                                         {"launches", capture.launches}}));
}

Capture load_capture(const fs::path& directory) {
  if (!is_capture(directory)) {
    throw InputError("{} holds no capture. Make one with `warpfit capture TARGET -o DIR`",
                     directory.string());
  }
  Capture capture{fs::absolute(directory)};
  const auto refuse_deep_nesting = [&](int depth, json::parse_event_t, const json&) {
    if (depth > 16) throw damaged(directory, "it nests too deeply");
    return true;
  };
  try {
    json manifest = json::parse(read_file(directory / manifest_name), refuse_deep_nesting);
    if (manifest.at("format") != capture_format) throw damaged(directory, "another program wrote it");
    if (const double version = manifest.at("version"); version > capture_version) {
      throw InputError("the capture in {} has version {}, and this warpfit reads up to {}. Update warpfit",
                       directory.string(), version, capture_version);
    }
    if (manifest.at("version") == 1) migrate_from_version_1(manifest);
    require_sane_numbers(directory, manifest, "");
    manifest.at("exit_code").get_to(capture.exit_code);
    manifest.at("problems").get_to(capture.problems);
    manifest.at("launches").get_to(capture.launches);
  } catch (const json::exception& error) {
    throw damaged(directory, error.what());
  }
  for (const Launch& launch : capture.launches) {
    for (const Snapshot& snapshot : launch.snapshots) {
      if (launch.shape.threads() == 0) throw damaged(directory, "a launch has no threads");
      if (const auto damage = damage_in(directory, snapshot); !damage.empty())
        throw damaged(directory, damage);
    }
  }
  return capture;
}

void create_capture_directory(const fs::path& directory) { fs::create_directories(directory / "blobs"); }

std::vector<Range> ranges_of(const std::vector<Buffer>& buffers) {
  std::vector<Range> ranges;
  ranges.reserve(buffers.size());
  for (const Buffer& buffer : buffers) ranges.push_back({buffer.address, buffer.bytes});
  return ranges;
}

}  // namespace warpfit
