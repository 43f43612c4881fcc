#include <string>

#include "include/kernels.hpp"

int main(int, char** words) {
  const int count = std::stoi(words[1]);
  return last_doubled(count) == 2 * (count - 1) ? 0 : 1;
}
