#include "build/launch_line.hpp"

#include <boost/algorithm/string/erase.hpp>

#include "build/file_kinds.hpp"
#include "build/ptx_launches.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

std::string include(const fs::path& file) {
  const std::string path = fs::absolute(file).string();
  if (path.find_first_of("\"\n") != std::string::npos)
    throw InputError("C++ cannot include {}. Rename it", path);
  return fmt::format("#include \"{}\"\n", path);
}

}  // namespace

std::string launch_line_program(const std::vector<fs::path>& includes, const std::string& line,
                                const std::vector<Choices>& lets) {
  if (boost::erase_all_copy(line, " ").find("<<<") == std::string::npos) {
    throw InputError("--launch takes a launch, such as 'scale<<<(n+255)/256, 256>>>(random<float>(n), n)'");
  }
  // Ours comes first, out of reach of the user's macros.
  std::string text =
      include(installed_file("share/warpfit/buffers.cuh")) + "#define main warpfit_unused_main\n";
  std::vector<fs::path> ptx_files;
  for (const fs::path& file : includes)
    kind_of(file) == FileKind::ptx ? ptx_files.push_back(file) : void(text += include(file));
  std::string launches = line;
  if (!ptx_files.empty())
    text.insert(0, include(installed_file("share/warpfit/ptx_kernel.cuh")) +
                       rewrite_ptx_launches(ptx_files, launches));
  text += "#undef main\n\nint main(int, char** warpfit_picks) {\n";
  for (const char* maker : {"random", "zeros", "iota", "output", "load"}) {
    // The kernel itself may have one of these names.
    const std::size_t first = find_word(line, maker);
    if (first != std::string::npos && first != line.find_first_not_of(' '))
      text += fmt::format("  using warpfit::buffers::{};\n", maker);
  }
  // A size that overflows an int is otherwise only warned of.
  text += "#pragma nv_diag_error integer_overflow, shift_count_too_large, integer_truncated\n";
  for (std::size_t index = 0; index < lets.size(); ++index) {
    const auto& [name, values] = lets[index];
    // A single value stays a constant, fit for a template argument.
    text += fmt::format("#line 1 \"--let {0}\"\n  [[maybe_unused]] const auto {0} = {1};\n", name,
                        values.size() == 1 ? values[0]
                                           : fmt::format("warpfit::buffers::pick(warpfit_picks[{}], {})",
                                                         index + 1, fmt::join(values, ", ")));
  }
  return text + fmt::format("#line 1 \"--launch\"\n  {};\n  cudaDeviceSynchronize();\n}}\n", launches);
}

}  // namespace warpfit
