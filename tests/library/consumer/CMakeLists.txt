# A user's project.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX CUDA)

if(WARPFIT_SOURCE)
  add_subdirectory(${WARPFIT_SOURCE} warpfit)
else()
  find_package(warpfit 0.1 REQUIRED)
endif()

add_executable(tour ../../../examples/library/tour.cu)
target_link_libraries(tour PRIVATE warpfit::warpfit)
target_compile_options(tour PRIVATE -Werror=all-warnings -Xcompiler=-Wall,-Wextra)
