
# The function above knows only `--flag value`. This one adds `--flag=value`, and lists.
_NAME_with_values() {
    local word=$2 flag=$3 lists=" LISTS " listed=
    if [[ $flag == = ]]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $lists == *" $flag "* && $word == *,* ]]; then
        listed=${word%,*},
        word=${word##*,}
    fi
    _NAME "$1" "$word" "$flag"
    COMPREPLY=("${COMPREPLY[@]/#/"$listed"}")
}

complete -r NAME
complete -F _NAME_with_values -o bashdefault -o default TOOL
