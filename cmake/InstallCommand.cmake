# The command finds its parts from its own place, so the layout is fixed and the tree can be moved.
install(TARGETS warpfit DESTINATION bin COMPONENT command)
install(TARGETS warpfit-worker DESTINATION libexec COMPONENT command)
install(TARGETS warpfit_capture warpfit_cudart warpfit_start_time DESTINATION lib COMPONENT command)
install(FILES ${PROJECT_BINARY_DIR}/lib/libelf.so.1 DESTINATION lib COMPONENT command)
set_target_properties(warpfit PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(warpfit_cudart PROPERTIES INSTALL_RPATH $ORIGIN)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/warpfit DESTINATION share COMPONENT command PATTERN __pycache__ EXCLUDE)

# CUPTI is sought among NVIDIA's wheels, in the usual toolkit, and in the one that this was built with.
set_target_properties(
  warpfit_capture
  PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../../nvidia/cu13/lib;/usr/local/cuda/lib64;/usr/local/cuda/extras/CUPTI/lib64"
             INSTALL_RPATH_USE_LINK_PATH ${WARPFIT_REMEMBER_TOOLKIT})
