foreach(source calls flat huge images lifetimes ragged_folds ragged_maps ragged_picks ragged_softmax ragged_sorts
               schedules ../../examples/library/tour)
  cmake_path(GET source FILENAME name)
  set(program ${PROJECT_BINARY_DIR}/libexec/library-${name})
  add_library_program(${program} ${source}.cu -cudart shared)
  list(APPEND programs ${program})
  add_test(NAME Library.${name} COMMAND ${program})
  set_tests_properties(Library.${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu LABELS gpu TIMEOUT 900
                       ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CUDAToolkit_LIBRARY_DIR})
  # The same device code on the CPU, at a size that spans several tiles, with every check on.
  if(NOT name MATCHES "huge|lifetimes")
    add_test(NAME Library.${name}.UnderCheck
             COMMAND warpfit check ${CMAKE_CURRENT_SOURCE_DIR}/${source}.cu -I${PROJECT_SOURCE_DIR}/include
                     --extended-lambda -- 20000)
    set_tests_properties(Library.${name}.UnderCheck PROPERTIES TIMEOUT 900
                         ENVIRONMENT WARPFIT_CACHE=${PROJECT_BINARY_DIR}/cache)
  endif()
endforeach()
add_custom_target(library_tests ALL DEPENDS ${programs})

function(add_consumer_test name)
  add_test(NAME Library.${name}
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer ${name}
                   --build-generator ${CMAKE_GENERATOR} --build-noclean
                   --build-options -DCMAKE_CUDA_COMPILER=${CUDAToolkit_NVCC_EXECUTABLE} ${ARGN})
  set_tests_properties(Library.${name} PROPERTIES TIMEOUT 900)
endfunction()

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME Library.Installs
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component library --prefix ${prefix})
set_tests_properties(Library.Installs PROPERTIES FIXTURES_SETUP installed)
add_consumer_test(IsFoundAsAPackage -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CUDA_ARCHITECTURES=90)
set_tests_properties(Library.IsFoundAsAPackage PROPERTIES FIXTURES_REQUIRED installed)
# The test above builds for sm_90. Optimising for the other chips too would double this one's time.
add_consumer_test(BuildsAsASubdirectoryForEveryChip -DWARPFIT_SOURCE=${PROJECT_SOURCE_DIR}
                  -DCMAKE_CUDA_FLAGS=--Ofast-compile=max
                  "-DCMAKE_CUDA_ARCHITECTURES=75-real\\;80-real\\;100-real\\;120-real")
