find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# The answers that a page shows are its test: see transcripts.py.
function(add_page_test name page)
  add_test(NAME Examples.${name}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/transcripts.py $<TARGET_FILE:warpfit>
                   ${PROJECT_SOURCE_DIR}/${page} ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(Examples.${name} PROPERTIES TIMEOUT 900
                       ENVIRONMENT WARPFIT_CACHE=${PROJECT_BINARY_DIR}/cache)
endfunction()

add_test(NAME Examples.snippets COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py)

set(examples constraints divergence ragged strided_copy)
find_path(STB_INCLUDE_DIR stb/stb_image.h)
if(STB_INCLUDE_DIR)
  list(APPEND examples image)
else()
  message(WARNING "The image example is left out: it needs stb/stb_image.h (libstb-dev)")
endif()

set(no_gpu "driver version is insufficient;no CUDA-capable device;stub library")
add_page_test(concepts docs/concepts.md)
add_page_test(explain docs/explain.md)
add_page_test(readme README.md)
foreach(example ${examples})
  add_page_test(${example} examples/${example}/README.md)
  set(program ${PROJECT_BINARY_DIR}/libexec/example-${example})
  add_library_program(${program} ../../examples/${example}/after.cu)
  list(APPEND programs ${program})
  add_test(NAME Examples.${example}.OnGpu COMMAND ${program})
  set_tests_properties(Examples.${example}.OnGpu PROPERTIES RESOURCE_LOCK gpu LABELS gpu
                       SKIP_REGULAR_EXPRESSION "${no_gpu}")
endforeach()
add_custom_target(examples ALL DEPENDS ${programs})
