# With no soname, a program that is linked to this by its path finds it there again.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpfit_cudart MODULE ${sources})
# It defines functions of the C library, which the other files call.
set_source_files_properties(libc_calls.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
expose_headers(warpfit_cudart shims/cudart)
target_include_directories(warpfit_cudart SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(warpfit_cudart PRIVATE warpfit_vgpu warpfit_numerics warpfit_elf ${CMAKE_DL_LIBS})
# PyTorch loads the real runtime, which must not get the calls that these files make to each other.
target_link_options(warpfit_cudart PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined LINKER:--exclude-libs,ALL)
# These only pass calls on, and build in half the time so.
target_compile_options(warpfit_cudart PRIVATE -O1)
