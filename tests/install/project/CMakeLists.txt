# A user's project: kernels in a library, host code in C++, and flags that only CMake knows.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX CUDA)
find_package(warpfit 0.1 REQUIRED)
enable_testing()

add_library(kernels STATIC kernels.cu)
target_include_directories(kernels PUBLIC include)
target_compile_definitions(kernels PRIVATE BLOCK=64)
target_link_libraries(kernels PRIVATE warpfit::warpfit)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE kernels m)

warpfit_add_check(app ARGUMENTS 128)
warpfit_add_check(app NAME overrun OPTIONS --device a100 ARGUMENTS 100)
set_tests_properties(overrun PROPERTIES PASS_REGULAR_EXPRESSION "kernels.cu:6: error: threads 100 to 127 write past.*A100")
