find_package(GTest REQUIRED)
include(GoogleTest)

function(add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "DIRECTORIES;PROPERTIES")
  list(TRANSFORM given_DIRECTORIES APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${given_DIRECTORIES})
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Unoptimised tests build in half the time. What they test is optimised.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE warpfit_cli GTest::gmock GTest::gtest_main)
  add_dependencies(${name} warpfit)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300 ${given_PROPERTIES})
endfunction()

add_tests(host_tests DIRECTORIES support model launch replay tune intake report cli)
add_tests(check_tests DIRECTORIES ptx cpu checks counts explain PROPERTIES TIMEOUT 900)
target_link_libraries(check_tests PRIVATE warpfit_checks warpfit_counts)
add_cuda_program(${PROJECT_BINARY_DIR}/libexec/record-instructions cpu/record_instructions.cu -I${PROJECT_SOURCE_DIR}/src
                 -I${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(record_instructions DEPENDS ${PROJECT_BINARY_DIR}/libexec/record-instructions)
# Timings mean nothing on a shared GPU.
add_tests(gpu_tests DIRECTORIES gpu PROPERTIES RESOURCE_LOCK gpu LABELS gpu)

foreach(name habits occupancy traps)
  add_cuda_program(${PROJECT_BINARY_DIR}/libexec/test-${name} programs/${name}.cu -std=c++20
                   -Xcompiler=-Wno-sign-compare)
  target_sources(gpu_tests PRIVATE ${PROJECT_BINARY_DIR}/libexec/test-${name})
endforeach()

add_subdirectory(library)
add_subdirectory(examples)
