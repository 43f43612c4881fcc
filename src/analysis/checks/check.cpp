#include "analysis/checks/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks/async_copies.hpp"
#include "analysis/checks/barriers.hpp"
#include "analysis/checks/bounds.hpp"
#include "analysis/checks/early_accesses.hpp"
#include "analysis/checks/footprint.hpp"
#include "analysis/checks/late_accesses.hpp"
#include "analysis/checks/precedents.hpp"
#include "analysis/checks/races.hpp"
#include "analysis/checks/values.hpp"

namespace warpfit::checks {
namespace {

using Reason = exec::Stop::Reason;

// Once there is an error, about a second is spent on finding more.
constexpr std::uint64_t instructions_after_error = 500'000'000;

std::vector<std::uint32_t> counts_among(const exec::Job& job) {
  std::vector<std::uint32_t> counts;
  for (const ptx::Parameter& parameter : job.program.kernel.parameters) {
    std::uint64_t value = 0;
    if (parameter.variable->bytes > sizeof value) continue;
    std::memcpy(&value, &job.parameters[parameter.offset], parameter.variable->bytes);
    if (value >> 32 == 0) counts.push_back(static_cast<std::uint32_t>(value));
  }
  return counts;
}

void add_stop(Findings& findings, const exec::Stop& stop, FindingId id, Severity severity,
              const std::string& message, const std::string& fix) {
  findings.add(stop.block, 0,
               {id, *stop.op, stop.thread / exec::lane_count,
                exec::lane_bit(static_cast<int>(stop.thread % exec::lane_count)), nullptr, severity},
               [&] {
                 return Message{"", message, fix};
               });
}

// How races are looked for. The first two may turn out not to do, and the launch is then undone.
enum class RaceCheck : std::uint8_t { by_precedent, presuming_read_only, in_full };

class Checks final : public exec::ObserverFactory {
 public:
  Checks(const exec::Job& job, const CpuOptions& options, const Context& context, RaceCheck race_check)
      : job_(job),
        options_(options),
        context_(context),
        race_check_(race_check),
        findings_(job, options, context.on_findings),
        writers_{context.nans != nullptr ? *context.nans : no_nans_} {}

  void start() override {
    findings_.clear();
    writers_.ops.clear();
    writers_.nans.clear();
    writers_.reads_unknown = false;
    early_.clear();
    late_.clear();
    if (context_.footprint != nullptr) context_.footprint->clear();
    shadow_ = std::make_unique<ShadowMemory>();
    shadow_->presumes_read_only = race_check_ == RaceCheck::presuming_read_only;
    pattern_.clear();
  }

  exec::Observers observers_for(exec::Block& block) override {
    exec::Observers observers;
    observers.push_back(std::make_unique<Bounds>(block, findings_));
    if (race_check_ != RaceCheck::by_precedent)
      observers.push_back(std::make_unique<Races>(block, findings_, *shadow_));
    if (race_check_ == RaceCheck::by_precedent || sets_precedent())
      observers.push_back(pattern_.observer(block));
    observers.push_back(std::make_unique<Values>(block, findings_, writers_));
    observers.push_back(std::make_unique<Barriers>(block, findings_));
    if (job_.program.has_copy) observers.push_back(std::make_unique<AsyncCopies>(block, findings_));
    // What the toolkit's own kernels do before they wait is not their caller's doing.
    if (context_.starts_early && !findings_.is_library_kernel()) observers.push_back(early_.observer(block));
    if (job_.program.has_launch) observers.push_back(late_access_observer(block, late_));
    if (context_.footprint != nullptr) observers.push_back(context_.footprint->observer());
    return observers;
  }

  bool has_seen_enough(std::uint64_t instructions) override {
    return !options_.keeps_going && instructions > instructions_after_error &&
           has_unsuppressed_error(findings_.all());
  }

