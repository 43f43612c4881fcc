# WARPFIT_SANITIZE builds everything with Clang's sanitizers: "address,undefined" or "thread".
# The presets do not optimise, since the build would take four times as long, which the tests do not win back.
set(WARPFIT_SANITIZE "" CACHE STRING "The value of -fsanitize")
if(NOT WARPFIT_SANITIZE)
  return()
endif()

# The runtime's shim is loaded into programs that nvcc links, so it takes the sanitizer's runtime as a
# shared library, and the tests add that to those links.
string(SUBSTRING ${WARPFIT_SANITIZE} 0 1 initial)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${initial}san-${CMAKE_SYSTEM_PROCESSOR}.so
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET runtime PARENT_PATH runtimes)
set(WARPFIT_TEST_ENVIRONMENT "NVCC_PREPEND_FLAGS=-Xlinker=--no-as-needed,${runtime},-rpath=${runtimes}")
add_compile_options(-fsanitize=${WARPFIT_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                    -Wno-deprecated-declarations -Wno-missing-designated-field-initializers)
add_link_options(-fsanitize=${WARPFIT_SANITIZE})
string(APPEND CMAKE_MODULE_LINKER_FLAGS " -shared-libsan")
