_librarian_titles() {
    local -a titles
    titles=("${(@f)$(librarian titles 2>/dev/null)}")
    compadd -M 'm:{a-z}={A-Z}' -a titles
}

