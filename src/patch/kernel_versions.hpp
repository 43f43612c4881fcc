#pragma once

#include "patch/screening.hpp"
#include "rewrite/rewrites.hpp"

namespace warpfit {

// A kernel with some rewrites made.
struct Version {
  std::string definition;  // with \n for line ends
  std::vector<std::string> kinds{};
  std::vector<std::string> summaries{};
  std::vector<double> earlier_microseconds{};  // before each of those
  rewrite::Geometry geometry{};
  bool changes_precision = false;
  bool needs_pointers_apart = false;

  std::vector<Kernel> kernels{};  // none where it does not compile
  // Of the heaviest launch: its best shape, before `geometry` changes it, and its time with that.
  Shape written{};
  double microseconds = std::numeric_limits<double>::infinity();
};

// Makes, times and verifies the versions of one kernel. Only the kernel is compiled: it runs on the snapshots
// of the original.
class KernelVersions {
 public:
  // Throws Error, with the reason, where the kernel cannot be read or timed.
  KernelVersions(const TuningJob& job, const std::vector<SiteSearch>& searches, const Screening& screening);

  const std::string& name() const { return job_.sites[lead_site()].kernel; }
  std::size_t lead_site() const { return sites_[0]; }
  const Version& original() const { return original_; }
  std::string why_not_plain() const { return kernel_.why_not_plain(); }
  // Empty where the library has no call that does its work.
  std::string library_call() const;
  bool diverges() const { return evidence_.loses({FindingId::imbalance, FindingId::divergence}); }
  // Whether its pointers are apart: by the source, and as far as the run shows.
  bool is_shown_apart() const;
  bool may_be_apart() const;

  std::vector<Version> propose(const Version& base, rewrite::Rewriter& rewriter,
                               bool pointers_are_apart) const;
  // Several may compile at once.
  void compile(Version& version) const;
  // Finds its best shape. One that fails keeps its infinite time.
  void measure(Version& version) const;
  // The largest relative error of its floats. None where anything else differs.
  std::optional<double> error_of(const Version& version) const;
  // Throws Error, with the reason, where it does not pass.
  Change verify(const Version& version) const;

 private:
  const Launch& lead() const { return job_.launches[searches_[lead_site()].lead]; }
  source::Texts texts_with(const std::string& definition) const;
  Launch launch_of(const Version& version, const Launch& original, const Shape& written) const;
  std::vector<Shape> shapes_to_try(const Version& version) const;
  std::vector<Gain> gains_of(const Version& version) const;
  Shape edited_shape(std::size_t site) const;

  const TuningJob& job_;
  const std::vector<SiteSearch>& searches_;
  std::vector<std::size_t> sites_;
  rewrite::Kernel kernel_;
  rewrite::Evidence evidence_;
  Version original_;
};

}  // namespace warpfit
