// Prints what textures, surfaces and arrays do. texture_answers.txt is what an H100 printed.
#include <cmath>
#include <cstring>
#include <string>

#include "answers.cuh"

constexpr int fetches = 512;

enum Kind { line, plane, volume, lines, planes, cube, cubes, gathered, pitched, linear };
constexpr const char* kind_names[] = {"1D",   "2D",    "3D",     "1D layers", "2D layers",
                                      "cube", "cubes", "gather", "pitched",   "linear"};

template <class T>
__global__ void fetch(cudaTextureObject_t texture, Kind kind, const float4* places, T* out) {
  const float4 at = places[threadIdx.x];
  out[threadIdx.x] = kind == line       ? tex1D<T>(texture, at.x)
                     : kind == volume   ? tex3D<T>(texture, at.x, at.y, at.z)
                     : kind == lines    ? tex1DLayered<T>(texture, at.x, at.w)
                     : kind == planes   ? tex2DLayered<T>(texture, at.x, at.y, at.w)
                     : kind == cube     ? texCubemap<T>(texture, at.x, at.y, at.z)
                     : kind == cubes    ? texCubemapLayered<T>(texture, at.x, at.y, at.z, at.w)
                     : kind == gathered ? tex2Dgather<T>(texture, at.x, at.y, 1)
                     : kind == linear   ? tex1Dfetch<T>(texture, at.x)
                     : threadIdx.x % 2  ? tex2D<T>(texture, at.x, at.y)
                                        : tex2DLod<T>(texture, at.x, at.y, at.z);
}

float between(float low, float high) { return low + (high - low) * (random_word() >> 8) / (1 << 24); }

struct Texture {
  Kind kind = plane;
  char type = 'f';  // or 's' or 'u'
  int bits = 32;
  int channels = 4;
  size_t extent[3]{13, 7, 6};
  int mode = cudaAddressModeClamp;
  bool is_normalized = false;
  bool filters = true;
  bool reads_integers = false;
  bool has_edge_values = false;

