# libnetfilter_conntrack's headers hold old copies of the kernel's, which would hide the real ones from a unity batch.
shoal_library(network MOSTLY_WAITS USES engine pki PRIVATE OpenSSL::Crypto SEPARATE linux/kernel/conntrack.cpp)
shoal_count_steps(network)

if(NOT WIN32)
  pkg_check_modules(kernel_networking REQUIRED IMPORTED_TARGET libnl-3.0 libnetfilter_conntrack)
  target_link_libraries(shoal_network PRIVATE PkgConfig::kernel_networking nftables ${libbpf} ${libelf} ${zlib})
  shoal_embed_bpf(network linux/fast_path/bpf/programs.c fast_path_object)
endif()
