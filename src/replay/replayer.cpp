#include "replay/replayer.hpp"

#include "replay/layout.hpp"

namespace warpfit {

Scenario as_captured(const Code& code) {
  Scenario scenario;
  for (const Span& span : spans_of(code.symbol, code.snapshot)) {
    scenario.push_back({span.declared, span.is_guard() ? Fill::noise : Fill::captured, mix(scenario.size())});
  }
  return scenario;
}

}  // namespace warpfit
