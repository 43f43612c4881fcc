cmake_minimum_required(VERSION 3.22)
project(warpfit VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Library.cmake)
option(WARPFIT_COMMAND "Build the command, its tests and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
if(NOT WARPFIT_COMMAND)
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The capture library is loaded into users' programs, and must not replace their symbols.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The command finds its other parts by this layout.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(CUDAToolkit 13 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

set(WARPFIT_TEST_ARCHITECTURE 90 CACHE STRING "The compute capability that tests and benchmarks are built for")
include(cmake/CudaProgram.cmake)
include(cmake/EmbedKernels.cmake)
add_subdirectory(src)
add_subdirectory(bench)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
