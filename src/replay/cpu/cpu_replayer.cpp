#include <unistd.h>

#include <algorithm>

#include "exec/grid.hpp"
#include "exec/overruns.hpp"
#include "replay/cpu/predictor.hpp"
#include "replay/layout.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

// The content of each span. A guard has none: here an overrun ends the run.
using Contents = std::vector<std::vector<std::byte>>;

// Some words of a span, for one core to work on.
struct Piece {
  std::span<std::byte> of(const Range& whole) const {
    return {reinterpret_cast<std::byte*>(whole.address) + 8 * first,
            std::min(8 * end, whole.bytes) - 8 * first};
  }

  std::size_t span;
  std::uint64_t first;
  std::uint64_t end;
};

bool are_equal(const Piece& piece, const Range& one, const Range& other) {
  return std::memcmp(piece.of(one).data(), piece.of(other).data(), piece.of(one).size()) == 0;
}

void require_room(const Snapshot& snapshot) {
  // The live buffers, the start state and the original's results.
  constexpr double copies = 3;
  double bytes = 0;
  for (const Buffer& buffer : snapshot.buffers) bytes += copies * static_cast<double>(buffer.bytes);
  const double room = 0.8 * static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes > room)
    throw Error("verifying a launch on the CPU takes {:.0f} GB here, which is too much; run a smaller size",
                bytes / 1e9);
}

class CpuReplayer final : public Replayer {
 public:
  CpuReplayer(const CpuReplay& cpu, const Replay& replay, const Launch& original, const Launch& varied)
      : cpu_(cpu),
        replay_(replay),
        spans_(spans_of(replay.original.symbol, replay.original.snapshot)),
        captured_(cpu.directory, replay.original.snapshot),
        live_(cpu.directory, replay.original.snapshot),
        original_(cpu, original, replay.original.snapshot, replay.original.snapshot, live_),
        varied_(cpu, varied, replay.varied.snapshot, replay.original.snapshot, live_),
        predictor_(cpu, replay, original, varied) {}

  Baseline baseline() override {
    run({replay_.shape, true}, as_captured(replay_.original));
    const std::vector<Range> buffers = ranges_of(replay_.original.snapshot.buffers);
    std::vector<Census> parts(pieces_.size());
    for_each_piece([&](const Piece& piece, std::size_t index) {
      const Range live = range_in(live_, piece.span);
      Census census;
      for (std::uint64_t word = piece.first; word < piece.end; ++word)
        count_word(live, word, buffers.data(), static_cast<int>(buffers.size()), census);
      parts[index] = census;
    });
    return {by_span(parts), {}};
  }

  std::vector<Difference> compare(const Candidate& candidate, const Scenario& start,
                                  const Scenario& reference) override {
    // A run here always ends the same way, so a repeat tells nothing new.
    const Question question{candidate.shape, candidate.is_original, start, reference, candidate.overrides};
    if (const auto known = std::ranges::find(answers_, question, &Answer::first); known != answers_.end())
      return known->second;
    expect(reference, candidate.overrides);
    if (candidate.is_original && start == reference) return effect_;
    run(candidate, start);
    return answers_.emplace_back(question, differences()).second;
  }

  std::vector<std::vector<double>> time(const std::vector<Candidate>& candidates, int rounds,
                                        Cache) override {
    std::vector<std::vector<double>> times;
    times.reserve(candidates.size());
    for (const Candidate& candidate : candidates)
      times.emplace_back(rounds, predictor_.microseconds(candidate));
    return times;
  }

 private:
  using Question = std::tuple<Shape, bool, Scenario, Scenario, ArgumentOverrides>;
  using Answer = std::pair<Question, std::vector<Difference>>;

  Range range_in(const MappedBuffers& buffers, std::size_t index) const {
    const Span& span = spans_[index];
    if (span.is_guard()) return {};
    const std::uint64_t offset = span.range.address - replay_.original.snapshot.buffers[span.buffer].address;
    return {reinterpret_cast<std::uint64_t>(buffers.data(span.buffer)) + offset, span.range.bytes};
  }

  // Not before a run needs it, since predicting times takes no room.
  void make_room() {
    constexpr std::uint64_t piece_words = 1 << 16;
    require_room(replay_.original.snapshot);
    for (std::size_t span = 0; span < spans_.size(); ++span) {
      const Range live = range_in(live_, span);
      start_.emplace_back(live.bytes);
      expected_.emplace_back(live.bytes);
      for (std::uint64_t first = 0; first < live.words(); first += piece_words)
        pieces_.push_back({span, first, std::min(first + piece_words, live.words())});
    }
    piece_effects_.resize(pieces_.size());
  }

