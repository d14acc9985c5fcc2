# Run while installing. The package goes where Debian's Python looks under /usr. Under another
# prefix, such as /usr/local or a virtual environment's, a path file leads that Python to it.
set(find_site [[
import os, site, sys
prefix = os.path.join(sys.argv[1], "")
folders = [it for it in site.getsitepackages() if it.startswith(prefix)]
print("" if prefix + "lib/python3/dist-packages" in folders else "".join(folders[:1]), end="")
]])
foreach(python ${CMAKE_INSTALL_PREFIX}/bin/python3 /usr/bin/python3)
    set(site "")
    execute_process(COMMAND ${python} -c "${find_site}" "${CMAKE_INSTALL_PREFIX}"
        OUTPUT_VARIABLE site ERROR_QUIET)
    if(site)
        file(RELATIVE_PATH packages "${site}" "${CMAKE_INSTALL_PREFIX}/lib/python3/dist-packages")
        message(STATUS "Installing: $ENV{DESTDIR}${site}/ftrace_c.pth")
        file(WRITE "$ENV{DESTDIR}${site}/ftrace_c.pth" "${packages}\n")
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${site}/ftrace_c.pth")
    endif()
endforeach()
