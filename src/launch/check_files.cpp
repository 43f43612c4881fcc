#include "launch/check_files.hpp"

#include <unistd.h>

#include <fstream>

#include "launch/launch_json.hpp"
#include "support/error.hpp"

namespace warpfit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, file, line)

// Not Finding's own conversion: its table of severities is destroyed before the program's last results are
// written.
template <class Record, class Visit>
void for_each_field(Record& fault, const Visit& visit) {
  auto& finding = fault.finding;
  std::apply([&](auto&... fields) { (visit(fields), ...); },
             std::tie(finding.id, finding.message, finding.fix, finding.file, finding.line, fault.callers,
                      fault.library, fault.other, fault.other_role, fault.has_thread, fault.block,
                      fault.thread, fault.buffer, fault.offset, fault.call_stack));
}

void to_json(nlohmann::json& list, const Fault& fault) {
  list.push_back(fault.finding.severity == Severity::error);
  for_each_field(fault, [&](const auto& field) { list.push_back(field); });
}

void from_json(const nlohmann::json& list, Fault& fault) {
  std::size_t index = 0;
  fault.finding.severity = list.at(index).get<bool>() ? Severity::error : Severity::warning;
  for_each_field(fault, [&](auto& field) { list.at(++index).get_to(field); });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OtherBlock, shape, is_safe, id, reason, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckedLaunch, symbol, shape, call_stack, count, blocks, blocks_checked,
                                   thread_instructions, faults, obstacle, other_blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suppression, id, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelResources, symbol, resources)

void to_json(nlohmann::json& list, const Device& device) {
  list = {device.name, device.architecture.capability, device.sms, device.gb_per_second};
}

void from_json(const nlohmann::json& list, Device& device) {
  device = {list.at(0), find_architecture(list.at(1)), list.at(2), list.at(3)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckRequest, device, kernels, resources, library_roots, suppressions,
                                   sample, instruction_limit, cores, tries_other_blocks, keeps_going,
                                   capture_directory)

namespace {

using nlohmann::json;

constexpr int version = 1;

void require_version(const json& record) {
  if (record.value("version", 0) != version)
    throw Error(
        "the command and its stand-in runtime are of different versions: build or install warpfit again");
}

void append(const fs::path& file, json record) {
  record["version"] = version;
  // A program may start others, which write here too.
  record["process"] = getpid();
  std::ofstream stream(file, std::ios::app);
  stream << to_line(record) + '\n' << std::flush;
  if (!stream) throw Error("cannot write {}", file.string());
}

}  // namespace

void write_request(const fs::path& directory, const CheckRequest& request) {
  write_file(directory / "request.json", to_line({{"version", version}, {"request", request}}));
}

CheckRequest read_request(const fs::path& directory) {
  const json record = json::parse(read_file(directory / "request.json"));
  require_version(record);
  return record.at("request");
}

ResultLog::ResultLog(const fs::path& directory) : file_(directory / "result.jsonl") {}

void ResultLog::add_launch(std::size_t number, const CheckedLaunch& launch) const {
  append(file_, {{"number", number}, {"launch", launch}});
}

void ResultLog::add_fault(const Fault& fault) const { append(file_, {{"fault", fault}}); }

void ResultLog::add_problem(const std::string& problem, bool ends_program) const {
  append(file_, {{"problem", problem}, {"ends_program", ends_program}});
}

CheckResult take_result(const fs::path& directory) {
  CheckResult result;
  std::map<std::pair<int, std::size_t>, std::size_t> positions;
  std::ifstream lines(directory / "result.jsonl");
  for (std::string line; std::getline(lines, line);) {
    const json record = json::parse(line, nullptr, false);
    if (record.is_discarded()) {
      result.problems.emplace_back("the program ended while a result was being written");
      continue;
    }
    require_version(record);
    if (record.contains("launch")) {
      const auto [position, is_new] =
          positions.try_emplace({record.at("process"), record.at("number")}, result.launches.size());
      if (is_new) result.launches.emplace_back();
      result.launches[position->second] = record.at("launch");
    } else if (record.contains("fault")) {
      result.faults.push_back(record.at("fault"));
    } else {
      result.problems.push_back(record.at("problem"));
      result.was_ended |= record.at("ends_program").get<bool>();
    }
  }
  fs::remove(directory / "result.jsonl");
  return result;
}

}  // namespace warpfit
