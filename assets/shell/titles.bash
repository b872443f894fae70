
# Adds session titles wherever a command takes a session.
_librarian_with_titles() {
    _librarian "$@"
    local word typed=${COMP_WORDS[COMP_CWORD]} title
    [[ $typed == -* ]] && return
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ " @COMMANDS@ " == *" $word "* ]] || continue
        COMPREPLY=()
        while IFS= read -r title; do
            case $typed in
            # Inside quotes, a title that the shell would still expand is not offered.
            [\"\']*) [[ $title == "${typed:1}"* && $title != *[\"\'\$\`\\\!]* ]] && COMPREPLY+=("$title") ;;
            *) [[ $title == "${typed//\\/}"* ]] && COMPREPLY+=("$(printf %q "$title")") ;;
            esac
        done < <(librarian titles 2>/dev/null)
        return 0
    done
}
complete -F _librarian_with_titles -o bashdefault -o default librarian