  cudaChannelFormatDesc format() const {
    return cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                 channels > 2 ? bits : 0,
                                 type == 'f'   ? cudaChannelFormatKindFloat
                                 : type == 's' ? cudaChannelFormatKindSigned
                                               : cudaChannelFormatKindUnsigned);
  }

  unsigned element() const {
    const unsigned word = random_word();
    if (type != 'f') return word;
    constexpr unsigned singles[] = {0,        1U << 31,   77,         0x80400000,
                                    0x800001, 0x7f7fffff, 0x7f800000, 0xffc00001};
    constexpr unsigned halves[] = {0, 0x8000, 7, 0x8200, 0x401, 0x7bff, 0x7c00, 0xfe01};
    if (has_edge_values && word % 4 != 0)
      return (bits == 32 ? singles : halves)[word >> 8 & (word % 64 < 4 ? 7 : 3)];
    return bits == 32 ? (word & 0x87ffffff) + 0x3c000000 : (word & 0x9fff) + 0x2800;
  }

  std::vector<float> places() const {
    std::vector<float> all;
    for (int index = 0; index < 4 * fetches; ++index) {
      const int fetch = index / 4;
      const float size = index % 4 == 3 ? 7 : extent[index % 4];
      float place = fetch < fetches / 2 ? between(0, size) : between(-1.5F * size, 2.5F * size);
      if (fetch % 4 == 1) place = std::round(place * 512) / 512;
      if (fetch % 8 == 3) place = std::round(place * 2) / 2;
      if (is_normalized && index % 4 != 3) place /= size;
      constexpr float odd[] = {NAN, INFINITY, -INFINITY, 1e20F, -1e-40F, 123456.7F, -1e-20F, -0.F};
      if (fetch >= fetches - 16 && index % 4 != 3 && kind != linear) place = odd[random_word() % 8];
      // The hardware divides by the largest approximately.
      if ((kind == cube || kind == cubes) && index % 4 != 3)
        place = index % 4 == fetch % 3 ? (fetch % 2 ? 2 : -1) : between(-1, 1);
      all.push_back(place);
    }
    return all;
  }

  void show(const std::string& what) {
    const bool is_cube = kind == cube || kind == cubes;
    if (is_cube) extent[1] = extent[0], extent[2] = kind == cube ? 6 : 18;
    const bool has_rows = kind != line && kind != lines && kind != linear;
    const bool has_layers = kind == volume || kind == lines || kind == planes || is_cube;
    const cudaExtent all{extent[0], has_rows ? extent[1] : 1, has_layers ? extent[2] : 1};
    const size_t row = all.width * channels * bits / 8;
    std::vector<char> data(row * all.height * all.depth);
    for (size_t byte = 0; byte < data.size(); byte += bits / 8) {
      const unsigned value = element();
      std::memcpy(&data[byte], &value, bits / 8);
    }
    const cudaChannelFormatDesc texel = format();
    cudaResourceDesc resource{};
    if (kind == pitched || kind == linear) {
      void* memory = nullptr;
      size_t pitch = 0;
      cudaMallocPitch(&memory, &pitch, row, all.height);
      cudaMemcpy2D(memory, pitch, data.data(), row, row, all.height, cudaMemcpyDefault);
      resource.resType = kind == linear ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
      kind == linear ? void(resource.res.linear = {memory, texel, row})
                     : void(resource.res.pitch2D = {memory, texel, all.width, all.height, pitch});
    } else {
      cudaMalloc3DArray(&resource.res.array.array, &texel,
                        {all.width, has_rows ? all.height : 0, has_layers ? all.depth : 0},
                        (kind == lines || kind == planes || kind == cubes ? cudaArrayLayered : 0) |
                            (is_cube ? cudaArrayCubemap : 0) |
                            (kind == gathered ? cudaArrayTextureGather : 0));
      const cudaMemcpy3DParms copy{nullptr,
                                   {},
                                   {data.data(), row, all.width, all.height},
                                   resource.res.array.array,
                                   {},
                                   {},
                                   all,
                                   cudaMemcpyDefault};
      cudaMemcpy3D(&copy);
    }
    cudaTextureDesc how{};
    // The axes differ, unless all clamp.
    for (int axis = 0; axis < 3; ++axis)
      how.addressMode[axis] = static_cast<cudaTextureAddressMode>(mode == 1 ? 1 : (mode + 3 * axis) % 4);
    how.filterMode = filters ? cudaFilterModeLinear : cudaFilterModePoint;
    how.readMode = type == 'f' || reads_integers ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
    how.normalizedCoords = is_normalized;
    for (float& part : how.borderColor) part = reads_integers ? 0 : between(-1.2F, 1.2F);
    cudaTextureObject_t texture = 0;
    const cudaError_t error = cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    if (error != cudaSuccess) return ::show(what.c_str(), error);
    static float4* buffer = nullptr;
    if (buffer == nullptr) cudaMalloc(&buffer, 2 * fetches * sizeof(float4));
    cudaMemcpy(buffer, places().data(), fetches * sizeof(float4), cudaMemcpyDefault);
    reads_integers ? fetch<<<1, fetches>>>(texture, kind, buffer, reinterpret_cast<int4*>(buffer + fetches))
                   : fetch<<<1, fetches>>>(texture, kind, buffer, buffer + fetches);
    show_words(what.c_str(), buffer + fetches, 4 * fetches);
    cudaDestroyTextureObject(texture);
  }
};

