#include "trace/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <map>
#include <set>

#include "core/launch_json.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace warpfit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RepeatedCall, kind, site, count, bytes, microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Activity, kind, name, stream, start, end)

namespace {

using nlohmann::json;

// The command makes this file beforehand, so that there is room in it when the disk is full.
constexpr const char* failure_name = "failure";
constexpr std::size_t failure_bytes = 1024;
constexpr const char* records_name = "records.jsonl";
constexpr const char* progress_name = "progress";

struct StoredTotals {
  Totals totals{};
  std::uint64_t is_running = 1;
};

// Gives the cause of a failure, or 0. No file is kept open, since the program may close any descriptor.
int put(const fs::path& file, int flags, std::size_t offset, std::string_view bytes) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
  if (descriptor < 0) return errno;
  int cause = 0;
  for (std::size_t done = 0; done < bytes.size() && cause == 0;) {
    const ssize_t written =
        pwrite(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) cause = errno;
    done += std::max<ssize_t>(written, 0);
  }
  close(descriptor);
  return cause;
}

void put_or_fail(const fs::path& directory, const std::string& name, int flags, std::size_t offset,
                 std::string_view bytes) {
  const int cause = put(log_directory(directory) / name, flags, offset, bytes);
  if (cause == 0) return;
  const std::string why = fmt::format("results cannot be written in {} ({}); make room there, or set TMPDIR",
                                      directory.parent_path().string(), std::strerror(cause));
  if (put(log_directory(directory) / failure_name, 0, 0, why + '\0') != 0)
    std::fprintf(stderr, "warpfit: %s\n", why.c_str());
  throw Error("{}", why);
}

void append(const fs::path& directory, const json& record) {
  // The line before may have been cut short.
  put_or_fail(directory, records_name, O_APPEND, 0, '\n' + to_line(record));
}

void read_totals(const fs::path& file, std::size_t record, Launch& launch) {
  StoredTotals stored;
  std::ifstream(file, std::ios::binary)
      .seekg(static_cast<std::streamoff>(record * sizeof stored))
      .read(reinterpret_cast<char*>(&stored), sizeof stored);
  launch.totals = stored.totals;
  if (stored.is_running == 0) return;
  launch.totals += {.count = 1, .blocks = launch.shape.blocks()};
  launch.skip_reason = interrupted() ? "warpfit was stopped while it ran" : "the program ended while it ran";
}

std::vector<Launch> read_records(const fs::path& directory, Run& run, std::vector<std::string>& problems) {
  std::string failure;
  std::getline(std::ifstream(directory / failure_name), failure, '\0');
  if (!failure.empty()) problems.push_back(failure), run.exit_code = 0;
  std::vector<Launch> launches;
  std::map<std::pair<std::string, std::size_t>, std::size_t> positions;
  std::map<std::string, bool> is_unfinished;
  std::map<std::tuple<std::string, RepeatedCall::Kind, SourceLine>, RepeatedCall> repeated_calls;
  std::ifstream lines(directory / records_name);
  for (std::string line; std::getline(lines, line);) {
    if (line.empty()) continue;
    const json record = json::parse(line, nullptr, false);
    if (record.is_discarded()) {
      if (failure.empty() && !interrupted())
        problems.emplace_back("the program ended while a result was being written");
    } else if (record.contains("launch")) {
      const auto [position, is_new] =
          positions.try_emplace({record.at("process"), record.at("record")}, launches.size());
      (is_new ? launches.emplace_back() : launches[position->second]) = record.at("launch");
    } else if (record.contains("finding")) {
      merge_finding(run.findings, record.at("finding"));
    } else if (record.contains("repeated")) {
      const RepeatedCall call = record.at("repeated");
      repeated_calls[{record.at("process"), call.kind, call.site}] = call;
    } else if (record.contains("activity")) {
      run.activities.push_back(record.at("activity"));
    } else if (record.contains("calls_libraries")) {
      run.calls_libraries = true;
    } else if (record.contains("is_unfinished")) {
      is_unfinished[record.at("process")] = record.at("is_unfinished");
    } else {
      problems.push_back(record.at("problem"));
      if (record.at("ends_program")) run.exit_code = 0;
    }
  }
  for (const auto& [key, call] : repeated_calls) run.repeated_calls.push_back(call);
  for (const auto& [key, position] : positions)
    read_totals(directory / key.first, key.second, launches[position]);
  for (const auto& [process, has_more] : is_unfinished) {
    if (has_more && !interrupted())
      problems.emplace_back("a process crashed or skipped its exit handlers, so launches may be missing");
  }
  return launches;
}

}  // namespace

