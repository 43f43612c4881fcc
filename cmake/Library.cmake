# The header library, as warpfit::warpfit, and the package that brings it and warpfit_add_check.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/AddCheck.cmake)

add_library(warpfit_library INTERFACE)
add_library(warpfit::warpfit ALIAS warpfit_library)
set_target_properties(warpfit_library PROPERTIES EXPORT_NAME warpfit)
target_include_directories(warpfit_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(warpfit_library INTERFACE cuda_std_17)
target_compile_options(warpfit_library INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)

set(package ${CMAKE_INSTALL_DATADIR}/cmake/warpfit)
write_basic_package_version_file(warpfitConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/warpfit TYPE INCLUDE COMPONENT library)
install(TARGETS warpfit_library EXPORT warpfit)
install(EXPORT warpfit NAMESPACE warpfit:: FILE warpfitTargets.cmake DESTINATION ${package} COMPONENT library)
install(FILES cmake/warpfitConfig.cmake cmake/AddCheck.cmake ${PROJECT_BINARY_DIR}/warpfitConfigVersion.cmake
        DESTINATION ${package} COMPONENT library)
