#include "core/device_file.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"
#include "support/near_names.hpp"

namespace warpfit {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* device_format = "warpfit-device";

struct Field {
  std::string_view name;
  double Speeds::*value;
  bool may_be_zero = false;
};

// These names are the stored format.
constexpr auto fields = std::to_array<Field>({
    {"clock_ghz", &Speeds::clock_ghz},
    {"warps_issued_per_sm_cycle", &Speeds::warps_issued_per_sm_cycle},
    {"double_warps_per_sm_cycle", &Speeds::double_warps_per_sm_cycle},
    {"dram_gb_per_second", &Speeds::dram_gb_per_second},
    {"l2_gb_per_second", &Speeds::l2_gb_per_second},
    {"l2_bytes", &Speeds::l2_bytes},
    {"dram_latency_ns", &Speeds::dram_latency_ns},
    {"l2_latency_ns", &Speeds::l2_latency_ns},
    {"scattered_read_ns", &Speeds::scattered_read_ns},
    {"written_line_ns", &Speeds::written_line_ns},
    {"contended_atomic_ns", &Speeds::contended_atomic_ns},
    {"block_start_ns", &Speeds::block_start_ns},
    {"block_turnover_ns", &Speeds::block_turnover_ns, true},
    {"warp_turnover_ns", &Speeds::warp_turnover_ns, true},
    {"launch_microseconds", &Speeds::launch_microseconds},
    {"drift", &Speeds::drift, true},
});

double number_in(const Json& value, std::string_view name, bool may_be_zero = false) {
  if (may_be_zero && value == 0) return 0;
  // Far beyond any GPU, and yet no time overflows.
  if (!value.is_number() || value < 1e-12 || value > 1e12)
    throw InputError("{} must be a number from 1e-12 to 1e12, and is {}", name, value.dump());
  return value;
}

// The usual parser lets the last of two equal keys win, unseen.
Json parse_edited(const std::string& text) {
  std::set<std::pair<int, std::string>> seen;
  const auto refuse_repeats = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (event == Json::parse_event_t::key && !seen.emplace(depth, key).second)
      throw InputError("it gives {} twice. Keep one", key.dump());
    if (depth > 2) throw InputError("it is nested deeper than \"speeds\"");
    return true;
  };
  return Json::parse(text, refuse_repeats, true, /*ignore_comments=*/true);
}

void require_keys(const Json& file) {
  const std::vector<std::string> keys{"format", "version",       "name",  "compute_capability",
                                      "sms",    "gb_per_second", "speeds"};
  for (const auto& [key, value] : file.items()) {
    if (std::ranges::count(keys, key) == 0)
      throw InputError("\"{}\" is not a known field.{}", key, did_you_mean(key, keys));
  }
  for (const std::string& key : keys) {
    if (!file.contains(key)) throw InputError("it lacks \"{}\"", key);
  }
  if (!file.at("name").is_string()) throw InputError("name must be text in quotes");
  if (!file.at("speeds").is_object()) throw InputError("speeds must be constants in braces");
}

Device device_in(const Json& file) {
  if (!file.contains("format") || file.at("format") != device_format)
    throw InputError("it lacks \"format\": \"{}\", so `warpfit calibrate` did not write it", device_format);
  if (number_in(file.value("version", Json()), "version") > device_file_version)
    throw InputError("it has version {}, and this warpfit reads up to {}. Update warpfit",
                     file.at("version").dump(), device_file_version);
  require_keys(file);
  const Json& capability = file.at("compute_capability");
  Device device = find_device(capability.is_string() ? capability.get<std::string>() : capability.dump());
  device.name = file.at("name");
  constexpr double most_sms = 4096;
  const double sms = number_in(file.at("sms"), "sms");
  if (sms > most_sms || sms != std::floor(sms))
    throw InputError("sms must be a whole number up to {}", most_sms);
  device.sms = static_cast<int>(sms);
  device.gb_per_second = number_in(file.at("gb_per_second"), "gb_per_second");
  Speeds speeds = speeds_of(device);
  speeds.basis = "calibrated";
  set_speeds(speeds, file.at("speeds").dump());
  device.calibration = speeds;
  return device;
}

}  // namespace

void set_speeds(Speeds& speeds, const std::string& object) {
  const Json values = Json::parse(object);
  for (const auto& [name, value] : values.items()) {
    const auto* const field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end()) {
      std::vector<std::string> names(fields.size());
      std::ranges::transform(fields, names.begin(), &Field::name);
      throw InputError("the time model has no constant \"{}\".{}", name, did_you_mean(name, names));
    }
    speeds.*field->value = number_in(value, name, field->may_be_zero);
  }
}

std::string speeds_as_json(const Speeds& speeds) {
  Json json;
  for (const Field& field : fields) json[std::string(field.name)] = speeds.*field.value;
  return json.dump();
}

void save_device(const fs::path& file, const Device& device) {
  Json json{
      {"format", device_format}, {"version", device_file_version},
      {"name", device.name},     {"compute_capability", capability_text(device.architecture.capability)},
      {"sms", device.sms},       {"gb_per_second", device.gb_per_second}};
  json["speeds"] = Json::parse(speeds_as_json(speeds_of(device)));
  write_file(file, json.dump(2) + "\n");
}

Device load_device(const fs::path& file) {
  try {
    return device_in(parse_edited(read_file(file)));
  } catch (const std::exception& error) {
    throw InputError("cannot use the device file {}: {}", file.string(), error.what());
  }
}

}  // namespace warpfit