  Verdict verdict(exec::Outcome outcome) {
    Verdict verdict{std::move(outcome), {}, {}, {}};
    verdict.skip_reason = skip_reason_of(verdict.outcome);
    verdict.ran_its_sample = is_sampled() && !verdict.outcome.stop && !shadow_->is_exhausted() &&
                             verdict.outcome.blocks_run == job_.sample;
    verdict.findings = findings_.all();
    verdict.has_error = has_unsuppressed_error(verdict.findings);
    for (const auto& [address, op] : writers_.ops)
      verdict.outputs[address] = {findings_.finding_at(*op), name_of(job_, *job_.memory.near(address), 0),
                                  job_.shape, counts_among(job_)};
    if (context_.lists_accesses) verdict.accesses = accesses_in(*shadow_, job_.program.has_strong_access);
    verdict.reads_unknown = writers_.reads_unknown;
    verdict.is_doubtful = findings_.doubts_any();
    verdict.early_accesses = early_.all();
    verdict.late_accesses = std::move(late_);
    for (auto& [serial, first] : writers_.nans)
      (serial == Writers::printed ? verdict.printed_nan.emplace() : verdict.nans[serial]) =
          std::move(first.second);
    keep_precedent(verdict);
    return verdict;
  }

 private:
  bool sets_precedent() const {
    return context_.precedent != nullptr && context_.precedent->state == Precedent::State::repeated;
  }

  void keep_precedent(Verdict& verdict) const {
    using State = Precedent::State;
    Precedent* const precedent = context_.precedent;
    if (precedent == nullptr) return;
    // In a library's kernel, whether a race counts depends on the values.
    const bool is_clean =
        verdict.findings.empty() && verdict.skip_reason.empty() && !findings_.is_library_kernel();
    if (!is_clean || (precedent->state == State::known && precedent->fingerprint != pattern_.fingerprint())) {
      *precedent = {State::varies};
    } else if (precedent->state == State::known) {
      verdict.accesses = precedent->accesses;
    } else if (sets_precedent()) {
      *precedent = {State::known, pattern_.fingerprint(), verdict.accesses};
    } else if (precedent->state == State::first) {
      precedent->state = State::repeated;
    }
  }

  bool has_unsuppressed_error(const std::vector<Finding>& findings) const {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.severity == Severity::error && !is_suppressed(finding, options_.suppressions);
    });
  }

  bool is_sampled() const { return job_.sample != 0 && job_.sample < job_.shape.blocks(); }

  std::string skip_reason_of(const exec::Outcome& outcome) {
    if (outcome.stop) return describe(*outcome.stop);
    if (shadow_->is_exhausted())
      return "it makes more accesses than the race check can remember, so later races are missed";
    const std::uint64_t blocks = job_.shape.blocks();
    if (outcome.blocks_run == blocks)
      return findings_.doubts_any()
                 ? "its branches or addresses depend on the results of a command that was skipped"
                 : "";
    if (is_sampled() && outcome.blocks_run == exec::blocks_to_run(job_)) {
      if (volume(job_.cluster) > 1)
        return fmt::format("--sample ran {} of {} blocks, in whole clusters", outcome.blocks_run, blocks);
      return job_.sample == 1
                 ? fmt::format("--sample ran only block 0 of {}", blocks)
                 : fmt::format(
                       "--sample ran {} of {} blocks: block i * {} / {}, rounded down, for i from 0 to {}",
                       job_.sample, blocks, blocks - 1, job_.sample - 1, job_.sample - 1);
    }
    return fmt::format("it was stopped for its error after {} of {} blocks; --keep-going runs them all",
                       outcome.blocks_run, blocks);
  }

  std::string describe(const exec::Stop& stop) {
    const SourceLine place = findings_.finding_at(*stop.op).place;
    const std::string at = place.file.empty() ? "" : fmt::format(" at {}:{}", place.file, place.line);
    const std::string who = fmt::format("thread {} of block {}", position_in(job_.shape.block, stop.thread),
                                        position_in(job_.shape.grid, stop.block));
    const auto add = std::bind_front(add_stop, std::ref(findings_), std::cref(stop));
    switch (stop.reason) {
      case Reason::unsupported:
        return fmt::format("warpfit cannot run `{}`{}", stop.op->source->spelling.text, at);
      case Reason::assertion: return fmt::format("the assertion `{}` fails{}, in {}", stop.text, at, who);
      case Reason::trap: return fmt::format("{} traps{}", who, at);
      case Reason::wild_free:
        return fmt::format("{} traps{}: it frees what malloc did not give, or frees it twice", who, at);
      case Reason::waits_for_host:
        return fmt::format("it waits{} for the host, which under warpfit does not run meanwhile", at);
      case Reason::stack_limit:
      case Reason::stack_overflow:
        add(FindingId::stack_overflow, Severity::error, "calls nest deeper than any stack allows",
            "end the recursion, or turn it into a loop");
        break;
      case Reason::wild_call:
        add(FindingId::out_of_bounds, Severity::error,
            "this call goes through a pointer that holds no device function of its type",
            "take the function's address, or build the object with virtual functions, in device code");
        break;
      case Reason::hang:
        if (is_sampled()) return fmt::format("it waits{}, perhaps for a block that --sample left out", at);
        add(FindingId::hang, Severity::error,
            "this loop never ends: it repeats itself, and no thread that can run changes what it tests",
            job_.shape.blocks() > job_.resident_blocks
                ? fmt::format("make each round move towards the end; if it waits for other blocks, note that "
                              "only {} fit on the GPU at once",
                              job_.resident_blocks)
                : "make each round move towards the end, and see that what it waits for is written on every "
                  "path");
        break;
      case Reason::instruction_limit:
        add(FindingId::hang, Severity::warning,
            fmt::format("this loop has not ended after {} instructions of its block's warps",
                        job_.instruction_limit),
            "check its bound; if it does end, raise --max-instructions");
        return "it reached --max-instructions" + at;
      case Reason::fault: break;
    }
    return "it could not go on after its error" + at;
  }

