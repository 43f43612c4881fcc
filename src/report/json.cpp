#include <nlohmann/json.hpp>

#include "core/signature.hpp"
#include "report/formats.hpp"

namespace warpfit {
namespace {

using Json = nlohmann::ordered_json;

std::string json_document(const Json& fields) {
  Json whole{{"schema", 1}};
  whole.update(fields);
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json json_of(const Device& device) {
  return {{"name", device.name},
          {"compute_capability", capability_text(device.architecture.capability)},
          {"sms", device.sms}};
}

Json json_of(const Shape& shape) {
  return {{"grid", shape.grid}, {"block", shape.block}, {"shared_bytes", shape.shared_bytes}};
}

Json json_of(const SourceLine& place) { return {{"file", place.file}, {"line", place.line}}; }

Json json_of(const Finding& finding) {
  Json json{{"id", to_string(finding.id)}, {"severity", to_string(finding.severity)},
            {"file", finding.place.file},  {"line", finding.place.line},
            {"message", finding.message},  {"fix", finding.fix}};
  if (finding.has_thread) json.update({{"block", finding.block}, {"thread", finding.thread}});
  if (!finding.buffer.empty()) json.update({{"buffer", finding.buffer}, {"offset", finding.offset}});
  if (!finding.other.file.empty()) (json["other"] = json_of(finding.other))["role"] = finding.other_role;
  if (!finding.library.file.empty()) json["library"] = json_of(finding.library);
  for (const SourceLine& caller : finding.callers) json["callers"].push_back(json_of(caller));
  return json;
}

Json json_of(const OtherBlock& other) {
  Json json = json_of(other.shape);
  json["safe"] = other.is_safe;
  if (!other.is_safe) json.update({{"id", other.id}, {"reason", other.reason}});
  if (!other.place.file.empty()) json.update(json_of(other.place));
  return json;
}

Json json_of(const Occupancy& occupancy) {
  return {{"blocks_per_sm", occupancy.blocks_per_sm},
          {"warps_per_sm", occupancy.warps_per_sm},
          {"occupancy", occupancy.fraction},
          {"limiter", to_string(occupancy.limiter)}};
}

Json json_of(const Device& device, const Resources& resources, const Shape& shape) {
  const Fit fit = fit_of(device, resources, shape);
  Json json = json_of(shape);
  json["registers"] = resources.registers;
  json.update(json_of(fit.occupancy));
  if (fit.waves > 0) json["waves"] = fit.waves;
  return json;
}

Json json_of(const Loss& loss) {
  Json json = json_of(loss.finding);
  json["lost_microseconds"] = loss.microseconds;
  return json;
}

Json json_of(const Counts& counts) {
  Json json{{"instructions", counts.instructions}, {"divergent_branches", counts.divergent_branches}};
  if (counts.instructions != 0) json["active_lanes"] = counts.lanes / counts.instructions;
  if (counts.requests != 0) {
    json.update({{"requests", counts.requests},
                 {"sectors_per_request", counts.sectors / counts.requests},
                 {"bytes", counts.bytes}});
  }
  if (counts.shared_requests != 0) {
    json.update({{"shared_requests", counts.shared_requests},
                 {"bank_conflicts", counts.wavefronts - counts.ideal_wavefronts}});
  }
  return json;
}

const char* basis_of(const Report& report) { return report.is_predicted ? "predicted" : "measured"; }

Json json_of(const Report& report, const Explanation& explanation) {
  const Profile& profile = explanation.profile;
  Json json{{"basis", basis_of(report)}, {"microseconds", explanation.microseconds}};
  if (profile.blocks_counted == 0) return json;
  json["predicted_microseconds"] = explanation.prediction.microseconds;
  for (const Term& term : explanation.prediction.terms)
    json["limits"].push_back({{"name", term.name}, {"microseconds", term.microseconds}});
  if (!explanation.limit.empty()) json["at_limit"] = explanation.limit;
  json.update(json_of(profile.total));
  json.update({{"blocks_counted", profile.blocks_counted},
               {"dram_bytes", profile.work.dram_bytes + sector_bytes * profile.work.scattered_reads},
               {"bytes_in_flight", profile.bytes_in_flight},
               {"idle_warps", profile.idle_warps + profile.work.idle_blocks * explanation.residency.warps}});
  if (profile.is_surveyed) json["heaviest_block"] = profile.heaviest_share;
  for (const auto& [place, counts] : profile.lines) {
    Json& line = json["lines"].emplace_back(json_of(place));
    line.update(json_of(counts));
  }
  return json;
}

Json best_of(const Report& report, const Launch& launch, const Tuning& tuning) {
  const PairedTiming& timing = tuning.timing;
  Json best = json_of(report.device, tuning.best.resources, tuning.best.shape);
  best.update({{"speedup", timing.speedup.value},
               {"speedup_interval", {timing.speedup.low, timing.speedup.high}},
               {"basis", basis_of(report)},
               {"microseconds", timing.challenger_microseconds},
               {"original_microseconds", timing.original_microseconds},
               {"launch", line_to_paste(launch, tuning)},
               {"match", tuning.match.kind == Verdict::Kind::identical ? "bit-exact" : "tolerance"}});
  if (tuning.match.kind != Verdict::Kind::identical)
    best.update({{"error", tuning.match.error}, {"tolerance", tuning.match.tolerance}});
  if (const auto rate = gb_per_second(report, tuning, timing.challenger_microseconds))
    best["gb_per_second"] = *rate;
  if (tuning.block_argument >= 0) best["block_argument"] = tuning.block_argument + 1;
  if (!tuning.setting.empty()) best["constants"] = tuning.setting;
  return best;
}

void add_search(const Tuning& tuning, Json& json) {
  constexpr std::array caches{"flushed", "warm", "repeated"};
  json.update({{"usage", tuning.usage},
               {"cache", caches.at(static_cast<std::size_t>(tuning.cache))},
               {"notes", tuning.notes},
               {"tried", Json::array()},
               {"rejected", Json::array()}});
  for (const Trial& trial : tuning.trials) {
    Json entry = json_of(trial.shape);
    if (trial.verdict.passed()) {
      entry["microseconds"] = trial.microseconds;
    } else {
      entry["reason"] = trial.verdict.reason;
    }
    json[trial.verdict.passed() ? "tried" : "rejected"].push_back(entry);
  }
}

Json json_of(const Report& report, const LaunchReport& entry) {
  const Launch& launch = entry.launch;
  Json json{{"kernel", parse_signature(launch.symbol).full}, {"symbol", launch.symbol}};
  const Totals& totals = launch.totals;
  if (report.job == Job::check) {
    json.update(json_of(launch.shape));
    json.update({{"blocks", totals.blocks},
                 {"blocks_checked", totals.blocks_checked},
                 {"thread_instructions", totals.thread_instructions}});
  } else {
    json.update(json_of(report.device, launch.resources, launch.shape));
    json["total_microseconds"] = totals.microseconds;
  }
  json.update({{"count", totals.count}, {"findings", Json::array()}});
  if (report.is_sampled())
    json["sampling"] = {{"skipped", totals.launches_skipped},
                        {"partial", totals.launches_partial},
                        {"incomplete_data", totals.has_incomplete_data}};
  if (!launch.label.empty()) json["values"] = launch.label;
  if (!launch.site.file.empty() || report.job == Job::check) json.update(json_of(launch.site));
  if (launch.has_more_shapes) json["more_shapes"] = true;
  for (const OtherBlock& other : entry.other_blocks) json["other_blocks"].push_back(json_of(other));
  for (const Finding& finding : launch.findings) json["findings"].push_back(json_of(finding));
  for (const Loss& loss : losses_of(entry)) json["findings"].push_back(json_of(loss));
  if (entry.explanation) json["explanation"] = json_of(report, *entry.explanation);
  if (!launch.skip_reason.empty()) json["skipped"] = launch.skip_reason;
  if (entry.tuning) {
    json["best"] = best_of(report, launch, *entry.tuning);
    json["best"]["why"] = Json::array();
    for (const Loss& loss : entry.fixed) json["best"]["why"].push_back(json_of(loss));
    add_search(*entry.tuning, json);
  }
  return json;
}

Json json_of(const Report& report, const Patch& patch) {
  const PairedTiming& kernels = patch.kernels;
  Json json{{"diff", patch.diff},
            {"speedup", kernels.speedup.value},
            {"basis", basis_of(report)},
            {"verified", patch.gap.empty() ? "whole-program" : "partial"},
            {"speedup_interval", {kernels.speedup.low, kernels.speedup.high}},
            {"microseconds", kernels.challenger_microseconds},
            {"original_microseconds", kernels.original_microseconds}};
  if (patch.wall) {
    json.update({{"wall_speedup", patch.wall->speedup.value},
                 {"seconds", patch.wall->challenger_microseconds / 1e6},
                 {"original_seconds", patch.wall->original_microseconds / 1e6}});
  }
  if (!patch.gap.empty()) json["reason"] = patch.gap;
  return json;
}

Json site_of(const LaunchReport& lead) {
  const SiteOutcome& site = *lead.site;
  Json json{{"file", lead.launch.site.file},
            {"line", lead.launch.site.line},
            {"kernel", parse_signature(lead.launch.symbol).full},
            {"launches", site.site.count},
            {"speedup", site.speedup},
            {"changes", site.changes}};
  if (!site.site.label.empty()) json["values"] = site.site.label;
  if (const auto& rewrite = site.rewrite) {
    json.update({{"rewrite", rewrite->summary},
                 {"verified", "whole-program"},
                 {"launches_verified", site.site.count}});
    for (const Gain& gain : rewrite->gains)
      json["gains"].push_back({{"change", gain.change}, {"speedup", gain.speedup}, {"share", gain.share}});
    if (!rewrite->limit.empty())
      json["limit"] = {{"name", rewrite->limit}, {"share", rewrite->share_of_limit}};
  }
  if (!site.library_call.empty()) json["library_call"] = site.library_call;
  for (const Offer& offer : site.offers) {
    json["offers"].push_back({{"rewrite", offer.summary},
                              {"option", offer.option},
                              {"speedup", offer.speedup},
                              {"error", offer.error}});
  }
  if (!is_changed(lead)) return json;
  json.update({{"verified", site.gap.empty() ? "whole-program" : "partial"},
               {"launches_verified", site.launches_verified}});
  if (!site.gap.empty()) json["reason"] = site.gap;
  if (!site.advice.empty()) json["advice"] = site.advice;
  return json;
}

void add_patch(const Report& report, Json& json) {
  const bool only_suggests = report.patch.diff.empty() && !report.suggestion.diff.empty();
  json["patch"] = json_of(report, only_suggests ? report.suggestion : report.patch);
  if (!only_suggests && !report.suggestion.diff.empty())
    json["suggestion"] = json_of(report, report.suggestion);
  json["sites"] = Json::array();
  for (const LaunchReport& entry : report.launches) {
    if (!entry.site) continue;
    json["sites"].push_back(site_of(entry));
    if (report.patch.diff.empty() && !entry.site->gap.empty()) json["patch"]["verified"] = "partial";
  }
}

Json json_of(const OccupancyReport& report, const KernelOccupancy& kernel) {
  const Architecture& sm = report.device.architecture;
  const auto json_for = [&](int threads) {
    Json json{{"block", threads}};
    json.update(json_of(occupancy(sm, kernel.resources, threads, report.dynamic_shared)));
    if (const auto step = next_step(sm, kernel.resources, threads, report.dynamic_shared)) {
      json["next_step"] = {{"registers_to_shed", step->registers_to_shed},
                           {"shared_bytes_to_shed", step->shared_bytes_to_shed},
                           {"blocks_per_sm", step->blocks_per_sm}};
    }
    return json;
  };
  Json json{{"registers", kernel.resources.registers},
            {"static_shared_bytes", kernel.resources.static_shared},
            {"shared_bytes", report.dynamic_shared},
            {"largest_block", largest_block(sm, kernel.resources, report.dynamic_shared)}};
  if (!kernel.name.empty()) json["kernel"] = kernel.name;
  if (report.block != 0) json.update(json_for(report.block));
  for (const int threads : blocks_to_show(report, kernel)) json["blocks"].push_back(json_for(threads));
  return json;
}

}  // namespace

std::string as_json(const Report& report) {
  Json json{{"program", {{"exit_code", report.program_exit_code}}},
            {"device", json_of(report.device)},
            {"problems", report.problems},
            {"suppressed", report.suppressed},
            {"findings", Json::array()},
            {"launches", Json::array()}};
  std::vector<Finding> findings;
  for (const Run& run : report.runs) {
    for (const Finding& finding : run.findings) merge_finding(findings, finding);
  }
  for (const Finding& finding : findings) json["findings"].push_back(json_of(finding));
  if (const Labels labels = labels_of(report); !labels.failing.empty())
    json["first_failing"] = labels.failing[0];
  if (report.job == Job::tune || report.job == Job::explain)
    json["device"]["constants"] = speeds_of(report.device).basis;
  for (const LaunchReport& entry : report.launches) json["launches"].push_back(json_of(report, entry));
  if (report.job == Job::tune) add_patch(report, json);
  if (report.job == Job::check && !report.patch_file.empty()) json["patch"]["diff"] = report.patch.diff;
  for (const VariantOutcome& variant : report.variants) {
    json["variants"].push_back(variant.failure.empty()
                                   ? Json{{"constants", variant.setting}, {"speedup", variant.speedup}}
                                   : Json{{"constants", variant.setting}, {"reason", variant.failure}});
  }
  return json_document(json);
}

std::string as_json(const OccupancyReport& report) {
  Json json{{"device", json_of(report.device)}, {"notes", report.notes}};
  // With several kernels, the top level speaks of the one that fits worst.
  const KernelOccupancy* worst = nullptr;
  const auto blocks = [&](const KernelOccupancy& kernel) {
    return occupancy(report.device.architecture, kernel.resources, report.block, report.dynamic_shared)
        .blocks_per_sm;
  };
  for (const KernelOccupancy& kernel : report.kernels) {
    if (worst == nullptr || blocks(kernel) < blocks(*worst)) worst = &kernel;
    json["kernels"].push_back(json_of(report, kernel));
  }
  if (worst != nullptr && (report.block != 0 || report.kernels.size() == 1))
    json.update(json_of(report, *worst));
  return json_document(json);
}

std::string devices_as_json() {
  Json json;
  for (const Card& card : cards()) {
    json["devices"].push_back({{"key", card.key},
                               {"name", card.name},
                               {"compute_capability", capability_text(card.capability)},
                               {"sms", card.sms},
                               {"gb_per_second", card.gb_per_second},
                               {"constants", speeds_of(find_device(card.key)).basis}});
  }
  for (const Architecture& sm : architectures()) {
    json["architectures"].push_back({{"key", fmt::format("sm_{}", sm.capability)},
                                     {"family", sm.family},
                                     {"warps_per_sm", sm.warps_per_sm},
                                     {"blocks_per_sm", sm.blocks_per_sm},
                                     {"registers_per_sm", sm.registers_per_sm},
                                     {"registers_per_thread", sm.registers_per_thread},
                                     {"shared_bytes_per_sm", sm.shared_per_sm},
                                     {"shared_bytes_per_block", sm.shared_per_block}});
  }
  return json_document(json);
}

}  // namespace warpfit
