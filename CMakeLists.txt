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
# Most of a file's time goes to the templates of fmt and JSON, so the files of a target share one compilation.
option(CMAKE_UNITY_BUILD "Compile the files of each target as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
include(cmake/Sanitizers.cmake)

find_package(Boost 1.81 QUIET CONFIG)
foreach(package CLI11 fmt nlohmann_json)
  find_package(${package} QUIET)
endforeach()
if(NOT (Boost_FOUND AND CLI11_FOUND AND fmt_FOUND AND nlohmann_json_FOUND))
  message(FATAL_ERROR "warpfit needs the headers of Boost 1.81 or later, CLI11, fmt and nlohmann/json: apt install "
                      "libboost-dev (libboost1.81-dev on Debian 12) libcli11-dev libfmt-dev nlohmann-json3-dev")
endif()
include(cmake/NvidiaWheels.cmake)
find_package(CUDAToolkit 13 REQUIRED)
find_package(Threads REQUIRED)

option(WARPFIT_REMEMBER_TOOLKIT "Fall back on the toolkit that warpfit was built with" ON)
set(WARPFIT_TEST_ARCHITECTURE 90 CACHE STRING "The compute capability that tests and benchmarks are built for")
include(cmake/CudaProgram.cmake)
include(cmake/EmbedKernels.cmake)
add_subdirectory(src)
add_subdirectory(bench)
include(cmake/InstallCommand.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