void textures() {
  using std::to_string;
  for (int kind = line; kind <= linear; ++kind) {
    for (int choice = 0; choice < (kind == linear ? 1 : 16); ++choice) {
      Texture texture{static_cast<Kind>(kind)};
      texture.mode = choice % 4, texture.is_normalized = choice & 4, texture.filters = choice & 8;
      if (kind > volume && choice % 5 != 0 && choice != 12) continue;
      texture.show(std::string(kind_names[kind]) + ", mode " + to_string(choice % 4) +
                   (choice & 4 ? ", normalized" : "") + (choice & 8 ? ", filtered" : ""));
    }
  }
  for (const auto& [type, bits] :
       {std::pair('f', 32), {'f', 16}, {'u', 8}, {'s', 8}, {'u', 16}, {'s', 16}, {'s', 32}}) {
    const std::string name = type + to_string(bits);
    Texture{volume, type, bits, 4, {9, 8, 7}, cudaAddressModeBorder}.show(name + " filtered");
    Texture{plane, type, bits, 1, {9, 8, 7}, cudaAddressModeBorder, false, false}.show(name +
                                                                                       " of one channel");
    Texture{gathered, type, bits, 2}.show(name + " gathered");
    Texture{linear, type, bits, 2, {99}, 0, false, false, type != 'f'}.show(name +
                                                                            " of two channels, as it is");
    Texture{volume, type, bits, 4, {9, 8, 7}, 1, false, true, type != 'f', true}.show(name +
                                                                                      " with edge values");
  }
  for (const size_t width : {300, 4096, 4097, 8191, 8193, 16383, 16385, 32767, 32769, 65535, 65537, 131071})
    Texture{line, 'f', 32, 1, {width, 1, 1}, 0, true}.show("normalized to " + to_string(width));
  Texture{plane, 'f', 32, 1, {40001, 11, 1}, 0, true}.show("normalized, wide");
  Texture{plane, 'f', 32, 1, {11, 40001, 1}, 0, true}.show("normalized, high");
  Texture{volume, 'f', 32, 1, {3001, 3, 11}, 0, true}.show("normalized, 3D");
}

__global__ void paint(cudaSurfaceObject_t flat, cudaSurfaceObject_t deep, cudaSurfaceObject_t layered,
                      uint4* out) {
  const int x = threadIdx.x - 2, y = threadIdx.y - 2;
  if (x >= 0 && x < 6 && y >= 0 && y < 5) surf2Dwrite(make_uchar4(x, y, 7, 9), flat, 4 * x, y);
  for (int z = -1; z < 4; ++z) {
    surf3Dwrite(make_float2(x, y + z), deep, 8 * x, y, z, cudaBoundaryModeZero);
    if (z >= 0 && z < 3) surf2DLayeredwrite<short>(x - 9 * y + z, layered, 2 * x, y, z, cudaBoundaryModeZero);
  }
  __syncthreads();
  out[threadIdx.y * blockDim.x + threadIdx.x] = {
      surf2Dread<unsigned>(flat, 4 * x, y, cudaBoundaryModeClamp),
      surf2Dread<unsigned char>(flat, 3 * x, y, cudaBoundaryModeZero),
      __float_as_uint(surf3Dread<float2>(deep, 8 * x, y, x - y, cudaBoundaryModeClamp).y),
      static_cast<unsigned>(surf2DLayeredread<short>(layered, 2 * x, y, 2, cudaBoundaryModeZero))};
}

template <class T>
cudaArray_t array_of(cudaExtent extent, unsigned flags) {
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaMalloc3DArray(&array, &format, extent, flags);
  return array;
}

cudaError_t make_surface(cudaSurfaceObject_t* surface, cudaArray_t array) {
  cudaResourceDesc resource{};
  resource.res.array.array = array;
  return cudaCreateSurfaceObject(surface, &resource);
}

