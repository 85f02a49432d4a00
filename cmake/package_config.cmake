# CPack reads this once the program is built. The .deb asks for the newest glibc that the program has a symbol of.
file(STRINGS ${CPACK_SHOAL_PROGRAM} versions REGEX "^GLIBC_2\\.[0-9]+$")
list(SORT versions COMPARE NATURAL)
list(GET versions -1 newest)
string(REPLACE GLIBC_ "" newest ${newest})
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= ${newest})")
