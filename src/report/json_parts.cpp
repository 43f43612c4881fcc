#include "report/json_parts.hpp"

namespace warpfit {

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

Json json_of(const Finding& finding) {
  return {
      {"id", finding.id},           {"severity", finding.severity == Severity::error ? "error" : "warning"},
      {"file", finding.file},       {"line", finding.line},
      {"message", finding.message}, {"fix", finding.fix}};
}

}  // namespace warpfit
