# Runs a compiler, and keeps its remarks in a new folder under $remarks.
# $kind is gcc or llvm. In $flags and $link_flags, @FILE@ stands for where they go.
with_remarks() {
    local compiler=$1 word compiles= links=yes has_objects= has_lto= has_own_info=
    shift
    for word; do
        case ${word,,} in
            # Build systems parse what these print.
            -v | -\#\#\# | -show* | --showme* | -cc1* | -fc1 | -fsyntax-only)
                "$compiler" "$@"
                return
                ;;
            -flto* | -ipo*) has_lto=yes ;;
            -fopt-info*) has_own_info=yes ;;
            -*) ;;
            *.[ci] | *.cc | *.cp | *.cpp | *.cxx | *.c++ | *.ii) compiles=yes ;;
            *.f | *.for | *.ftn | *.fpp | *.f77 | *.f9[05] | *.f0[38]) compiles=yes ;;
            *.o | *.a | @*) has_objects=yes ;;
        esac
        case $word in
            -c | -S) links= ;;
            -E | -M | -MM) "$compiler" "$@"; return ;;
        esac
    done

    # gcc optimises at link time whenever an object asks for it, in jobs that run side by side.
    local chosen=()
    if [[ $kind == gcc && $links && ($has_lto || ! $compiles && $has_objects) ]]; then
        [[ $has_own_info ]] || chosen=("${link_flags[@]}")
    elif [[ $compiles || $links && $has_lto && $has_objects ]]; then
        chosen=("${flags[@]}")
    fi
    local folder=$remarks/$$.$RANDOM
    if ((${#chosen[@]} == 0)) || ! { mkdir "$folder" && mkfifo "$folder/pipe"; } 2>/dev/null; then
        "$compiler" "$@"
        return
    fi

    # A compiler empties the file for each source, so it is given a pipe.
    local held status=0
    pwd -P > "$folder.folder"
    LC_ALL=C grep -aE "$wanted" < "$folder/pipe" > "$folder/remarks" 2>/dev/null &
    exec {held}> "$folder/pipe"
    "$compiler" "${chosen[@]/@FILE@/"$folder/pipe"}" "$@" {held}>&- || status=$?
    exec {held}>&-
    wait
    rm -f "$folder/pipe"
    ((status == 0)) || rm -rf "$folder"
    return $status
}
