#include "model/device.hpp"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <vector>

#include "support/error.hpp"
#include "support/near_names.hpp"

namespace warpfit {
namespace {

std::string normalised(std::string_view name) {
  std::string key;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) key += static_cast<char>(std::tolower(letter));
  }
  for (const char* brand : {"nvidia", "geforce", "tesla"}) boost::erase_all(key, brand);
  return key;
}

bool names_capability(const std::string& key, int capability) {
  for (const char* prefix : {"", "sm", "compute"}) {
    for (const char* suffix : {"", "a", "f"}) {
      if (key == fmt::format("{}{}{}", prefix, capability, suffix)) return true;
    }
  }
  return false;
}

}  // namespace

const Architecture& find_architecture(int capability) {
  for (const Architecture& architecture : architectures()) {
    if (architecture.capability == capability) return architecture;
  }
  throw Error("compute capability {} is not in warpfit's device table", capability_text(capability));
}

std::string capability_text(int capability) { return fmt::format("{}.{}", capability / 10, capability % 10); }

Device device_like(std::string_view name, int capability) {
  const std::string key = normalised(name);
  const Card* longest = nullptr;
  for (const Card& card : cards()) {
    if (card.capability == capability && key.starts_with(card.key) &&
        (longest == nullptr || card.key.size() > longest->key.size()))
      longest = &card;
  }
  return find_device(longest != nullptr ? std::string(longest->key) : std::to_string(capability));
}

const Card& nearest_card(const Device& device) {
  return *std::ranges::min_element(cards(), {}, [&](const Card& card) {
    return std::tuple(std::abs(card.capability - device.architecture.capability),
                      device.sms == 0 ? 0 : std::abs(card.sms - device.sms),
                      device.sms == 0 ? 0 : std::abs(card.gb_per_second - device.gb_per_second));
  });
}

Device with_some_sms(Device device) {
  if (device.sms == 0) device.sms = nearest_card(device).sms;
  return device;
}

Device find_device(std::string_view name) {
  const std::string key = normalised(name);
  std::vector<std::string> keys;
  for (const Architecture& architecture : architectures()) {
    if (names_capability(key, architecture.capability)) {
      return {fmt::format("sm_{}", architecture.capability), architecture};
    }
    keys.push_back(fmt::format("sm_{}", architecture.capability));
  }
  for (const Card& card : cards()) {
    if (key == card.key || key == normalised(card.name)) {
      return {std::string(card.name), find_architecture(card.capability), card.sms, 1.0 * card.gb_per_second};
    }
    keys.emplace_back(card.key);
  }
  throw InputError(
      "unknown device '{}'.{} `warpfit devices` lists them all; a compute capability such as sm_86 works too",
      name, did_you_mean(key, keys));
}

}  // namespace warpfit
