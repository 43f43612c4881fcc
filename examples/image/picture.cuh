// Grey pictures on the host. Files are read and written by stb (Debian's libstb-dev).
#pragma once

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_SIMD
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>

#include "../common.cuh"

using Pixel = unsigned char;

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<Pixel> pixels;
};

// Keeps every index within an int, and the rows within a grid's 65,535.
inline constexpr int longest_side = 40'000;

inline void require_size(const Picture& picture) {
  if (std::min(picture.width, picture.height) < 1 || std::max(picture.width, picture.height) > longest_side)
    fail("the sides must lie between 1 and " + std::to_string(longest_side));
}

inline Picture draw_rings(int width, int height) {
  Picture picture{width, height, {}};
  require_size(picture);
  for (unsigned y = 0; y < static_cast<unsigned>(height); ++y) {
    for (unsigned x = 0; x < static_cast<unsigned>(width); ++x)
      picture.pixels.push_back(static_cast<Pixel>((x * x + y * y) / 200));
  }
  return picture;
}

// The first argument is a file, or a size such as 1001x601 at which to draw a picture.
inline Picture open_picture(int argc, char** argv) {
  const char* const source = argc > 1 ? argv[1] : "1001x601";
  Picture picture;
  if (char more = 0; std::sscanf(source, "%9dx%9d%c", &picture.width, &picture.height, &more) == 2)
    return draw_rings(picture.width, picture.height);

  Pixel* const pixels = stbi_load(source, &picture.width, &picture.height, nullptr, 1);
  if (pixels == nullptr) fail(std::string("cannot read ") + source + ": " + stbi_failure_reason());
  require_size(picture);
  picture.pixels.assign(pixels, pixels + picture.width * picture.height);
  stbi_image_free(pixels);
  return picture;
}

// The second argument, if there is one, names a PNG file for the result.
inline void save_result(int argc, char** argv, const Picture& result) {
  if (argc <= 2) return;
  if (stbi_write_png(argv[2], result.width, result.height, 1, result.pixels.data(), result.width) == 0)
    fail(std::string("cannot write ") + argv[2]);
  std::printf("wrote %s, %d x %d\n", argv[2], result.width, result.height);
}

// Each pixel becomes the brightest of the 3 x 3 around it.
inline std::vector<Pixel> dilate_on_host(const Picture& in) {
  std::vector<Pixel> out;
  for (int y = 0; y < in.height; ++y) {
    for (int x = 0; x < in.width; ++x) {
      Pixel brightest = 0;
      for (int row = std::max(y - 1, 0); row < std::min(y + 2, in.height); ++row) {
        const Pixel* const pixels = &in.pixels[row * in.width];
        brightest = std::max(
            brightest, *std::max_element(pixels + std::max(x - 1, 0), pixels + std::min(x + 2, in.width)));
      }
      out.push_back(brightest);
    }
  }
  return out;
}
