// Items that share particles, on the host, numbered as a modelling tool would number them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

struct Mesh {
  int count() const { return static_cast<int>(corners.size() / each); }
  int particles() const { return static_cast<int>(places.size()); }

  std::string name;
  int each;  // corners of an item
  std::vector<std::array<float, 3>> places;
  std::vector<int> corners;
};

using Step = std::array<int, 3>;

// Puts each shape at each point of a lattice, where it fits. A shape lists its corners after the first.
inline Mesh lattice(const std::string& name, int about, int dimensions,
                    const std::vector<std::vector<Step>>& shapes) {
  const int side = static_cast<int>(std::ceil(std::pow(1.0 * about / shapes.size(), 1.0 / dimensions))) + 1;
  const Step sides{side, dimensions > 1 ? side : 1, dimensions > 2 ? side : 1};
  Mesh mesh{name, static_cast<int>(shapes[0].size()) + 1, {}, {}};
  for (int point = 0; point < sides[0] * sides[1] * sides[2]; ++point) {
    const Step at{point % side, point / side % side, point / side / side};
    mesh.places.push_back({1.0F * at[0], 1.0F * at[1], 1.0F * at[2]});
    const auto is_inside = [&](const Step& step) {
      for (int axis = 0; axis < 3; ++axis) {
        if (at[axis] + step[axis] < 0 || at[axis] + step[axis] >= sides[axis]) return false;
      }
      return true;
    };
    for (const std::vector<Step>& shape : shapes) {
      if (!std::all_of(shape.begin(), shape.end(), is_inside)) continue;
      mesh.corners.push_back(point);
      for (const Step& step : shape)
        mesh.corners.push_back(point + step[0] + side * (step[1] + side * step[2]));
    }
  }
  return mesh;
}

inline Mesh rope(int about) { return lattice("rope", about, 1, {{{1, 0, 0}}}); }

inline Mesh net(int about) { return lattice("net", about, 2, {{{1, 0, 0}}, {{0, 1, 0}}}); }

// Links against stretching, shearing and bending.
inline Mesh cloth(int about) {
  return lattice("cloth", about, 2,
                 {{{1, 0, 0}}, {{0, 1, 0}}, {{1, 1, 0}}, {{-1, 1, 0}}, {{2, 0, 0}}, {{0, 2, 0}}});
}

// Six to a cube: one for each path along its edges from a corner to the opposite one.
inline Mesh tetrahedra(int about) {
  std::vector<std::vector<Step>> shapes;
  Step axes{0, 1, 2};
  do {
    Step corner{};
    shapes.emplace_back();
    for (const int axis : axes) {
      corner[axis] = 1;
      shapes.back().push_back(corner);
    }
  } while (std::next_permutation(axes.begin(), axes.end()));
  return lattice("tetrahedra", about, 3, shapes);
}

inline Mesh random_graph(int count, int mean_degree = 12) {
  std::mt19937 bits(count);
  Mesh mesh{
      "random graph", 2, std::vector<std::array<float, 3>>(2 + 2 * std::int64_t{count} / mean_degree), {}};
  for (auto& place : mesh.places) {
    for (float& coordinate : place) coordinate = static_cast<float>(bits() % (1 << 20)) / (1 << 16);
  }
  for (int item = 0; item < count; ++item) {
    const auto from = bits() % mesh.particles();
    mesh.corners.push_back(static_cast<int>(from));
    mesh.corners.push_back(static_cast<int>((from + 1 + bits() % (mesh.particles() - 1)) % mesh.particles()));
  }
  return mesh;
}

// The usual cure on the host: each item in turn takes the lowest colour that its particles have free.
// The caller brings the memory, so that a timing holds no page faults.
template <int Corners>
void colour_greedily(const Mesh& mesh, std::vector<int>& colours, std::vector<std::uint64_t>& taken) {
  constexpr int word_bits = 64;
  colours.resize(mesh.count());
  for (int first = 0, left = mesh.count(); left > 0; first += word_bits) {
    taken.assign(mesh.particles(), 0);
    for (size_t item = 0; item < colours.size(); ++item) {
      if (first != 0 && colours[item] >= 0) continue;
      const int* const corners = &mesh.corners[item * Corners];
      std::uint64_t free = ~std::uint64_t{0};
      for (int corner = 0; corner < Corners; ++corner) free &= ~taken[corners[corner]];
      colours[item] = -1;
      if (free == 0) continue;
      const int colour = __builtin_ctzll(free);
      for (int corner = 0; corner < Corners; ++corner) taken[corners[corner]] |= std::uint64_t{1} << colour;
      colours[item] = first + colour;
      --left;
    }
  }
}

inline std::vector<int> greedy_colours(const Mesh& mesh) {
  std::vector<int> colours;
  std::vector<std::uint64_t> taken;
  (mesh.each == 2 ? colour_greedily<2> : colour_greedily<4>)(mesh, colours, taken);
  return colours;
}

inline int count_of(const std::vector<int>& colours) {
  return colours.empty() ? 0 : *std::max_element(colours.begin(), colours.end()) + 1;
}
