#pragma once

#include "model/device.hpp"
#include "support/files.hpp"

// A GPU with its calibration, as `warpfit calibrate` saves it and --device takes it.
namespace warpfit {

inline constexpr int device_file_version = 1;

// Sets the constants that this JSON object names. Throws InputError for a name or a value that cannot be.
void set_speeds(Speeds& speeds, const std::string& object);

std::string speeds_as_json(const Speeds& speeds);

void save_device(const fs::path& file, const Device& device);
Device load_device(const fs::path& file);

}  // namespace warpfit
