// Changed bytes seldom get past a parser of text, so most changes here are of whole words and numbers.
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace {

std::vector<std::string> words_of(std::string_view text) {
  const auto in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '%';
  };
  std::vector<std::string> words;
  for (const char letter : text) {
    if (words.empty() || !in_word(letter) || !in_word(words.back().back())) words.emplace_back();
    words.back() += letter;
  }
  return words;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  constexpr std::array edges{"0",
                             "1",
                             "-1",
                             "3",
                             "33",
                             "1025",
                             "65536",
                             "2147483647",
                             "4294967295",
                             "4294967296",
                             "1099511627776",
                             "9223372036854775807",
                             "18446744073709551615",
                             "1e300"};
  std::minstd_rand random(seed);
  std::vector<std::string> words = words_of({data, size});
  if (words.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  const auto any_word = [&] {
    std::size_t at = random() % words.size();
    while (at + 1 < words.size() && words[at].size() == 1 &&
           std::isalnum(static_cast<unsigned char>(words[at][0])) == 0)
      ++at;
    return at;
  };
  const std::size_t at = any_word();
  if (random() % 5 == 0) {
    words.erase(
        words.begin() + static_cast<std::ptrdiff_t>(at),
        words.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(at + random() % 6, words.size())));
  } else {
    words[at] = std::isdigit(static_cast<unsigned char>(words[at][0])) != 0
                    ? edges.at(random() % edges.size())
                    : words[any_word()];
  }
  std::string text;
  for (const std::string& word : words) text += word;
  return text.copy(data, most);
}
