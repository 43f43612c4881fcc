# Compiles the kernels of `source` into `target`, as the array <file name>_image for cuModuleLoadData.
# The CUDA runtime stays out, since it would start a context of its own. The virtual GPU reads no compressed code.
function(embed_kernels target source)
  cmake_path(GET source STEM name)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${name}_image.cpp)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 --expt-relaxed-constexpr -fatbin -arch=all-major -no-compress
            -Werror all-warnings -I ${PROJECT_SOURCE_DIR}/src -MD -MF ${fatbin}.d -MT ${embedded} -o ${fatbin}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMAND ${CUDAToolkit_BIN_DIR}/bin2c --type longlong --padd 0,0,0,0,0,0,0,0 --name ${name}_image ${fatbin}
            > ${embedded}
    DEPENDS ${source}
    DEPFILE ${fatbin}.d
    VERBATIM)
  target_sources(${target} PRIVATE ${embedded})
  set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