  const exec::Job& job_;
  const CpuOptions& options_;
  const Context& context_;
  RaceCheck race_check_;
  AccessPattern pattern_;
  Findings findings_;
  NanOrigins no_nans_;
  EarlyAccesses early_;
  std::vector<Accesses> late_;
  Writers writers_;
  std::unique_ptr<ShadowMemory> shadow_;
};

class BoundsAlone final : public exec::ObserverFactory {
 public:
  explicit BoundsAlone(Findings& findings) : findings_(findings) {}

  exec::Observers observers_for(exec::Block& block) override {
    exec::Observers observers;
    observers.push_back(std::make_unique<Bounds>(block, findings_));
    return observers;
  }

  // The unoptimised code will show the same fault, and better.
  bool has_seen_enough(std::uint64_t /*instructions*/) override { return has_error(findings_.all()); }

 private:
  Findings& findings_;
};

}  // namespace

void add_to(Launch& launch, const Verdict& verdict) {
  launch.totals += {.blocks_checked = verdict.outcome.blocks_run,
                    .thread_instructions = verdict.outcome.thread_instructions};
  if (!verdict.skip_reason.empty()) launch.skip_reason = verdict.skip_reason;
  for (const Finding& finding : verdict.findings) merge_finding(launch.findings, finding);
}

Verdict check_launch(const exec::Job& job, const CpuOptions& options, const Context& context) {
  constexpr std::uint64_t few_blocks = 8;
  exec::Journal journal;
  exec::Job undoable = job;
  if (job.journal == nullptr) undoable.journal = &journal;
  const auto run = [&](const exec::Job& own, RaceCheck race_check) {
    Checks checks(own, options, context, race_check);
    return checks.verdict(exec::run_grid(own, checks));
  };
  const auto has_precedent = [&] {
    return context.precedent != nullptr && context.precedent->state == Precedent::State::known;
  };
  if (has_precedent()) {
    if (Verdict verdict = run(undoable, RaceCheck::by_precedent); has_precedent()) return verdict;
    undoable.journal->undo();
  }
  // What a kernel allocates or launches cannot be undone.
  if (exec::blocks_to_run(job) > few_blocks && !job.program.has_heap_call) {
    try {
      return run(undoable, RaceCheck::presuming_read_only);
    } catch (const WrittenAfterAll&) {
      undoable.journal->undo();
    }
  }
  return run(job, RaceCheck::in_full);
}

std::vector<Finding> check_optimised(exec::Job job, const CpuOptions& options) {
  exec::Journal journal;
  job.journal = &journal;
  job.is_trial = true;
  Findings findings(job, options);
  BoundsAlone factory(findings);
  const exec::Outcome outcome = exec::run_grid(job, factory);
  journal.undo();
  if (outcome.stop && outcome.stop->reason == Reason::stack_limit) {
    add_stop(findings, *outcome.stop, FindingId::stack_overflow, Severity::error,
             fmt::format("this call takes a thread's stack over its limit of {} bytes", job.stack_limit),
             "raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, bytes), or turn the recursion into "
             "a loop");
  }
  std::vector<Finding> all = findings.all();
  std::erase_if(all, [](const Finding& finding) { return finding.id == FindingId::out_of_bounds; });
  return all;
}

}  // namespace warpfit::checks
