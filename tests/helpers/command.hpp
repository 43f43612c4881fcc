#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "build/toolkit.hpp"
#include "support/process.hpp"

namespace warpfit {

using nlohmann::json;
using testing::HasSubstr;
using Words = std::vector<std::string>;

inline std::string test_cache() { return installed_file("bin").parent_path() / "test-cache"; }

// Whether there is any depends on the machine's speed.
inline std::string without_progress(std::string errors) {
  for (std::size_t at = 0; (at = errors.find("warpfit: working: ", at)) != std::string::npos;)
    errors.erase(at, errors.find('\n', at) + 1 - at);
  return errors;
}

// Runs the built command, with a cache that the tests share.
inline Finished warpfit(Words words) {
  words.insert(words.begin(), installed_file("bin/warpfit").string());
  Finished finished = run_quietly({words, {{"WARPFIT_CACHE", test_cache()}}});
  finished.errors = without_progress(finished.errors);
  return finished;
}

// `words` start with the subcommand.
inline json warpfit_json(Words words, int exit_code = 0) {
  words.insert(words.begin() + 1, "--json");
  const Finished finished = warpfit(words);
  EXPECT_EQ(finished.exit_code, exit_code) << finished.errors << finished.output.substr(0, 1500);
  return json::parse(finished.output);
}

// NVIDIA's wheels of nvcc come without cuBLAS and the other libraries.
inline bool toolkit_has(const std::string& header) {
  return fs::exists(toolkit().bin.parent_path() / "include" / header);
}

// A folder with the kind of name that people give them.
class Folder {
 public:
  std::string path(const std::string& name) const {
    return (root_.path() / "l'été, données (2)" / name).string();
  }

  std::string write(const std::string& name, const std::string& content) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    write_file(path(name), content);
    return path(name);
  }

 private:
  TempDirectory root_;
};

}  // namespace warpfit