void surfaces_and_arrays() {
  cudaArray_t flat = array_of<uchar4>({6, 5, 0}, cudaArraySurfaceLoadStore);
  cudaArray_t deep = array_of<float2>({6, 5, 3}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surfaces[4] = {};
  make_surface(&surfaces[0], flat);
  make_surface(&surfaces[1], deep);
  make_surface(&surfaces[2], array_of<short>({6, 5, 3}, cudaArraySurfaceLoadStore | cudaArrayLayered));
  char* out = nullptr;
  cudaMalloc(&out, 1600);
  paint<<<1, dim3(10, 10)>>>(surfaces[0], surfaces[1], surfaces[2], reinterpret_cast<uint4*>(out));
  show_words("surfaces", out, 400);

  cudaArray_t other = array_of<int>({6, 5, 0}, 0);
  SHOW(make_surface(&surfaces[3], other));
  SHOW(cudaMemcpy2DToArray(other, 0, 0, out, 32, 24, 5, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2DArrayToArray(other, 4, 1, flat, 8, 2, 12, 2));
  SHOW(cudaMemcpy2DFromArray(out, 40, other, 4, 1, 16, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2DFromArray(out, 40, other, 12, 1, 16, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2DFromArray(out, 40, other, 0, 2, 16, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2DFromArray(out, 8, other, 0, 0, 16, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpyToArray(other, 8, 1, out + 300, 60, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpyFromArray(out + 400, other, 0, 0, 120, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpyFromArray(out + 400, other, 0, 0, 124, cudaMemcpyDeviceToDevice));
  cudaMemcpy3DParms copy{deep,      {1, 2, 1},        {}, nullptr, {8, 0, 0}, {out + 800, 64, 8, 4},
                         {4, 3, 2}, cudaMemcpyDefault};
  SHOW(cudaMemcpy3D(&copy));
  SHOW((copy.dstPos.x = 4, cudaMemcpy3D(&copy)));
  SHOW((copy.dstPos.x = 1, cudaMemcpy3D(&copy)));
  SHOW((std::swap(copy.srcArray, copy.dstArray), std::swap(copy.srcPtr, copy.dstPtr), copy.srcPos = {2, 0, 0},
        cudaMemcpy3D(&copy)));
  SHOW((std::swap(copy.srcArray, copy.dstArray), std::swap(copy.srcPtr, copy.dstPtr), copy.dstPos = {0, 0, 0},
        cudaMemcpy3D(&copy)));
  SHOW((copy.extent.width = 7, cudaMemcpy3D(&copy)));
  show_words("copies", out, 400);

  cudaChannelFormatDesc format{};
  cudaExtent extent{};
  unsigned flags = 0;
  SHOW(cudaArrayGetInfo(&format, &extent, &flags, flat));
  std::printf("%d %d %d %zu %zu %zu %u\n", format.x, format.w, format.f, extent.width, extent.height,
              extent.depth, flags);
  cudaArray_t array = nullptr;
  SHOW(cudaMallocArray(&array, &format, 0, 4));
  SHOW(cudaMallocArray(&array, &format, 131073, 4));
  SHOW(cudaMallocArray(&array, &format, 4, 65537));
  SHOW(cudaMalloc3DArray(&array, &format, {4, 0, 4}));
  SHOW(cudaMalloc3DArray(&array, &format, {4, 5, 6}, cudaArrayCubemap));
  SHOW((format.w = 0, cudaMallocArray(&array, &format, 4, 4)));

  cudaResourceDesc resource{cudaResourceTypePitch2D};
  const cudaTextureDesc how{};
  cudaTextureObject_t texture = 0;
  resource.res.pitch2D = {out, cudaCreateChannelDesc<float>(), 8, 4, 64};
  SHOW(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW((resource.res.pitch2D.pitchInBytes = 40, cudaCreateTextureObject(&texture, &resource, &how, nullptr)));
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {out + 4, cudaCreateChannelDesc<float>(), 64};
  SHOW(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  SHOW((resource.res.linear.devPtr = out + 256, cudaCreateTextureObject(&texture, &resource, &how, nullptr)));
  SHOW((resource.res.linear.devPtr = out + 512, cudaCreateTextureObject(&texture, &resource, &how, nullptr)));
  SHOW((resource.res.linear.sizeInBytes = 1 << 24,
        cudaCreateTextureObject(&texture, &resource, &how, nullptr)));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(surfaces[0]));
  SHOW(cudaFreeArray(flat));
  SHOW(cudaFreeArray(nullptr));
}

int main() {
  textures();
  surfaces_and_arrays();
}
