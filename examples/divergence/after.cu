// The same tasks, sorted so that a warp's lanes agree, and with enough warps to fill each SM.
//   warpfit check examples/divergence/after.cu -I include [-- TASKS]
#include <warpfit/for_each.cuh>

#include "tasks.cuh"

template <class Work>
struct Answer {
  __device__ void operator()(int i) const { answers[i] = Work()(tasks[i]); }

  const Task* tasks;
  unsigned* answers;
};

template <class Work>
void answer_all(const char* name, const std::vector<Task>& tasks) {
  run<Work>(name, tasks, [](const Task* in, unsigned* out, int n) {
    warpfit::for_each(n, Answer<Work>{in, out});
  });
}

int main(int argc, char** argv) {
  std::vector<Task> tasks = make_tasks(argc, argv);
  // The longest go first, so that none is left running alone at the end.
  std::stable_sort(tasks.begin(), tasks.end(), [](Task a, Task b) {
    return a.steps != b.steps ? a.steps > b.steps : a.is_shaken < b.is_shaken;
  });
  answer_all<Branch>("branch", tasks);
  answer_all<Loop>("loop", tasks);
  answer_all<Uniform>("full SMs", tasks);
}
