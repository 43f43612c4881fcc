# Builds one .cu file into `program` as a user would, with nvcc alone. Further arguments are nvcc's.
function(add_cuda_program program source)
  cmake_path(GET program FILENAME name)
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O2 -arch=sm_${WARPFIT_TEST_ARCHITECTURE} -Werror all-warnings
            -Xcompiler=-Wall,-Wextra ${ARGN} -MD -MF ${depfile} -o ${program} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source}
    DEPFILE ${depfile}
    VERBATIM)
endfunction()

# The same for a program that uses the header library.
function(add_library_program program source)
  add_cuda_program(${program} ${source} -I${PROJECT_SOURCE_DIR}/include --extended-lambda
                   -Xcompiler=-Wno-sign-compare ${ARGN})
endfunction()
