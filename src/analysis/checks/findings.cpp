#include "analysis/checks/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/checks/conflict.hpp"
#include "analysis/checks/names.hpp"
#include "support/text.hpp"

namespace warpfit::checks {

void make_doubtful(Finding& finding) {
  if (std::exchange(finding.severity, Severity::warning) == Severity::error)
    finding.message += "; this may only follow from what was skipped";
}

bool Findings::is_library(std::string_view file) const {
  return is_library_file(file, options_.library_roots);
}

bool Findings::is_in_library(const exec::Op& op) const {
  return is_library(job_.program.kernel.places[op.source->place].file);
}

Findings::Line Findings::line_of(const exec::Op& op) const {
  const ptx::Place& place = job_.program.kernel.own_place(op.source->place, options_.library_roots);
  return {place.file, place.line};
}

Finding Findings::finding_at(const exec::Op& op) const {
  const std::vector<ptx::Place>& places = job_.program.kernel.places;
  Finding finding;
  for (std::uint32_t at = op.source->place; at != 0; at = places[at].caller) {
    SourceLine line{std::string(places[at].file), places[at].line};
    if (!is_library(line.file)) {
      finding.callers.push_back(std::move(line));
    } else if (at == op.source->place) {
      finding.library = std::move(line);
    }
  }
  const auto [file, line] = line_of(op);
  finding.place.file = file;
  finding.place.line = line;
  if (!finding.callers.empty()) finding.callers.erase(finding.callers.begin());
  return finding;
}

void Findings::add(std::uint64_t block, std::uint64_t rank, const Occurrence& occurrence,
                   const std::function<Message()>& word) {
  const Line line = line_of(occurrence.op);
  const Line other = occurrence.other != nullptr ? line_of(*occurrence.other) : Line{};
  const Line second = occurrence.id == FindingId::race ? other : line;
  const std::uint32_t first_in_warp = occurrence.warp * exec::lane_count;
  const std::uint64_t first_in_grid = block * volume(job_.shape.block) + first_in_warp;

  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[{std::min(line, second), std::max(line, second), occurrence.id}];
  const bool is_doubtful = doubted_.contains(block);
  const std::tuple order{-static_cast<int>(is_doubtful ? Severity::warning : occurrence.severity),
                         -occurrence.clarity, rank};
  const auto kind = [](const auto& tuple) { return std::pair(std::get<0>(tuple), std::get<1>(tuple)); };
  if (kind(order) > kind(entry.order)) return;
  if (kind(order) < kind(entry.order)) entry = {};
  entry.first_thread = std::min(entry.first_thread, first_in_grid + exec::first_lane(occurrence.lanes));
  entry.last_thread = std::max(entry.last_thread, first_in_grid + exec::last_lane(occurrence.lanes));
  entry.occurrences += std::popcount(occurrence.lanes);
  if (order >= entry.order) return;

  Message text = word();
  const bool is_new = entry.finding.message.empty();
  entry.order = order;
  entry.verb = std::move(text.verb);
  Finding& finding = entry.finding = finding_at(occurrence.op);
  finding.id = occurrence.id;
  finding.severity = occurrence.severity;
  finding.message = std::move(text.message);
  finding.fix = std::move(text.fix);
  finding.other = {std::string(other.first), other.second};
  finding.other_role = std::move(text.other_role);
  finding.has_thread = true;
  finding.block = exec::coordinates_of(block, job_.shape.grid);
  finding.thread = exec::coordinates_of(first_in_warp + exec::first_lane(occurrence.lanes), job_.shape.block);
  finding.buffer = std::move(text.buffer);
  finding.offset = text.offset;
  finding.remedy = text.remedy;
  finding.length_parameter = text.length_parameter;
  if (is_doubtful) make_doubtful(finding);
  if (is_new && on_news_) on_news_(all());
}

void Findings::explain(FindingId id, const exec::Op& op) {
  const std::scoped_lock lock(mutex_);
  explained_.emplace(id, line_of(op));
}

void Findings::doubt(std::uint64_t block) {
  const std::scoped_lock lock(mutex_);
  doubted_.insert(block);
}

void Findings::clear() {
  doubted_.clear();
  entries_.clear();
  explained_.clear();
}

std::string Findings::threads_of(const Entry& entry) const {
  const Shape& shape = job_.shape;
  if (job_.dialect == Dialect::triton) {
    const std::uint64_t first = entry.first_thread / volume(shape.block);
    return first == entry.last_thread / volume(shape.block)
               ? fmt::format("program {} {}s ", position_in(shape.grid, first), entry.verb)
               : fmt::format("several programs {} ", entry.verb);
  }
  const bool is_linear = shape.blocks() == shape.grid[0] && volume(shape.block) == shape.block[0];
  if (entry.first_thread == entry.last_thread)
    return is_linear ? fmt::format("thread {} {}s ", entry.first_thread, entry.verb)
                     : fmt::format("a thread {}s ", entry.verb);
  if (!is_linear) return fmt::format("threads {} ", entry.verb);
  const bool has_gaps = entry.occurrences <= entry.last_thread - entry.first_thread;
  return fmt::format("{}threads {} to {} {} ", has_gaps ? "some of " : "", entry.first_thread,
                     entry.last_thread, entry.verb);
}

// Blocks that share an array, and code that counts on lockstep, race between nearly all lines that touch it,
// for one cause. Races between warps stay apart, since each pair of lines needs a barrier of its own.
std::map<const Findings::Entry*, std::set<int>> Findings::join_races() const {
  std::map<const Entry*, std::set<int>> lines_of;
  // By array, file, and the other line if that lies in another file.
  std::map<std::tuple<std::string, std::string, Line>, const Entry*> leaders;
  for (const Distance distance : {Distance::other_block, Distance::same_warp}) {
    for (const auto& [key, entry] : entries_) {
      const Finding& finding = entry.finding;
      // What is suppressed must not take other lines with it.
      if (finding.id != FindingId::race || finding.severity != Severity::error ||
          -std::get<1>(entry.order) != static_cast<int>(distance) ||
          is_suppressed(finding, options_.suppressions))
        continue;
      const bool is_in_one_file = finding.other.file == finding.place.file;
      const Line elsewhere = is_in_one_file ? Line{} : Line{finding.other.file, finding.other.line};
      const Entry* const leader =
          leaders.try_emplace({finding.buffer, finding.place.file, elsewhere}, &entry).first->second;
      std::set<int>& lines = lines_of[leader];
      if (is_in_one_file && leader != &entry && !lines.contains(finding.place.line) &&
          !lines.contains(finding.other.line))
        continue;
      lines.insert(finding.place.line);
      if (is_in_one_file) lines.insert(finding.other.line);
      lines_of.try_emplace(&entry);
    }
  }
  return lines_of;
}

// A race with a block's start or end has one line. One with an access of that block says more.
bool Findings::is_told_by_other_race(const Key& key) const {
  const auto& [first, line, id] = key;
  return id == FindingId::race && first == Line{} &&
         std::ranges::any_of(entries_, [&, line = line](const auto& other) {
           const auto& [one, two, other_id] = other.first;
           return other_id == FindingId::race && one != Line{} && (one == line || two == line) &&
                  -std::get<1>(other.second.order) == static_cast<int>(Distance::same_cluster) &&
                  other.second.finding.is_error() &&
                  !is_suppressed(other.second.finding, options_.suppressions);
         });
}

std::vector<Finding> Findings::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> findings;
  const auto joined = join_races();
  // An array that was never filled is one fault, wherever it is read.
  std::set<std::pair<std::string, std::string>> unwritten;
  for (const auto& [key, entry] : entries_) {
    const auto lines = joined.find(&entry);
    if (explained_.contains({std::get<2>(key), std::get<0>(key)}) ||
        (lines != joined.end() && lines->second.empty()))
      continue;
    if (entry.finding.id == FindingId::uninitialized_read &&
        !is_suppressed(entry.finding, options_.suppressions) &&
        !unwritten.emplace(entry.finding.buffer, entry.finding.fix).second)
      continue;
    if (is_told_by_other_race(key)) continue;
    Finding& finding = findings.emplace_back(entry.finding);
    if (!entry.verb.empty()) finding.message.insert(0, threads_of(entry));
    const std::size_t lines_shown = finding.other.file == finding.place.file ? 2 : 1;
    if (lines != joined.end() && lines->second.size() > lines_shown)
      finding.message += fmt::format("; lines {} all race on it", fmt::join(lines->second, ", "));
  }
  return findings;
}

}  // namespace warpfit::checks
