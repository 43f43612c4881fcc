find_package(GTest REQUIRED)
include(GoogleTest)

# These tests of the checks need no command, and so are quick to build under a sanitizer.
file(GLOB executor_files checks/shadow_memory_test.cpp checks/vector_clock_test.cpp checks/races_test.cpp
     checks/identical_launches_test.cpp)

function(add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "DIRECTORIES;FILES;PARTS;PROPERTIES")
  list(TRANSFORM given_DIRECTORIES APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${given_DIRECTORIES})
  list(REMOVE_ITEM sources ${executor_files})
  add_executable(${name} ${sources} ${given_FILES})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Unoptimised tests build in half the time. What they test is optimised.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  if(given_PARTS)
    target_link_libraries(${name} PRIVATE ${given_PARTS})
  else()
    target_link_libraries(${name} PRIVATE warpfit_cli)
    add_dependencies(${name} warpfit)
  endif()
  if(WARPFIT_TEST_ENVIRONMENT)
    list(APPEND given_PROPERTIES ENVIRONMENT ${WARPFIT_TEST_ENVIRONMENT})
  endif()
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 300 ${given_PROPERTIES})
endfunction()

add_tests(host_tests DIRECTORIES support model core trace replay tune build source rewrite patch report cli vgpu PROPERTIES LABELS host)
target_link_libraries(host_tests PRIVATE warpfit_vgpu)
add_tests(executor_tests DIRECTORIES ptx exec counts FILES ${executor_files} PARTS warpfit_checks warpfit_counts
          PROPERTIES LABELS executor)
add_tests(check_tests DIRECTORIES checks explain PROPERTIES TIMEOUT 900)
# Each of these runs with no GPU, and again on one where there is one.
add_tests(patch_tests DIRECTORIES patches PROPERTIES TIMEOUT 900)
add_cuda_program(${PROJECT_BINARY_DIR}/libexec/record-instructions exec/record_instructions.cu -std=c++20
                 -I${PROJECT_SOURCE_DIR}/src -I${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(record_instructions DEPENDS ${PROJECT_BINARY_DIR}/libexec/record-instructions)
# Timings mean nothing on a shared GPU.
add_tests(gpu_tests DIRECTORIES gpu worker PROPERTIES RESOURCE_LOCK gpu LABELS gpu)
add_library(test_driver MODULE worker/driver/mapping.cpp)
set_target_properties(test_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/test-driver)
target_include_directories(test_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(test_driver PRIVATE $<TARGET_FILE:warpfit_cudart>)
add_dependencies(test_driver warpfit_cudart)
add_dependencies(gpu_tests test_driver)

foreach(source programs/habits programs/occupancy programs/traps checks/programs/documented)
  cmake_path(GET source FILENAME name)
  add_cuda_program(${PROJECT_BINARY_DIR}/libexec/test-${name} ${source}.cu -std=c++20
                   -Xcompiler=-Wno-sign-compare,-Wno-missing-field-initializers)
  target_sources(gpu_tests PRIVATE ${PROJECT_BINARY_DIR}/libexec/test-${name})
endforeach()

add_subdirectory(library)
add_subdirectory(examples)
add_subdirectory(python)
add_subdirectory(fuzz)
add_subdirectory(install)
