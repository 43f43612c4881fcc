// Dilates a picture of any width: first with a warp to a block, then with a block of 10 x 10.
//   warpfit check examples/image/before.cu [-- FILE-OR-WIDTHxHEIGHT [RESULT.png]]
#include "guarded.cuh"

int main(int argc, char** argv) {
  Picture picture = open_picture(argc, argv);
  const std::vector<Pixel> expected = dilate_on_host(picture);
  const DeviceArray<Pixel> in(picture.pixels);

  const DeviceArray<Pixel> by_rows(expected.size());
  const dim3 row(32);
  dilate_guarded<<<grid_over(picture, row), row>>>(in.data(), by_rows.data(), picture.width, picture.height);
  require_equal("blocks of 32", by_rows.read(), expected);

  const DeviceArray<Pixel> by_squares(expected.size());
  const dim3 square(10, 10);
  dilate_guarded<<<grid_over(picture, square), square>>>(in.data(), by_squares.data(), picture.width,
                                                         picture.height);
  require_equal("blocks of 10 x 10", by_squares.read(), expected);

  picture.pixels = by_rows.read();
  save_result(argc, argv, picture);
}
