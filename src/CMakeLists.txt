# A target sees the headers of its own directory and of what it links, and no others, so dependencies point one way.
function(expose_headers target directory)
  set(root ${PROJECT_BINARY_DIR}/src/headers/${target})
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/${directory}/*.hpp)
  file(REMOVE_RECURSE ${root})
  file(MAKE_DIRECTORY ${root}/${directory})
  foreach(header ${headers})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${header} ${root}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# One library for each directory, which links the parts named after it.
function(add_part name directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(warpfit_${name} STATIC ${sources})
  expose_headers(warpfit_${name} ${directory})
  list(TRANSFORM ARGN PREPEND warpfit_)
  target_link_libraries(warpfit_${name} PUBLIC ${ARGN})
endfunction()

add_part(support support)
target_compile_definitions(warpfit_support PRIVATE BOOST_PROCESS_USE_STD_FS BOOST_PROCESS_VERSION=1)
target_link_libraries(warpfit_support PUBLIC Boost::headers Threads::Threads)
# What is installed must need no libfmt. A sanitized build is not installed, and is spared compiling it in each target.
if(WARPFIT_SANITIZE)
  target_link_libraries(warpfit_support PUBLIC fmt::fmt)
  # Each command hashes the toolkit's headers, which takes Boost's code seconds when it is sanitized.
  set_source_files_properties(support/digest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                            COMPILE_OPTIONS "-O2;-fno-sanitize=all")
else()
  target_link_libraries(warpfit_support PUBLIC fmt::fmt-header-only)
endif()

add_part(model model support)
add_part(ptx ptx support)
add_part(elf elf support)
target_link_libraries(warpfit_elf PRIVATE libelf)

add_part(core core model)
target_link_libraries(warpfit_core PUBLIC nlohmann_json::nlohmann_json)

add_part(trace trace core)
target_link_libraries(warpfit_trace PRIVATE backtrace)

add_part(source source core)
target_link_libraries(warpfit_source PRIVATE tree_sitter)

add_part(rewrite rewrite source)

add_part(exec exec ptx core)
# Rows of registers are read as whatever type an instruction names, and each instruction rounds by itself.
target_compile_options(warpfit_exec PUBLIC -fno-strict-aliasing PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Without this, Clang converts 0 to -0 when rounding down, and takes one NaN to be as good as another.
target_compile_options(warpfit_exec PRIVATE $<$<CXX_COMPILER_ID:Clang>:-frounding-math>)
add_part(numerics numerics exec)
target_link_libraries(warpfit_numerics PRIVATE Eigen3::Eigen)
target_compile_options(warpfit_numerics PRIVATE $<$<CONFIG:Release>:-O2>)
add_part(checks analysis/checks exec)
add_part(counts analysis/counts exec)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(warpfit_exec PUBLIC -march=x86-64-v3)
endif()

add_part(driver driver core)
target_include_directories(warpfit_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(warpfit_driver PUBLIC ${CMAKE_DL_LIBS})
embed_kernels(warpfit_driver driver/survey_kernel.cu)

file(GLOB injected CONFIGURE_DEPENDS shims/cupti/*.cpp)
add_library(warpfit_capture MODULE ${injected})
expose_headers(warpfit_capture shims/cupti)
target_link_libraries(warpfit_capture PRIVATE warpfit_driver warpfit_elf warpfit_trace CUDA::cupti)
target_link_options(warpfit_capture PRIVATE LINKER:--exclude-libs,ALL)

add_part(replay replay trace)
add_part(gpu replay/gpu replay)

add_part(device_replay replay/gpu/worker replay driver)
embed_kernels(warpfit_device_replay replay/gpu/worker/span_kernels.cu)
add_executable(warpfit-worker replay/gpu/worker/main.cpp)
target_link_libraries(warpfit-worker PRIVATE warpfit_device_replay warpfit_gpu)
set_target_properties(warpfit-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_part(tune tune replay ptx)
add_part(explain explain core)
add_part(report report patch explain)
target_compile_definitions(warpfit_report PUBLIC WARPFIT_VERSION="${PROJECT_VERSION}")
configure_file(report/report.css ${PROJECT_BINARY_DIR}/share/warpfit/report.css COPYONLY)

add_part(build build core elf)
target_link_libraries(warpfit_build PRIVATE warpfit_ptx)
add_part(run run build trace)
file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/hooks ${PROJECT_SOURCE_DIR}/python/hooks/*)
list(FILTER hooks EXCLUDE REGEX __pycache__)
foreach(file ${hooks})
  configure_file(${PROJECT_SOURCE_DIR}/python/hooks/${file} ${PROJECT_BINARY_DIR}/share/warpfit/hooks/${file} COPYONLY)
endforeach()
add_part(patch patch tune run rewrite)
target_compile_definitions(
  warpfit_build PRIVATE WARPFIT_NVCC="$<$<BOOL:${WARPFIT_REMEMBER_TOOLKIT}>:${CUDAToolkit_NVCC_EXECUTABLE}>")
foreach(file buffers.cuh npy.hpp ptx_kernel.cuh cuda12.c calibrate.cu)
  configure_file(build/runtime/${file} ${PROJECT_BINARY_DIR}/share/warpfit/${file} COPYONLY)
endforeach()

# Users' programs link it, so it gets none of the project's sanitizers.
add_library(warpfit_start_time STATIC build/runtime/start_time.cpp)
set_target_properties(warpfit_start_time PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                                    COMPILE_OPTIONS "-Wall;-Wextra")

add_part(vgpu vgpu checks counts trace)
add_subdirectory(shims/cudart)
add_part(cpu_replay replay/cpu replay elf)
# Privately, so that the rest of the command is built for any processor.
target_link_libraries(warpfit_cpu_replay PRIVATE warpfit_checks warpfit_counts)

add_part(workflows workflows report gpu cpu_replay)
add_part(cli cli workflows)
add_executable(warpfit cli/main.cpp)
# These word and pass on what others work out, and build in half the time so.
foreach(part warpfit warpfit-worker warpfit_build warpfit_cli warpfit_explain warpfit_gpu warpfit_core warpfit_patch
             warpfit_report warpfit_rewrite warpfit_run warpfit_source warpfit_vgpu warpfit_workflows)
  target_compile_options(${part} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
target_link_libraries(warpfit_cli PRIVATE CLI11::CLI11)
target_link_libraries(warpfit PRIVATE warpfit_cli)
add_dependencies(warpfit warpfit-worker warpfit_capture warpfit_cudart warpfit_start_time)

# A unity build hides an include that a file lacks, so `./dev lint` also compiles each by itself.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(each_file OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(each_file PROPERTIES UNITY_BUILD OFF OPTIMIZE_DEPENDENCIES ON)
target_compile_options(each_file PRIVATE -fsyntax-only -Werror)
target_include_directories(each_file PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(each_file PRIVATE $<TARGET_PROPERTY:warpfit_support,COMPILE_DEFINITIONS> WARPFIT_NVCC="")
target_link_libraries(each_file PRIVATE warpfit_report CLI11::CLI11 CUDA::cupti Eigen3::Eigen backtrace libelf tree_sitter)
