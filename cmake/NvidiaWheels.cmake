# Uses NVIDIA's wheels where CMAKE_PREFIX_PATH leads to them, as it does in a build by pip. They lack the
# unversioned library names that FindCUDAToolkit looks for.
find_path(WARPFIT_WHEELS bin/nvcc PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES nvidia/cu13 NO_DEFAULT_PATH)
if(WARPFIT_WHEELS MATCHES "nvidia/cu13$")
  set(CUDAToolkit_ROOT ${WARPFIT_WHEELS})
  set(CUDA_CUDART ${WARPFIT_WHEELS}/lib/libcudart.so.13 CACHE FILEPATH "")
  set(CUDA_cupti_LIBRARY ${WARPFIT_WHEELS}/lib/libcupti.so.13 CACHE FILEPATH "")
endif()