void prepare_log(const fs::path& directory, const TraceRequest& request) {
  create_capture_directory(directory);
  fs::create_directories(log_directory(directory));
  if (!request.readback_store.empty()) fs::create_directories(request.readback_store);
  write_trace_request(directory, request);
  write_file(log_directory(directory) / failure_name, std::string(failure_bytes, '\0'));
}

TraceWriter::TraceWriter(fs::path directory)
    : directory_(std::move(directory)),
      started_(std::chrono::steady_clock::now().time_since_epoch().count()) {}

// A program may start others, which write here too.
std::string TraceWriter::process() const { return fmt::format("{}-{}", started_, getpid()); }

std::size_t TraceWriter::add(const Launch& launch) {
  const std::size_t record = records_++;
  set_totals(record, launch.totals);
  replace(record, launch);
  return record;
}

void TraceWriter::replace(std::size_t record, const Launch& launch) const {
  append(directory_, {{"process", process()}, {"record", record}, {"launch", launch}});
}

void TraceWriter::set_totals(std::size_t record, const Totals& totals, bool is_running) const {
  const StoredTotals stored{totals, is_running ? 1U : 0U};
  put_or_fail(directory_, process(), 0, record * sizeof stored,
              {reinterpret_cast<const char*>(&stored), sizeof stored});
}

void TraceWriter::add(const Finding& finding) const { append(directory_, {{"finding", finding}}); }

void TraceWriter::note_library_call() const { append(directory_, {{"calls_libraries", true}}); }

void TraceWriter::add(const Activity& activity) {
  if (activities_++ < most_activities) append(directory_, {{"activity", activity}});
}

void TraceWriter::set(const RepeatedCall& call) const {
  append(directory_, {{"process", process()}, {"repeated", call}});
}

// No result depends on it, so a failure is none.
void TraceWriter::set_progress(const std::string& text) const {
  put(log_directory(directory_) / progress_name, 0, 0, text + '\0');
}

void TraceWriter::add_problem(const std::string& problem, bool ends_program) const {
  append(directory_, {{"problem", problem}, {"ends_program", ends_program}});
}

void TraceWriter::set_unfinished(bool is_unfinished) const {
  append(directory_, {{"process", process()}, {"is_unfinished", is_unfinished}});
}

std::string read_progress(const fs::path& directory) {
  std::string text;
  std::getline(std::ifstream(log_directory(directory) / progress_name), text, '\0');
  return text;
}

void collect_log(Trace& trace, Run run, std::vector<std::string> problems) {
  Capture& capture = trace.capture;
  std::map<std::pair<LaunchKey, bool>, std::size_t> positions;
  // Then it was warpfit that ended the program.
  if (interrupted()) run.exit_code = 0;
  for (Launch& launch : read_records(log_directory(capture.directory), run, problems)) {
    // This is left of a launch that began under one record and ended under another.
    if (launch.totals.count == 0 && launch.gpu.empty()) continue;
    launch.label = run.label;
    const auto [position, is_new] =
        positions.try_emplace({key_of(launch), launch.has_more_shapes}, capture.launches.size());
    if (is_new) {
      capture.launches.push_back(std::move(launch));
    } else {
      merge_launch(capture.launches[position->second], launch);
    }
  }
  std::set<std::string> told;
  for (const std::string& problem : problems) {
    if (told.insert(problem).second) capture.problems.push_back(with_label(run.label, problem));
  }
  run.has_problems = !problems.empty();
  if (capture.exit_code == 0) capture.exit_code = run.exit_code;
  trace.runs.push_back(std::move(run));
  std::ranges::move(collect_readbacks(capture.directory), std::back_inserter(trace.readbacks));
  fs::remove_all(log_directory(capture.directory));
}

}  // namespace warpfit
