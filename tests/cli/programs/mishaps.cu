// Launches a sound kernel, and then does each thing that its arguments name.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

__global__ void fill(int* values) { values[threadIdx.x] = 1; }

int main(int count, char** words) {
  int* values = nullptr;
  cudaMalloc(&values, 32 * sizeof(int));
  fill<<<1, 32>>>(values);
  for (int index = 1; index < count; ++index) {
    const std::string word = words[index];
    if (word == "fault") fill<<<1, 64>>>(values);
    if (word == "leave-a-child" && fork() == 0) {
      setsid();
      std::ofstream(std::getenv("READY")) << getpid();
      for (;;) pause();
    }
    while (word == "hang") pause();
  }
}
