complete -c librarian -n "__fish_seen_subcommand_from @COMMANDS@" -f -a "(librarian titles 2>/dev/null)"
