// The library beside CUB, the byte floor and hand-written kernels. Every output is verified before it is
// timed. Arguments are the powers of two to run; there are defaults. CSV goes to standard output.
// `library-bench conflicts [ITEMS...]` runs the schedules instead.
#include "conflicts.cuh"
#include "ragged.cuh"

namespace {

// The hand-written ways take up to 0.1 s a call at this size, so they run at no other.
constexpr int headline_power = 27;

template <class T>
void race_all(const std::vector<int>& powers) {
  race_ragged<T>(five_hundred, total_of(five_hundred, 500), true);
  for (const int power : powers) {
    race_flat<T>(1 << power);
    for (const Lengths& lengths : distributions(1 << power))
      race_ragged<T>(lengths, 1 << power, power == headline_power);
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count > 1 && std::string(words[1]) == "conflicts") {
    race_conflicts({words + 2, words + count});
    return 0;
  }
  std::vector<int> powers{16, 18, 20, 22, 24, headline_power, 30};
  if (count > 1) powers.clear();
  for (int index = 1; index < count; ++index) {
    powers.push_back(std::atoi(words[index]));
    if (powers.back() < 16 || powers.back() > 30) throw warpfit::error("give powers of two from 16 to 30");
  }
  Race::print_header();
  for (const int pitch : {30001, 30002, 30208}) race_image(30001, 20003, pitch);
  race_all<float>(powers);
  race_all<double>(powers);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
