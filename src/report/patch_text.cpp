#include "report/wording.hpp"
#include "support/text.hpp"

namespace warpfit {

std::string describe_gain(const Report& report, const Patch& patch) {
  if (report.job == Job::check)
    return "The program with this patch was checked too. It has fewer errors, and no new one.";
  const PairedTiming& kernels = patch.kernels;
  std::string text =
      fmt::format("{} makes the program's kernels {:.2f}x as fast ({} to {}, {}).",
                  patch.gap.empty() ? "This patch" : "This suggestion", kernels.speedup.value,
                  format_time(kernels.original_microseconds), format_time(kernels.challenger_microseconds),
                  report.is_predicted ? "predicted" : "measured");
  if (patch.wall) {
    text += fmt::format("\nThe program's wall time goes from {:.2f} s to {:.2f} s.{}",
                        patch.wall->original_microseconds / 1e6, patch.wall->challenger_microseconds / 1e6,
                        patch.was_throttled ? " The GPU throttled in every run." : "");
  }
  return text + (patch.gap.empty() ? "\nThe patched program was built and run, and gives the same results."
                                   : fmt::format("\nIt is never written, since {}.", patch.gap));
}

std::string describe_rewrite(const SiteOutcome& site) {
  return fmt::format("{}: {:.2f}x as fast as now, with {}", site.rewrite->summary, site.speedup,
                     to_string(site.rewrite->launch.shape));
}

std::string describe_share(const Gain& gain) {
  return fmt::format("{:.0f}% of the gain ({:.2f}x) comes from {}", 100 * gain.share, gain.speedup,
                     gain.change);
}

std::string describe_limit(const RewriteOutcome& rewrite) {
  return fmt::format("it then runs at {:.0f}% of the limit of {}", 100 * rewrite.share_of_limit,
                     rewrite.limit);
}

std::string describe_offer(const Offer& offer) {
  return fmt::format("{}: a further {:.2f}x{}, with {}", offer.summary, offer.speedup,
                     offer.error > 0 ? fmt::format(" at a relative error of {:.1e}", offer.error) : "",
                     offer.option);
}

std::string describe_patches(const Report& report) {
  std::string text;
  if (!report.patch.diff.empty()) {
    text = fmt::format("\n{}\n\n{}\n{}\n", describe_gain(report, report.patch), report.patch.diff,
                       report.is_applied ? "The files were changed."
                       : !report.patch_file.empty()
                           ? "It was written to " + report.patch_file + ", for git apply."
                           : "--apply makes this change, and --patch FILE writes it.");
  } else if (report.is_applied || !report.patch_file.empty()) {
    text = "\nThe patch is empty.\n";
  }
  if (!report.suggestion.diff.empty())
    text += fmt::format("\n{}\n\n{}", describe_gain(report, report.suggestion), report.suggestion.diff);
  return text;
}

}  // namespace warpfit
