#include "intake/sites.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace warpfit {

std::size_t find_chevrons(const std::string& code, std::size_t from) {
  for (auto at = code.find("<<", from); at != std::string::npos; at = code.find("<<", at + 1)) {
    if (const auto next = code.find_first_not_of(" \t", at + 2);
        next != std::string::npos && code[next] == '<')
      return at;
  }
  return std::string::npos;
}

std::optional<Site> find_launch_site(const std::vector<fs::path>& files, const std::string& kernel) {
  std::vector<Site> sites;
  for (const fs::path& file : files) {
    const std::string code = blank_comments(read_file(file));
    for (auto at = find_word(code, kernel); at != std::string::npos; at = find_word(code, kernel, at + 1)) {
      // Only template arguments may stand between the name and the chevrons.
      const std::size_t next = code.find_first_not_of(" \t\r\n", at + kernel.size());
      if (next == std::string::npos || code[next] != '<' ||
          find_chevrons(code, next) >= code.find_first_of(";{", next))
        continue;
      sites.push_back({file.string(),
                       1 + static_cast<int>(std::ranges::count(std::string_view(code).substr(0, at), '\n'))});
    }
  }
  return sites.size() == 1 ? std::optional(sites[0]) : std::nullopt;
}

}  // namespace warpfit
