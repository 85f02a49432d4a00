#!/bin/sh
# Stands in for Windows' curl.exe in the lab's images. It fetches its last argument, and ignores the others.
for url; do :; done
case $url in
file:///C:/*) exec cat "${url#file:///C:}" ;;
*) exec timeout 3 wget -qO- "$url" ;;
esac
