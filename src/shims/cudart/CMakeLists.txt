# With no soname, a program that is linked to this by its path finds it there again.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpfit_cudart MODULE ${sources})
# It defines functions of the C library, which the other files call.
set_source_files_properties(libc_calls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
expose_headers(warpfit_cudart shims/cudart)
target_include_directories(warpfit_cudart SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(warpfit_cudart PRIVATE warpfit_vgpu warpfit_numerics ${CMAKE_DL_LIBS})
target_link_options(warpfit_cudart PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
# These only pass calls on, and build in half the time so.
target_compile_options(warpfit_cudart PRIVATE -O1)