  void run(const Candidate& candidate, const Scenario& scenario) {
    if (start_.empty()) make_room();
    for_each_piece([&](const Piece& piece, std::size_t) {
      const Range start = range_of(start_[piece.span]);
      if (started_as_.empty() || started_as_[piece.span] != scenario[piece.span]) {
        const Range captured = range_in(captured_, piece.span);
        for (std::uint64_t word = piece.first; word < piece.end; ++word)
          store_word(start, word, start_word(captured, scenario[piece.span], word));
      }
      std::ranges::copy(piece.of(start), piece.of(range_in(live_, piece.span)).begin());
    });
    started_as_ = scenario;
    exec::OverrunWatch watch;
    const exec::Outcome outcome = exec::run_grid(
        (candidate.is_original ? original_ : varied_).job(candidate.shape, candidate.overrides), watch);
    if (outcome.stop || watch.has_seen_one()) throw_failure(outcome.stop);
  }

  void expect(const Scenario& reference, const ArgumentOverrides& overrides) {
    if (reference == known_reference_ && overrides == known_overrides_) return;
    known_reference_.clear();
    known_overrides_ = overrides;
    run({replay_.shape, true, overrides}, reference);
    for_each_piece([&](const Piece& piece, std::size_t index) {
      std::ranges::copy(piece.of(range_in(live_, piece.span)),
                        piece.of(range_of(expected_[piece.span])).begin());
      piece_effects_[index] = difference_in(piece, {});
    });
    effect_ = by_span(piece_effects_);
    known_reference_ = reference;
  }

  std::vector<Difference> differences() const {
    std::vector<Difference> parts(pieces_.size());
    for_each_piece([&](const Piece& piece, std::size_t index) {
      const bool is_as_expected =
          started_as_[piece.span] == known_reference_[piece.span] &&
          are_equal(piece, range_in(live_, piece.span), range_of(expected_[piece.span]));
      parts[index] = is_as_expected ? piece_effects_[index] : difference_in(piece, effect_[piece.span]);
    });
    return by_span(parts);
  }

  Difference difference_in(const Piece& piece, const Difference& effect) const {
    const Element element = started_as_[piece.span].element;
    const Tolerance tolerance = tolerance_for(element, replay_.tolerance, effect);
    const std::array ranges{range_of(start_[piece.span]), range_of(expected_[piece.span]),
                            range_in(live_, piece.span)};
    Difference sum;
    if (are_equal(piece, ranges[0], ranges[1]) && are_equal(piece, ranges[0], ranges[2])) return sum;
    for (std::uint64_t word = piece.first; word < piece.end; ++word) {
      compare_word(element, tolerance, word, load_word(ranges[0], word), load_word(ranges[1], word),
                   load_word(ranges[2], word), sum);
    }
    return sum;
  }

  template <class Sum>
  std::vector<Sum> by_span(const std::vector<Sum>& parts) const {
    std::vector<Sum> sums(spans_.size());
    for (std::size_t index = 0; index < parts.size(); ++index) {
      sums[pieces_[index].span].merge(
          parts[index], [](auto& sum, auto part) { sum += part; },
          [](auto& sum, auto part) { sum = std::min(sum, part); },
          [](auto& sum, auto part) { sum = std::max(sum, part); });
    }
    return sums;
  }

  void for_each_piece(const std::function<void(const Piece&, std::size_t index)>& work) const {
    parallel_for(pieces_.size(), cpu_.options.cores,
                 [&](std::size_t index, std::size_t) { work(pieces_[index], index); });
  }

  const CpuReplay& cpu_;
  const Replay& replay_;
  std::vector<Span> spans_;
  MappedBuffers captured_;
  MappedBuffers live_;
  LoadedCode original_;
  LoadedCode varied_;
  Predictor predictor_;

  std::vector<Piece> pieces_;
  Scenario started_as_;
  Contents start_;
  Scenario known_reference_;
  ArgumentOverrides known_overrides_;
  Contents expected_;
  std::vector<Difference> piece_effects_;
  std::vector<Difference> effect_;
  std::vector<Answer> answers_;
};

}  // namespace

std::unique_ptr<Replayer> CpuReplay::open(const Replay& replay, const Launch& original,
                                          const Launch& varied) const {
  return std::make_unique<CpuReplayer>(*this, replay, original, varied);
}

}  // namespace warpfit
