#include "workflows/publish.hpp"

#include <unistd.h>

#include <iostream>

#include "report/colour.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/notices.hpp"
#include "report/sarif.hpp"
#include "report/text.hpp"

namespace warpfit {
namespace {

template <class AnyReport>
ExitCode publish_any(const Options& options, const AnyReport& report) {
  const bool has_colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  const std::string text = options.json ? as_json(report) : as_text(report, options.verbose);
  // A failed write shows at the end, so that it does not cost the other reports.
  std::cout << (has_colour && !options.json ? with_colour(text) : text) << std::flush;

  const ExitCode code = exit_code_of(report);
  const Notices notices = notices_of(report);
  if (!options.sarif.empty()) write_file(fs::weakly_canonical(options.sarif), as_sarif(notices));
  if (!options.html.empty()) write_file(fs::weakly_canonical(options.html), as_html(report));
  return options.fail_on == "warning" && !notices.all.empty() ? error_found : code;
}

}  // namespace

ExitCode publish(const Options& options, const Report& report) { return publish_any(options, report); }

ExitCode publish(const Options& options, const CheckReport& report) { return publish_any(options, report); }

}  // namespace warpfit
